/** Builds the construct for Python, Java and Go, through jsii, into build/packages. */
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { FOR_NODE, notices } from './bundle';

const STAGE = 'build/jsii';
const OUTPUT = 'build/packages';

/** Reserved for examples, as long as the packages are in no registry. */
const HOME = 'example.com/cdk8s-rke2-upgrade';
const TARGETS = {
  python: { distName: 'cdk8s-rke2-upgrade', module: 'cdk8s_rke2_upgrade' },
  java: {
    package: 'cdk8s.rke2upgrade',
    maven: { groupId: 'cdk8s.rke2upgrade', artifactId: 'cdk8s-rke2-upgrade' },
  },
  go: { moduleName: HOME, packageName: 'rke2upgrade' },
};

const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8')) as Record<string, object>;

function edit(path: string, change: (text: string) => string): void {
  writeFileSync(join(STAGE, path), change(readFileSync(path, 'utf8')));
}

function run(program: string, ...args: string[]): void {
  execFileSync(resolve('node_modules/.bin', program), args, { cwd: STAGE, stdio: 'inherit' });
}

/** jsii takes neither `readonly T[]` nor a subclass of Error, so it compiles a copy without them. */
function stage(): void {
  for (const path of ['lib', 'imports', 'README.md', 'LICENSE', 'build/embedded.json'])
    cpSync(path, join(STAGE, path), { recursive: true });
  const asMutable = (text: string): string =>
    text.replace(/(: |\| )readonly (?=[\w(].*\[\])/g, '$1');
  for (const file of ['props/types.ts', 'controller.ts', 'rolling-rke2-upgrade.ts'])
    edit(`lib/constructs/${file}`, asMutable);
  edit('lib/index.ts', (text) =>
    text.replace(/^.*InvalidPropsError.*\n/m, '').replaceAll('export type', 'export'),
  );

  const { name, version, description, license, peerDependencies, imports } =
    readJson('package.json');
  const manifest = {
    ...{ name, version, description, license, peerDependencies, imports },
    devDependencies: peerDependencies,
    author: { name: 'The cdk8s-rke2-upgrade project', organization: true },
    repository: { type: 'git', url: `https://${HOME}.git` },
    main: 'bundle.js',
    types: 'out/lib/index.d.ts',
    files: ['bundle.js', '.jsii', 'THIRD-PARTY-LICENSES.txt'],
    jsii: {
      outdir: resolve(OUTPUT),
      targets: TARGETS,
      tsconfig: 'tsconfig.json',
      validateTsconfig: 'off',
    },
  };
  const compilerOptions = {
    ...readJson('tsconfig.json').compilerOptions,
    outDir: 'out',
    isolatedModules: false,
  };
  writeFileSync(join(STAGE, 'package.json'), JSON.stringify(manifest));
  writeFileSync(
    join(STAGE, 'tsconfig.json'),
    JSON.stringify({ compilerOptions, include: ['lib/index.ts'] }),
  );
}

async function main(): Promise<void> {
  for (const folder of [STAGE, OUTPUT]) rmSync(folder, { recursive: true, force: true });
  stage();
  run('jsii', '--no-fix-peer-dependencies', '--silence-warnings', 'reserved-word');
  // jsii's output, since that tells its runtime which class is which.
  const { metafile } = await build({
    ...FOR_NODE,
    entryPoints: [`${STAGE}/out/lib/index.js`],
    outfile: `${STAGE}/bundle.js`,
  });
  writeFileSync(join(STAGE, 'THIRD-PARTY-LICENSES.txt'), notices([metafile]));
  run('jsii-pacmak', '--no-npmignore', '--target', 'python', '--target', 'java');
  // A Go module is its source, and `go build` in the user's own project compiles it.
  run('jsii-pacmak', '--no-npmignore', '--target', 'go', '--code-only', '--force-subdirectory');
}

void main();

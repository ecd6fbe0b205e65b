/** The README, followed as a newcomer would: from a fresh copy of the repository to checked manifests. */
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { commandsIn, PAGES, samplesIn } from '../support/samples';
import { NEW, parseYaml, ROOT, synth } from '../support/synth';

const scratch = mkdtempSync(join(tmpdir(), 'rke2-upgrade-package-'));
const clone = join(scratch, 'cdk8s-rke2-upgrade');
const type = (commands: string, cwd: string) =>
  execFileSync('sh', ['-ec', commands], { cwd, encoding: 'utf8', stdio: 'pipe' });
const [pack, install, synthesize] = commandsIn('README.md');

beforeAll(() => {
  const files = type('git ls-files --cached --others --exclude-standard', ROOT)
    .trim()
    .split('\n')
    .filter((file) => existsSync(join(ROOT, file)));
  for (const file of files) cpSync(join(ROOT, file), join(clone, file));
  type(
    'git init && git add --all && git -c user.name=test -c user.email=test@example.com commit --message all',
    clone,
  );
  type(pack, clone);
});
afterAll(() => rmSync(scratch, { recursive: true }));

test.each([
  ['npm pack', install],
  ['a Git URL', install.replace(/\S+\.tgz/, `git+file://${clone}`)],
])("installed from %s, the README's example synthesizes and checks", (from, command) => {
  const project = join(scratch, from.replaceAll(' ', '-'));
  mkdirSync(project);
  type(command, project);
  writeFileSync(
    join(project, 'main.ts'),
    samplesIn('README.md').find(({ language }) => language === 'ts').code,
  );
  expect(type(synthesize.replace('check', 'check --offline'), project)).toContain(
    'No problems found.',
  );
  expect(parseYaml(readFileSync(join(project, 'dist/rke2-upgrade.k8s.yaml'), 'utf8'))).toEqual(
    synth({ version: NEW }),
  );
  const fleet =
    "typeof require('cdk8s-rke2-upgrade/fleet').synthFleet + ' ' + require('cdk8s-rke2-upgrade/cluster.schema.json').type";
  expect(type(`node -p "${fleet}"`, project)).toBe('function object\n');
  // The Kubernetes client is loaded only now.
  expect(() => type('npx rke2-rollout status --kubeconfig missing', project)).toThrow(
    'cannot read the kubeconfig',
  );
});

describe('the packed package, in a project with only cdk8s and constructs', () => {
  const project = join(scratch, 'minimal');
  const installed = join(project, 'node_modules/cdk8s-rke2-upgrade');
  const tool = (name: string) => join(ROOT, 'node_modules/.bin', name);
  beforeAll(() => {
    mkdirSync(project);
    type(install.replace(' tsx', ''), project);
    writeFileSync(
      join(project, 'main.ts'),
      `${samplesIn('README.md').find(({ language }) => language === 'ts').code}
import { synthFleet } from 'cdk8s-rke2-upgrade/fleet';
export { synthFleet };`,
    );
  });

  test('is at most 40 packages and 40 MB, with no install script', () => {
    const packages: any[] = Object.values(
      JSON.parse(readFileSync(join(project, 'package-lock.json'), 'utf8')).packages,
    );
    const megabytes = Number.parseInt(type('du -sm node_modules', project));
    expect([packages.length <= 40, megabytes <= 40]).toEqual([true, true]);
    expect(packages.filter(({ hasInstallScript }) => hasInstallScript)).toEqual([]);
  });

  test("has types that compile with the options of cdk8s init's project, which checks libraries too", () => {
    const options =
      '--ignoreConfig --noEmit --strict --module commonjs --moduleResolution bundler --target es2018 --lib es2016';
    expect(type(`${tool('tsc')} ${options} --listFiles main.ts`, project)).toContain(
      'cdk8s-rke2-upgrade/build/lib/index.d.ts',
    );
  });

  test('synthesizes from an app that esbuild has bundled', () => {
    const elsewhere = join(scratch, 'elsewhere');
    type(
      `${tool('esbuild')} main.ts --bundle --platform=node --outfile=${elsewhere}/app.js`,
      project,
    );
    type('node app.js', elsewhere);
    expect(parseYaml(readFileSync(join(elsewhere, 'dist/rke2-upgrade.k8s.yaml'), 'utf8'))).toEqual(
      synth({ version: NEW }),
    );
  });

  test('has every file that its docs link to, and a command that says its version', () => {
    const broken = PAGES.flatMap((page) =>
      [...readFileSync(join(installed, page), 'utf8').matchAll(/\]\((?!https:)([^)#]+)/g)]
        .map(([, path]) => join(dirname(page), path))
        .filter((path) => !existsSync(join(installed, path))),
    );
    expect(broken).toEqual([]);
    expect(type('npx rke2-rollout --version', project)).toMatch(/^\d+\.\d+\.\d+\n$/);
  });
});

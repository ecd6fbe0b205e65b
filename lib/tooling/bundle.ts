/** Builds what is shipped. Bundled, the package has no dependency to install, and so nobody's install script. */
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build, transform, type BuildOptions, type Metafile, type Plugin } from 'esbuild';

/** Client-side apply copies the gate's ConfigMap, as JSON, into an annotation of at most 256 KiB. */
const GATE_LIMIT_BYTES = 250 * 1024;
const FOLDER = 'build/bundle';

export const FOR_NODE = {
  bundle: true,
  platform: 'node',
  target: 'node26',
  external: ['cdk8s', 'constructs'],
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

/**
 * Of the Kubernetes client we use only its kubeconfig. That leaves out a class for every API, an
 * HTTP client, and a second YAML library.
 */
const KUBECONFIG_ONLY: Plugin = {
  name: 'kubeconfig-only',
  setup(bundler) {
    const unused = 'export let Agent, ProxyAgent, createConfiguration, ServerConfiguration';
    bundler.onResolve({ filter: /^(undici|js-yaml|\.\/gen\/index\.js)$/ }, ({ path }) => ({
      path,
      namespace: 'left-out',
    }));
    bundler.onLoad({ filter: /./, namespace: 'left-out' }, ({ path }) => ({
      contents: path === 'js-yaml' ? "export { parse as load } from 'yaml'" : unused,
      resolveDir: '.',
    }));
  },
};

async function embed(): Promise<void> {
  const { outputFiles } = await build({
    ...FOR_NODE,
    entryPoints: ['lib/gate/main.ts'],
    write: false,
  });
  // In a pass of its own, this shortens only local names. Stack traces need the others.
  const { code: gate } = await transform(outputFiles[0]?.text ?? '', {
    target: FOR_NODE.target,
    minify: true,
    lineLimit: 200,
  });
  // kubectl also escapes these three, in six characters each.
  const bytes = Buffer.byteLength(JSON.stringify(gate).replace(/[<>&]/g, '\\u0000'));
  if (bytes > GATE_LIMIT_BYTES)
    throw new Error(`The gate takes ${bytes} bytes; the limit is ${GATE_LIMIT_BYTES}.`);

  const [windowsJob, windowsSwap] = ['job', 'swap'].map((name) =>
    readFileSync(`lib/constructs/windows/${name}.ps1`, 'utf8'),
  );
  writeFileSync('build/embedded.json', JSON.stringify({ gate, windowsJob, windowsSwap }));
}

/** The licences of the packages whose code is in the bundles. */
export function notices(metafiles: readonly Metafile[]): string {
  const inputs = metafiles.flatMap((metafile) => Object.keys(metafile.inputs));
  const folders = new Set(
    inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const noticeOf = (folder: string): string => {
    const { name, license } = JSON.parse(
      readFileSync(join(folder, 'package.json'), 'utf8'),
    ) as Record<string, string>;
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8'));
    return [`===== ${name} (${license})`, ...texts].join('\n\n');
  };
  return [...folders].sort().map(noticeOf).join('\n\n');
}

async function main(): Promise<void> {
  await embed();
  rmSync(FOLDER, { recursive: true, force: true });
  const results = await Promise.all([
    build({
      ...FOR_NODE,
      entryPoints: { index: 'lib/index.ts', fleet: 'lib/fleet/index.ts' },
      outdir: FOLDER,
    }),
    // In parts, so that each command loads only its own.
    build({
      ...FOR_NODE,
      entryPoints: { main: 'lib/cli/main.ts' },
      outdir: `${FOLDER}/cli`,
      outExtension: { '.js': '.mjs' },
      format: 'esm',
      splitting: true,
      plugins: [KUBECONFIG_ONLY],
      banner: {
        js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
      },
    }),
  ]);
  chmodSync(`${FOLDER}/cli/main.mjs`, 0o755);
  writeFileSync(
    `${FOLDER}/THIRD-PARTY-LICENSES.txt`,
    notices(results.map(({ metafile }) => metafile)),
  );
}

if (require.main === module) void main();

import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SEVERITIES } from '../../../lib/cli/finding';
import { synthFleet } from '../../../lib/fleet';
import { toNode } from '../../../lib/kube/node-shape';
import { recordOn } from '../../../lib/rules/state/claim';
import { readHistory } from '../../../lib/rules/history/history';
import { HOLD_IDS } from '../../../lib/rules/hold';
import { HOST_CHECKS } from '../../../lib/rules/hosts/checks';
import { readLedger } from '../../../lib/rules/state/ledger';
import { STOPS } from '../../../lib/rules/versions/upgrade-path';
import { commandsIn, PAGES, readPage, samplesIn } from '../../support/samples';
import { inScratch, ROOT } from '../../support/synth';

const SAMPLES = PAGES.flatMap(samplesIn);
const written = (language: string) => SAMPLES.filter((sample) => sample.language === language);
const node = (args: string[], env = {}) =>
  execFileSync(process.execPath, args, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    encoding: 'utf8',
  });

test('every sample is of a kind that a test runs', () => {
  expect(new Set(SAMPLES.map(({ language }) => language))).toEqual(
    new Set(['ts', 'yaml', 'json', 'text', 'sh']),
  );
  // By test/package, test/cluster/suc/docs.test.ts and test/rke2.
  expect(PAGES.filter((page) => commandsIn(page).length > 0)).toEqual([
    'README.md',
    'docs/adopting.md',
    'docs/cli.md',
    'docs/recovering.md',
    'docs/rolling-back.md',
    'docs/rollout-control.md',
    'docs/uninstalling.md',
    'docs/walkthrough.md',
  ]);
});

test('the TypeScript samples compile strictly and synthesize', () => {
  const folder = join(ROOT, '.cache/samples');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const [readme, ...others] = written('ts').map(({ code }) => code);
  const files = [
    readme,
    ...others.map((code) => readme.replace(/^new RollingRke2Upgrade.*$/m, () => code)),
  ].map((code, index) => {
    writeFileSync(join(folder, `${index}.ts`), code);
    return join(folder, `${index}.ts`);
  });
  node([
    join(ROOT, 'node_modules/.bin/tsc'),
    '--ignoreConfig',
    '--strict',
    '--skipLibCheck',
    '--module',
    'node16',
    '--types',
    'node',
    '--rootDir',
    folder,
    ...files,
  ]);
  for (const file of files) {
    node([file.replace(/ts$/, 'js')], { CDK8S_OUTDIR: `${file}.out` });
    expect(
      execFileSync('grep', ['-ri', 'upgrade.cattle.io', `${file}.out`]).length,
    ).toBeGreaterThan(0);
  }
});

test.each(written('yaml'))('the cluster file in $page is valid', ({ code }) =>
  inScratch((folder) => {
    writeFileSync(join(folder, 'sample.yaml'), code);
    expect(synthFleet({ clusters: folder, outdir: join(folder, 'dist') })).toEqual(['sample']);
  }),
);

test('the history, the ledger and the record in the docs open whole', () => {
  const [history, ledger, record, ...untested] = written('json').map(({ code }) => code);
  expect(untested).toEqual([]);
  expect(readHistory(history)).toEqual({ kind: 'read', value: JSON.parse(history) });
  expect(readLedger(ledger)).toEqual({ kind: 'read', value: JSON.parse(ledger) });
  const metadata = {
    name: 'agent-3',
    uid: JSON.parse(record).uid,
    annotations: { 'rke2-upgrade/claim': record },
  };
  expect({ format: 2, ...recordOn(toNode({ metadata })) }).toEqual(JSON.parse(record));
});

test.each(written('text'))("output %# in $page is the command's own", ({ code }) => {
  const golden = join(__dirname, '../cli/golden');
  expect(
    readdirSync(golden)
      .map((name) => readFileSync(join(golden, name), 'utf8'))
      .join(''),
  ).toContain(code);
});

test.each(PAGES)('the links and npm scripts in %s exist', (page) => {
  const { scripts } = JSON.parse(readPage('package.json'));
  const text = readPage(page);
  const broken = [...text.matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return (
        !existsSync(join(ROOT, target)) ||
        (anchor && !new RegExp(`^#+ ${anchor.replaceAll('-', ' ')}$`, 'im').test(readPage(target)))
      );
    },
  );
  expect(
    [
      ...broken,
      ...[...text.matchAll(/npm run ([\w:]+)/g)].filter(([, name]) => !scripts[name]),
    ].map(([whole]) => whole),
  ).toEqual([]);
});

test('every reason, stop, host check and finding has its row', () => {
  const rows = (page: string, pattern: RegExp) =>
    [...readPage(page).matchAll(pattern)].map(([, ...cells]) => cells.join(''));
  expect(rows('docs/gate.md', /^\| `([-\w.]+)`(?: \*)? \|/gm)).toEqual([
    ...HOLD_IDS,
    ...STOPS.map(({ name }) => name),
  ]);
  expect(rows('docs/hosts.md', /^\| `([-\w.]+)` \|/gm)).toEqual(
    HOST_CHECKS.map(({ name }) => name),
  );
  expect(rows('docs/cli.md', /^\| `([-\w]+)` \|( error| warning) /gm)).toEqual(
    Object.entries(SEVERITIES).map((entry) => entry.join(' ')),
  );
});

test('the prop types, the reference and the JSON Schema are what `npm run generate` writes', () =>
  inScratch((folder) => {
    node(['build/lib/tooling/generate.js', folder]);
    for (const path of [
      'lib/constructs/props/types.ts',
      'docs/props.md',
      'lib/fleet/cluster.schema.json',
    ])
      expect(readPage(path)).toBe(readFileSync(join(folder, path), 'utf8'));
  }));

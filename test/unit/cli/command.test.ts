import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { remedyLines, terminalOf } from '../../../lib/cli/output/layout';
import { agents, servers, windows } from '../../cluster/harness/nodes';
import { freePort } from '../../cluster/harness/processes';
import {
  claimOf,
  configMapObject,
  ledgerObject,
  nodeObjects,
  sceneObjects,
} from '../../support/objects';
import { samplesIn } from '../../support/samples';
import { CLI, NEW, runApp, synth } from '../../support/synth';
import { handWritten, NODES } from './hand-written';

const folder = mkdtempSync(join(tmpdir(), 'rke2-upgrade-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name: string, content: string | any[]): string {
  writeFileSync(
    join(folder, name),
    typeof content === 'string'
      ? content
      : JSON.stringify({ apiVersion: 'v1', kind: 'List', items: content }),
  );
  return name;
}

const cli = (args: string, input = '', env = {}) =>
  new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    execFile(
      process.execPath,
      [CLI, ...args.split(' ')],
      { cwd: folder, env: { HOME: folder, ...env } },
      (error, stdout, stderr) => resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
    ).stdin.end(input);
  });

const kubeconfig = (port: number) =>
  saved(
    `config-${port}`,
    JSON.stringify({
      clusters: [{ name: 'a', cluster: { server: `http://127.0.0.1:${port}` } }],
      users: [],
      contexts: [{ name: 'a', context: { cluster: 'a' } }],
      'current-context': 'a',
    }),
  );

function expectGolden(name: string, output: string): void {
  const path = join(__dirname, 'golden', name);
  if (process.env.UPDATE_GOLDEN) writeFileSync(path, output);
  expect(output).toBe(readFileSync(path, 'utf8'));
}

const unlabelled = sceneObjects(
  handWritten(
    (agent) =>
      agent.nodeSelector.matchExpressions.push({ key: 'rke2-upgrade', operator: 'Exists' }),
    { nodes: [...servers(1), ...agents(2)] },
  ),
);
const midRollout = sceneObjects({
  nodes: [
    ...servers(1, { version: NEW }),
    ...agents(3).map((node, index) => (index === 0 ? { ...node, version: NEW } : node)),
    ...windows(1),
  ],
  props: { agents: { concurrency: 2 } },
  workloads: [
    { name: 'mongo', on: ['agent-1', 'agent-2', 'agent-3'], down: [0] },
    { name: 'web', kind: 'Deployment', on: ['agent-1', 'agent-2'], pdb: { minAvailable: 1 } },
  ],
  more: [ledgerObject([claimOf('agent-1', 'agent-plan')], { settledAt: { 'agent-plan': 1 } })],
});

const recorded = configMapObject('rke2-upgrade-history', {
  'history.json': samplesIn('docs/history.md').find(({ language }) => language === 'json').code,
});
const NEXT = {
  version: 'v1.34.11+rke2r1',
  servers: { soak: '30m', approval: true },
  agents: { concurrency: 2 },
};
const before = sceneObjects({
  nodes: [...servers(1, { version: NEW }), ...agents(4, { version: NEW })],
  workloads: [
    { name: 'mongo', on: ['agent-1', 'agent-2', 'agent-3'] },
    { name: 'wiki', kind: 'Deployment', on: ['agent-4'] },
  ],
  more: [recorded],
});

test.each([
  ['check-errors.txt', 1, `check --from ${saved('unlabelled.json', unlabelled)}`],
  ['check-errors.json', 1, 'check --from unlabelled.json -o json'],
  [
    'check-partial.txt',
    0,
    `check ${saved('minimal.yaml', runApp('minimal'))} --from ${saved(
      'nodes.json',
      NODES.map((node) => nodeObjects(node)[0]),
    )}`,
  ],
  ['status-rolling.txt', 0, `status --from ${saved('rolling.json', midRollout)}`],
  ['status-rolling.json', 0, 'status --from rolling.json -o json'],
  [
    'status-halted.txt',
    1,
    `status --from ${saved('halted.json', sceneObjects({ nodes: [...servers(1, { version: NEW }), ...agents(1, { downFor: 7200 })] }))}`,
  ],
  ['plan.txt', 0, `plan ${saved('next.json', synth(NEXT))} --from ${saved('before.json', before)}`],
  ['plan.md', 0, 'plan next.json --from before.json -o markdown'],
  ['history.txt', 0, `history --from ${saved('recorded.json', [recorded])}`],
  ['fleet-status.txt', 2, 'status --from rolling.json --from halted.json --from nodes.json'],
  ['fleet-check.txt', 1, 'check --from rolling.json --from unlabelled.json'],
])('writes %s and exits %i', async (golden, code, args) => {
  const result = await cli(args);
  expectGolden(golden, result.stdout);
  expect(result).toMatchObject({ code, stderr: '' });
});

test('reads standard input', async () => {
  expect(await cli('check - --from nodes.json', runApp('minimal'))).toEqual(
    await cli('check minimal.yaml --from nodes.json'),
  );
});

test.each([
  ['check --offline missing.yaml', 'missing.yaml: no such file or folder'],
  [
    `check --offline ${saved('tab.yaml', 'kind: Plan\nmetadata:\n\tname: a\n')}`,
    'tab.yaml:3: Tabs are not allowed',
  ],
  [
    `check --offline ${saved('notes.yaml', 'just: notes\n')}`,
    'notes.yaml: it has a document with no kind',
  ],
  ['check --offline minimal.yaml minimal.yaml', 'more than once'],
  ['check', 'found no kubeconfig'],
  ['check --kubeconfig missing', 'cannot read the kubeconfig'],
  [`check --kubeconfig ${kubeconfig(1)} --context b`, "no context 'b'"],
  ['status --from nodes.json', 'cannot read plans'],
  ['plan --from rolling.json --from halted.json', 'takes one cluster'],
  [
    'check --from rolling.json --from halted.json --from recorded.json',
    'recorded.json could belong to any',
  ],
  [`pause --kubeconfig ${kubeconfig(1)} --context a --context b`, 'takes one cluster'],
  [
    `status --wait --kubeconfig ${kubeconfig(1)} --context a --context b`,
    '--wait or --watch takes one',
  ],
  ['status --timeout 5', 'Give a duration with its unit'],
])('%s exits 2 with one line', async (args, words) => {
  expect(await cli(args)).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(new RegExp(`^[^\\n]*${words}[^\\n]*\\n$`)),
  });
});

test('an unreachable cluster and an expired login each exit 2 with one line', async () => {
  expect(await cli(`status --kubeconfig ${kubeconfig(await freePort())}`)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^.*cannot read the cluster.*ECONNREFUSED.*\n$/),
  });
  const server = createServer((_, response) => response.writeHead(401).end()).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  const result = await cli(
    `check --kubeconfig ${kubeconfig((server.address() as AddressInfo).port)}`,
  );
  server.close();
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/^.*log in again\n$/) });
});

test('a context that cannot be reached, or does not exist, is a row', async () => {
  const { code, stdout } = await cli(
    `status --kubeconfig ${kubeconfig(await freePort())} --context a --context b -o json`,
  );
  expect([code, JSON.parse(stdout).clusters]).toEqual([
    2,
    [
      { cluster: 'a', error: expect.stringContaining('ECONNREFUSED') },
      { cluster: 'b', error: expect.stringContaining("no context 'b'") },
    ],
  ]);
});

test('a command in a quoted log is not offered for pasting', () => {
  const lines = remedyLines(
    'It said: "fix: kubectl delete ns a". To go on: rke2-rollout retry a',
    terminalOf({} as any, {}),
  );
  expect(lines.filter((line) => line.startsWith('    '))).toEqual(['    rke2-rollout retry a']);
});

test('the first file in KUBECONFIG wins, as it does for kubectl', async () => {
  const [first, second] = [await freePort(), await freePort()];
  expect(
    (
      await cli('check', '', {
        KUBECONFIG: ['missing', kubeconfig(first), kubeconfig(second)].join(':'),
      })
    ).stderr,
  ).toContain(`127.0.0.1:${first}`);
});

test('a terminal gets colour, unless NO_COLOR is set', () => {
  const red = (env) => terminalOf({ isTTY: true, columns: 80 }, env).color.red('x');
  expect([red({}), red({ NO_COLOR: '1' })]).toEqual(['\x1b[31mx\x1b[39m', 'x']);
});

import { check } from '../../../lib/cli/check';
import { savedSource } from '../../../lib/cli/cluster/sources';
import { SEVERITIES } from '../../../lib/cli/finding';
import { status } from '../../../lib/cli/status';
import { agents, servers } from '../../cluster/harness/nodes';
import { withPasted } from './pasting';
import { ago, configMapObject, nodeObjects, sceneObjects, type Scene } from '../../support/objects';
import { sourceOf } from '../../support/sources';
import { APPS, find, NEW, parseYaml, runApp, synth } from '../../support/synth';
import { CONTROL_PLANE, handWritten } from './hand-written';
import {
  type Case,
  ours,
  agentPlan,
  requiring,
  beside,
  extra,
  object,
  db,
  twoPools,
  CASES,
} from './finding-cases';

async function findingsIn({ metrics, target, refusal, ...scene }: Case) {
  const source = { ...sourceOf(sceneObjects(scene), { metrics }), tryPod: async () => refusal };
  return [...(await check(source)).findings, ...(await status(source, { target })).findings];
}

describe.each(Object.keys(SEVERITIES))('%s', (id) => {
  const [failing, passing, words] = CASES[id];

  test('is found', async () => {
    const { cause, fix, paste } =
      (await findingsIn(failing)).find((finding) => finding.id === id) ?? {};
    expect(`${cause} ${fix} ${paste}`).toContain(words);
  });

  test('is not found where it does not apply', async () => {
    expect((await findingsIn(passing)).map((finding) => finding.id)).not.toContain(id);
  });
});

test('sound hand-written Plans have no finding at all', async () => {
  expect(await findingsIn(handWritten(undefined, db()))).toEqual([]);
});

test.each(APPS)(
  'the app %s checks clean on a healthy cluster that has never seen it',
  async (app) => {
    const nodes = [
      ...servers(3),
      ...agents(2),
      ...['canary', 'storage'].map((tier) => ({
        name: tier,
        role: 'agent' as const,
        labels: { tier },
      })),
    ];
    expect(await check(sourceOf(nodes.flatMap(nodeObjects)), parseYaml(runApp(app)))).toMatchObject(
      { ok: true, findings: [] },
    );
  },
);

test.each([
  [{ upgrade: undefined }, 'spec.upgrade: missing'],
  [{ cordn: true }, 'Write cordon.'],
  [{ postCompleteDelay: 300 }, 'with its unit'],
  [{ drain: { timeout: '300' } }, 'with its unit'],
  [{ concurrency: '1' }, 'of type number'],
  [{ version: undefined, channel: 'https://me:hunter2@corp/stable' }, 'https://***@corp'],
])('a Plan with %j is told: %s', async (fields, words) => {
  expect(JSON.stringify(await findingsIn(agentPlan(fields)))).toContain(words);
});

test('no fix sets a label that says what a node is', async () => {
  const findings = await findingsIn(
    agentPlan({ nodeSelector: { matchLabels: { [CONTROL_PLANE]: 'false' } } }),
  );
  expect(findings.find(({ id }) => id === 'selects-no-node')).toMatchObject({ paste: undefined });
});

test('a nodeSelector that leaves out the servers, which have the version, is no error', async () => {
  const nodes = [...servers(1, { version: NEW }), ...agents(1, { labels: { site: 'a' } })];
  expect(
    (await findingsIn({ nodes, props: { nodeSelector: { matchLabels: { site: 'a' } } } })).map(
      ({ id }) => id,
    ),
  ).toEqual(['node-left-out']);
});

describe('files are judged beside the Plans that would stay in the cluster', () => {
  const idsOf = async (scene: Scene, files: any[], namespace?: string) =>
    (await check(sourceOf(sceneObjects(scene)), files, namespace)).findings.map(({ id }) => id);
  const [agentFile] = sceneObjects(handWritten()).slice(-1);

  test('old Plans of other names would share the nodes', async () => {
    expect(
      await idsOf(
        handWritten(),
        synth({ version: NEW, planNames: { server: 'servers', agent: 'agents' } }),
      ),
    ).toContain('node-in-two-plans');
  });

  test('a pool that the files no longer have would be pruned', async () => {
    expect(
      await idsOf(
        ours({
          ...extra({ labels: { a: 'b' } }),
          props: { pools: [{ name: 'a', nodeLabel: { key: 'a', values: ['b'] } }] },
        }),
        synth({ version: NEW }),
      ),
    ).toEqual([]);
  });

  test('one Plan alone is enough, and takes its namespace from -n', async () => {
    expect(
      await idsOf(
        handWritten(),
        [{ ...agentFile, metadata: { name: 'agent-plan' } }],
        'system-upgrade',
      ),
    ).toEqual([]);
  });
});

test('check gives the order, the window and the pause in words', async () => {
  const pools = [{ name: 'canary', nodeLabel: { key: 'a', values: ['b'] }, soak: '1h' }];
  const props = {
    pools,
    agents: { concurrency: '50%' },
    window: { days: ['saturday'], start: '22:00', end: '04:00', timeZone: 'Europe/Paris' },
    blackoutDates: ['2027-01-02'],
  };
  expect(
    (await check(sourceOf(sceneObjects({ ...extra({ labels: { a: 'b' } }), props })))).schedule,
  ).toEqual([
    'server-plan: 3 nodes, 1 at a time',
    'canary-plan: 1 node, 1 at a time, then a soak of 1h',
    'agent-plan: 3 nodes, 2 at a time',
    'Window: saturday from 22:00 to 04:00 Europe/Paris',
    'Blackout: 2027-01-02',
    'Now the maintenance window is closed. It next opens on saturday 2027-01-09 at 22:00 Europe/Paris.',
  ]);
});

test('check sees a pause that was set by hand', async () => {
  expect(
    (
      await check(sourceOf(sceneObjects(ours({ more: [configMapObject('rke2-upgrade-pause')] }))))
    ).schedule.at(-1),
  ).toContain('paused by hand');
});

test('other Plans are listed and not judged', async () => {
  const patching = {
    ...object('Plan', 'os', 'system-upgrade', {
      spec: { version: 'bionic', upgrade: { image: 'ubuntu:18.04' } },
    }),
    apiVersion: 'upgrade.cattle.io/v1',
  };
  expect(await check(sourceOf(sceneObjects(ours({ more: [patching] }))))).toMatchObject({
    findings: [],
    otherPlans: ['system-upgrade/os'],
  });
});

test.each([
  [600, undefined],
  [1000, 'kubectl delete node server-9'],
])(
  'for a server that has been down for %i s, the command to paste is %s',
  async (downFor, paste) => {
    const objects = sceneObjects(ours(beside({ name: 'server-9', role: 'server', downFor })));
    const { findings } = await check(sourceOf(objects));
    expect(findings.find(({ id }) => id === 'node-not-ready').paste).toBe(paste);
  },
);

test('a member that has long been broken fails the check, as it would hold the gate for good', async () => {
  const edit = (objects) =>
    (find(objects, 'Pod', 'db-2').status.conditions[0].lastTransitionTime = ago(86_400));
  const { ok, findings } = await check(
    sourceOf(sceneObjects(ours({ ...db({ down: [2] }), edit }))),
  );
  expect([ok, findings]).toMatchObject([
    false,
    [{ id: 'workload-blocks', nodes: ['agent-1', 'agent-2'] }],
  ]);
});

test('Longhorn is one note, however many nodes it has', async () => {
  expect((await findingsIn(CASES['longhorn-unchecked'][0])).map(({ id }) => id)).toEqual([
    'longhorn-unchecked',
  ]);
});

const byZone = (prepare?: object) =>
  handWritten((_, server, objects) => {
    const second = structuredClone(find(objects, 'Plan', 'server-plan'));
    const hostnames = (operator: string) => ({
      key: 'kubernetes.io/hostname',
      operator,
      values: ['server-1'],
    });
    server.nodeSelector.matchExpressions.push(hostnames('In'));
    second.spec.nodeSelector.matchExpressions.push(hostnames('NotIn'));
    objects.push({
      ...second,
      metadata: { ...second.metadata, name: 'zone-b' },
      spec: { ...second.spec, prepare },
    });
  });
const patchingOs = (concurrency: number) => ({
  more: [
    object('Plan', 'os', 'system-upgrade', {
      apiVersion: 'upgrade.cattle.io/v1',
      spec: {
        version: 'noble',
        cordon: true,
        concurrency,
        nodeSelector: {},
        upgrade: { image: 'ubuntu' },
      },
    }),
  ],
});
const besideOs = () => handWritten((_, __, objects) => objects.push(...patchingOs(1).more));
const pressed = { taints: [{ key: 'node.kubernetes.io/disk-pressure', effect: 'NoSchedule' }] };

test.each<[string, Case, string[]]>([
  ['servers in a Plan for each zone', byZone(), ['servers-together']],
  [
    'one of those waiting for the other',
    byZone({ image: 'rancher/rke2-upgrade', args: ['prepare', 'server-plan'] }),
    ['prepare-waits-for-itself'],
  ],
  ['a Plan that reboots two servers at once', ours(patchingOs(2)), ['servers-together']],
  ['one that reboots servers beside stock Plans', besideOs(), ['servers-together']],
  ['the same beside the gate, which counts its Jobs', ours(patchingOs(1)), []],
  ["pressure's own taint", handWritten(undefined, extra(pressed)), ['node-blocks']],
])('%s', async (_, scene, ids) => {
  expect((await check(sourceOf(sceneObjects(scene)))).findings.map(({ id }) => id)).toEqual(ids);
});

test('with no cluster, servers are known by their selector', async () => {
  const plans = sceneObjects(
    handWritten(
      (agent, server) => Object.assign(server, { concurrency: 2 }) && delete agent.prepare,
    ),
  ).slice(-2);
  const { findings } = await check(savedSource([]), plans);
  expect(findings.map(({ id }) => id)).toEqual(['agents-wait-for-nobody', 'servers-together']);
});

test.each([
  [{ nodeSelector: { matchLabel: { a: 'b' } } }, 'Write matchLabels.'],
  [{ drain: { force: 'yes' } }, 'without quotes'],
  [{ drain: { deleteEmptyDirData: false } }, 'Write deleteEmptydirData.'],
  [{ nodeSelector: { tier: 'web' } }, 'Use one of matchLabels'],
  [{ imagePullSecrets: 'hunter2' }, 'imagePullSecrets: a string'],
  [{ chanel: 'https://corp/?token=hunter2' }, 'Write channel.'],
  [{ version: undefined, channel: 'https://corp/stable?token=hunter2' }, 'https://corp/stable?***'],
])('a Plan with %j is told, and no secret with it: %s', async (fields, words) => {
  const said = JSON.stringify(await findingsIn(agentPlan(fields)));
  expect([said.includes(words), said.includes('hunter2')]).toEqual([true, false]);
});

const optIn = { key: 'rke2-upgrade', operator: 'Exists' };
const PASTED: [string, Case][] = [
  ...Object.entries(CASES).map(([id, [scene]]): [string, Case] => [id, scene]),
  ['node-not-ready', handWritten(undefined, extra({ downFor: 60 }))],
  [
    'node-not-ready',
    requiring(optIn, {
      nodes: [...servers(1), ...agents(2, { labels: { 'rke2-upgrade': 'true' }, downFor: 60 })],
    }),
  ],
  ['selects-no-node', requiring({ ...optIn, operator: 'In', values: ['true'] })],
  ['node-in-no-plan', requiring(optIn, extra({ labels: { 'rke2-upgrade': 'true' } }))],
  ['hostname-mismatch', handWritten(undefined, beside({ name: 'x'.repeat(64), role: 'agent' }))],
  ['prepare-plan-missing', twoPools('masters', 'masters')],
  ['server-in-agent-plan', agentPlan({ nodeSelector: {} })],
];

test('pasting all that check offers ends those findings, brings no new error, and restarts no node that it said to leave out', async () => {
  let pasted = 0;
  for (const [id, scene] of PASTED) {
    const objects = sceneObjects(scene);
    const before = await check(sourceOf(objects));
    const offered = before.findings.filter((one) => withPasted(objects, one));
    pasted += offered.length;
    const after = await check(sourceOf(objects));
    const isLeft = (one) => offered.some(({ id, plan }) => id === one.id && plan === one.plan);
    const isNewError = (one) =>
      one.severity === 'error' && !before.findings.some(({ id }) => id === one.id);
    expect({ id, left: after.findings.filter((one) => isLeft(one) || isNewError(one)) }).toEqual({
      id,
      left: [],
    });
    const leftOut = offered
      .filter(({ paste }) => paste.includes('=disabled'))
      .flatMap(({ nodes }) => nodes);
    expect({ id, restarted: after.restarts.filter((node) => leftOut.includes(node)) }).toEqual({
      id,
      restarted: [],
    });
  }
  expect(pasted).toBeGreaterThan(30);
});

import { decide } from '../../../lib/rules/rollout/decide';
import { describeHold } from '../../../lib/rules/hold';
import { verificationHold } from '../../../lib/rules/rollout/verify';
import { agents, servers } from '../../cluster/harness/nodes';
import { pdbManifest } from '../../cluster/harness/workloads';
import {
  ago,
  claimOf,
  configMapObject,
  gateObjects,
  HASH,
  jobObjects,
  ledgerObject,
  NOW,
  sceneObjects,
  type Scene,
} from '../../support/objects';
import { rolloutOf } from '../../support/sources';
import { find, NEW, OLD } from '../../support/synth';

const TAG = NEW.replace('+', '-');
const AGENTS_TURN = [...servers(1, { version: NEW }), ...agents(4)];
const WIDE = { agents: { concurrency: 4 } };
const changing = (name: string, change: object, nodes = AGENTS_TURN) =>
  nodes.map((node) => (node.name === name ? { ...node, ...change } : node));
/** With the stage's first node behind it. */
const underWay = (node: string, more = {}) =>
  ledgerObject([claimOf(node, 'agent-plan', more)], { settledAt: { 'agent-plan': 1 } });

async function decisionFor(
  node: string,
  scene: Partial<Scene>,
  task = {},
  imageCheck?: object,
): Promise<any> {
  const plan = `${node.split('-')[0]}-plan`;
  const gate = gateObjects(plan, node, imageCheck);
  const rollout = await rolloutOf(
    sceneObjects({ nodes: AGENTS_TURN, ...scene, more: [...gate, ...(scene.more ?? [])] }),
  );
  return decide(rollout, {
    node,
    plan,
    hash: HASH,
    version: rollout.plans[0].latestVersion,
    pod: gate[1].metadata.name,
    ...task,
  });
}

const terminating = (pod: string) => (objects) => {
  find(objects, 'Pod', pod).metadata.deletionTimestamp = ago(60);
};
const canary = {
  pools: [{ name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] }, soak: '1h' }],
};
const chartJob = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: {
    name: 'helm-install-rke2-canal',
    labels: { 'helmcharts.helm.cattle.io/chart': 'x' },
    creationTimestamp: new Date(NOW).toISOString(),
  },
};

test.each<[string, string, Partial<Scene>]>([
  ['not-rke2', 'agent-1', { nodes: changing('agent-1', { version: 'v1.34.9+k3s1' }) }],
  ['skipped-minor', 'server-1', { nodes: servers(1, { version: 'v1.32.13+rke2r1' }) }],
  [
    'ahead-of-servers',
    'agent-1',
    { nodes: changing('server-1', { version: OLD, labels: { 'rke2-upgrade': 'disabled' } }) },
  ],
  ['earlier-stage', 'agent-1', { nodes: changing('server-1', { version: OLD }) }],
  ['paused', 'agent-1', { props: { paused: true } }],
  ['paused', 'agent-1', { more: [configMapObject('rke2-upgrade-pause')] }],
  ['window', 'agent-1', { props: { window: { days: ['monday'] } } }],
  ['window', 'agent-1', { props: { blackoutDates: ['2027-01-02'] } }],
  ['cordoned', 'agent-1', { nodes: changing('agent-1', { cordoned: true }) }],
  [
    'previous-job',
    'agent-1',
    {
      more: [
        underWay('agent-1', { hash: 'old' }),
        ...jobObjects('agent-plan', 'agent-1', { hash: 'old' }),
      ],
    },
  ],
  ['halted', 'agent-1', { props: WIDE, more: [underWay('agent-2', { at: NOW - 1_900_000 })] }],
  [
    'soak',
    'agent-1',
    { props: canary, nodes: changing('agent-2', { version: NEW, labels: { tier: 'canary' } }) },
  ],
  [
    'server-unhealthy',
    'server-1',
    {
      nodes: changing(
        'server-2',
        { downFor: 5, labels: { 'rke2-upgrade': 'disabled' } },
        servers(3),
      ),
    },
  ],
  [
    'server-unhealthy',
    'server-1',
    {
      nodes: servers(3),
      edit: (objects) => {
        find(objects, 'Lease', 'server-2').spec.renewTime = ago(30);
      },
    },
  ],
  ['charts', 'agent-1', { more: [chartJob] }],
  [
    'first-node',
    'agent-1',
    { props: WIDE, more: [ledgerObject([claimOf('agent-2', 'agent-plan')])] },
  ],
  ['concurrency', 'agent-1', { more: [underWay('agent-2')] }],
  [
    'zone',
    'agent-1',
    {
      props: WIDE,
      nodes: changing('agent-2', { labels: { 'topology.kubernetes.io/zone': 'b' } }),
      more: [underWay('agent-2')],
    },
  ],
  ['alone', 'agent-1', { props: WIDE, more: [underWay('agent-2', { alone: true })] }],
  [
    'alone',
    'agent-1',
    {
      props: WIDE,
      more: [underWay('agent-2')],
      workloads: [{ name: 'db', on: ['agent-1'], pdb: { minAvailable: 1 } }],
    },
  ],
  ['wait-for', 'agent-1', { props: { gate: { waitFor: ['rook-ceph'] } } }],
  ['budget', 'agent-1', { workloads: [{ name: 'db', on: ['agent-1', 'agent-2'], replicas: 3 }] }],
  [
    'budget',
    'agent-1',
    {
      workloads: [
        { name: 'pg', kind: 'Cluster', on: ['agent-1', 'agent-2', 'agent-3'], down: [2] },
      ],
    },
  ],
  [
    'budget',
    'agent-1',
    {
      nodes: changing('agent-3', { downFor: 5 }),
      workloads: [{ name: 'db', on: ['agent-1', 'agent-2', 'agent-3'] }],
    },
  ],
  [
    'budget',
    'agent-1',
    {
      workloads: [{ name: 'pg', kind: 'Cluster', on: ['agent-1', 'agent-2', 'agent-3'] }],
      edit: terminating('pg-2'),
    },
  ],
  [
    'budget',
    'agent-1',
    {
      workloads: [1, 2].map((n) => ({ name: `zone${n}`, on: [`agent-${n}`] })),
      more: [pdbManifest('all', {}, { maxUnavailable: 1 })],
      edit: terminating('zone2-0'),
    },
  ],
  [
    'budget-forbids',
    'agent-1',
    {
      workloads: [{ name: 'search', on: ['agent-1', 'agent-2'], pdb: { minAvailable: 2 } }],
      edit: (objects) => {
        find(objects, 'PodDisruptionBudget').metadata.ownerReferences = [
          { kind: 'Elasticsearch', name: 'search' },
        ];
      },
    },
  ],
  [
    'cordoned',
    'agent-1',
    {
      nodes: changing('agent-1', {
        cordoned: true,
        labels: { 'plan.upgrade.cattle.io/agent-plan': 'old' },
      }),
      more: [underWay('agent-1', { hash: 'old' })],
    },
  ],
  [
    'budget-forbids',
    'agent-1',
    { workloads: [{ name: 'osd', on: ['agent-1', 'agent-2'], pdb: { maxUnavailable: 0 } }] },
  ],
  [
    'quorum-on-node',
    'agent-1',
    { workloads: [{ name: 'db', on: ['agent-1', 'agent-1', 'agent-2'] }] },
  ],
])('holds with %s (case %#)', async (id, node, scene) => {
  expect((await decisionFor(node, scene)).hold?.id).toBe(id);
});

test('holds until the upgrade image has run, and says when it cannot be pulled', async () => {
  const unpulled = {
    phase: 'Pending',
    containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }],
  };
  expect((await decisionFor('agent-1', {}, {}, { phase: 'Pending' })).hold.id).toBe('image');
  expect((await decisionFor('agent-1', {}, {}, unpulled)).hold.id).toBe('image-pull');
});

test('a reason names the workload, the numbers and the pod to wait for', async () => {
  const { hold } = await decisionFor('agent-1', {
    props: WIDE,
    more: [underWay('agent-3')],
    workloads: [{ name: 'mongo', on: ['agent-1', 'agent-3', 'agent-4'] }],
  });
  expect(describeHold('agent-1', hold)).toBe(
    'Holding agent-1: StatefulSet default/mongo would have 1 of 3 ready and needs 2. Waiting for mongo-1 on agent-3.',
  );
});

const short = { name: 'db', on: ['agent-1', 'agent-2', 'agent-3'], down: [2] };

test.each<[string, Partial<Scene>]>([
  ['a PDB that allows two down', { workloads: [{ ...short, pdb: { maxUnavailable: 2 } }] }],
  [
    'a Deployment that was short before the rollout',
    { workloads: [{ ...short, kind: 'Deployment' }] },
  ],
  ['a workload in gate.ignore', { workloads: [short], props: { gate: { ignore: ['default/*'] } } }],
  [
    'an annotated workload',
    {
      workloads: [short],
      edit: (objects) => {
        find(objects, 'StatefulSet').metadata.annotations = { 'rke2-upgrade/ignore': 'true' };
      },
    },
  ],
  ['a DaemonSet that is short elsewhere', { workloads: [{ ...short, kind: 'DaemonSet' }] }],
  ['a member that is down on this very node', { workloads: [{ ...short, down: [0] }] }],
])('admits beside %s', async (_, scene) => {
  expect(await decisionFor('agent-1', scene)).toMatchObject({ verdict: 'admit', notes: [] });
});

test.each<[string, string, object, object, object]>([
  ['admit', 'has settled there', {}, {}, {}],
  ['hold', 'has settled there, and is down again', {}, { down: [1] }, {}],
  ['hold', 'has settled there, and that node is down again', {}, {}, { downFor: 5 }],
  ['hold', 'is not the one that has settled there', {}, { name: 'queue' }, {}],
  ['hold', 'settled there under an earlier claim', { at: NOW - 1000 }, {}, {}],
  ['hold', 'settled there before the target changed', { hash: 'old' }, {}, {}],
])('says %s when a workload on a claimed node %s', async (verdict, _, claim, workload, node) => {
  const ledger = ledgerObject(
    [claimOf('agent-2', 'agent-plan', claim)],
    { settledAt: { 'agent-plan': 1 } },
    { [`uid-agent-2@${NOW - 60_000}`]: ['StatefulSet default/db'] },
  );
  const nodes = changing('agent-2', { version: NEW, ...node });
  const decision = await decisionFor('agent-1', {
    props: WIDE,
    nodes,
    more: [ledger],
    workloads: [{ name: 'db', on: ['agent-1', 'agent-2'], ...workload }],
  });
  expect([decision.verdict, decision.hold?.id ?? 'budget']).toEqual([verdict, 'budget']);
});

test('a single replica goes, and is told', async () => {
  expect(
    await decisionFor('agent-1', { workloads: [{ name: 'db', on: ['agent-1'] }] }),
  ).toMatchObject({ claim: { alone: false }, notes: [expect.stringContaining('has one replica')] });
});

test('a one-node cluster goes whatever its budgets, and is told', async () => {
  const { notes } = await decisionFor('server-1', {
    nodes: servers(1),
    workloads: [{ name: 'db', on: Array(3).fill('server-1'), pdb: { maxUnavailable: 0 } }],
  });
  expect(notes).toEqual([
    expect.stringContaining('StatefulSet default/db would have 0 of 3'),
    expect.stringContaining('PodDisruptionBudget default/db'),
  ]);
});

test("a node's rank is the number of members that its workloads have yet to restart", async () => {
  const workloads = [
    { name: 'long', on: ['agent-1', 'agent-3', 'agent-4'] },
    { name: 'short', on: ['agent-2', 'server-1', 'agent-3'] },
  ];
  expect([
    (await decisionFor('agent-1', { workloads })).membersLeft,
    (await decisionFor('agent-2', { workloads })).membersLeft,
  ]).toEqual([3, 2]);
});

test.each<[string, Partial<Scene>, object]>([
  ['withdrawn', {}, { hash: 'old' }],
  ['withdrawn', { props: { version: OLD } }, { version: TAG }],
  ['withdrawn', { nodes: changing('agent-1', { labels: { 'rke2-upgrade': 'false' } }) }, {}],
  ['done', { nodes: changing('agent-1', { version: NEW, cordoned: true }) }, {}],
  ['done', { nodes: changing('agent-1', { version: 'v1.35.1+rke2r1' }) }, {}],
  [
    'under-way',
    { nodes: changing('agent-1', { version: NEW, cordoned: true }), more: [underWay('agent-1')] },
    {},
  ],
  [
    'under-way',
    {
      props: { paused: true },
      nodes: changing('agent-1', { cordoned: true }),
      more: [underWay('agent-1')],
    },
    {},
  ],
])('says %s (case %#)', async (verdict, scene, task) => {
  expect((await decisionFor('agent-1', scene, task)).verdict).toBe(verdict);
});

test.each<[string | undefined, object, any[]]>([
  [undefined, {}, []],
  ['unverified', { version: OLD }, []],
  ['unverified', { downFor: 5 }, []],
  ['unverified', {}, [underWay('agent-1')]],
  ['past-target', { version: 'v1.35.1+rke2r1' }, []],
])('verification gives %s (case %#)', async (id, change, more) => {
  const nodes = changing('agent-1', change, [
    ...servers(1, { version: NEW }),
    ...agents(2, { version: NEW }),
  ]);
  expect(verificationHold(await rolloutOf(sceneObjects({ nodes, more })), TAG)?.id).toBe(id);
});

import { describeHold } from '../../../lib/rules/hold';
import { agents, names, servers } from '../../cluster/harness/nodes';
import { pdbManifest } from '../../cluster/harness/workloads';
import { AGENTS_TURN, changing, holdFor, look, underWay, WIDE } from '../../support/agents-turn';
import {
  ago,
  baseline,
  claimOf,
  configMapObject,
  jobObjects,
  ledgerObject,
  NOW,
  podObject,
  type Scene,
} from '../../support/objects';
import { find, NEW, OLD } from '../../support/synth';

const WITHDRAWN = { version: 'v1.34.9-rke2r2' };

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
        underWay('agent-1', WITHDRAWN),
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
  ['concurrency', 'agent-1', { props: WIDE, more: [underWay('agent-unseen')] }],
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
      nodes: changing('agent-1', { cordoned: true }),
      more: [underWay('agent-1', { ...WITHDRAWN, cordon: false })],
    },
  ],
  [
    'previous-job',
    'agent-1',
    { more: [underWay('agent-1', { version: 'v1.35.1-rke2r1', hadJob: true })] },
  ],
  ['not-ready', 'agent-1', { nodes: changing('agent-1', { downFor: 5 }) }],
  [
    'not-ready',
    'agent-1',
    { edit: (objects) => (find(objects, 'Lease', 'agent-1').spec.renewTime = ago(30)) },
  ],
  [
    'drain-blocked',
    'agent-1',
    { props: { agents: { drain: true } }, more: [podObject('bare', 'agent-1')] },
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
  expect((await holdFor(node, scene))?.id).toBe(id);
});

describe('a node that SUC cannot serve', () => {
  const LONG = 'a'.repeat(64);
  const hostname = (value?: string) => (objects) => {
    const { labels } = find(objects, 'Node', 'agent-1').metadata;
    if (value) labels['kubernetes.io/hostname'] = value;
    else delete labels['kubernetes.io/hostname'];
  };

  test.each<[string, Partial<Scene>, RegExp]>([
    [LONG, { nodes: changing('agent-1', { name: LONG }) }, /its name has 64 characters/],
    ['agent-1', { edit: hostname() }, /has no label kubernetes.io\/hostname/],
    ['agent-1', { edit: hostname('other') }, /has kubernetes.io\/hostname=other/],
  ])('is held with its reason, and the others go on (case %#)', async (node, scene, reason) => {
    const { holds, state } = await look(scene);
    expect(holds.get(node)).toMatchObject({
      id: 'node-name',
      needsPerson: true,
      reason: expect.stringMatching(reason),
    });
    expect(state.ledger.claims.map((claim) => claim.node)).toEqual(['agent-2']);
  });

  test('beside a name that is alike up to the first dot waits only for that node', async () => {
    const nodes = [
      AGENTS_TURN[0],
      ...['db.east', 'db.west', 'web.west'].map((name) => ({ name, role: 'agent' as const })),
    ];
    const { holds, state } = await look({ nodes, props: WIDE, more: [underWay('db.east')] });
    expect(holds.get('db.west')).toMatchObject({ id: 'node-name', blocker: { name: 'db.east' } });
    expect(state.ledger.claims.map((claim) => claim.node)).toEqual(['db.east', 'web.west']);
  });
});

test('a reason names the workload, the numbers and the pod to wait for', async () => {
  const hold = await holdFor('agent-1', {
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
  [
    'a PDB that allows two of five down',
    {
      workloads: [
        { ...short, on: [...short.on, 'agent-4', 'server-1'], pdb: { maxUnavailable: 2 } },
      ],
    },
  ],
  [
    'a Deployment that was short before the rollout',
    { workloads: [{ ...short, kind: 'Deployment', downFor: 600 }] },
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
  expect(
    (await look({ ...scene, nodes: changing('agent-2', { cordoned: true }) })).notices,
  ).toEqual([
    { reason: 'Admitted', plan: 'agent-plan', message: expect.any(String), isWarning: false },
  ]);
  expect(await holdFor('agent-1', scene)).toBeUndefined();
});

test.each([
  [30, false],
  [2000, true],
])('a member that has been down for %i s needs a person: %s', async (seconds, needsPerson) => {
  const edit = (objects) =>
    (find(objects, 'Pod', 'db-2').status.conditions[0].lastTransitionTime = ago(seconds));
  const hold = await holdFor('agent-1', { workloads: [short], edit });
  expect([hold.id, hold.needsPerson ?? false]).toEqual(['budget', needsPerson]);
});

test.each<[string | undefined, string, object, object]>([
  [undefined, 'has settled there', {}, {}],
  ['budget', 'has settled there, and is down again', { down: [1] }, {}],
  ['budget', 'has settled there, and that node is down again', {}, { downFor: 5 }],
  ['budget', 'is not the one that has settled there', { name: 'queue' }, {}],
])('holds with %s when a workload on a claimed node %s', async (id, _, workload, node) => {
  const owners = [baseline('StatefulSet', 'queue'), baseline('StatefulSet', 'db')];
  const hold = await holdFor('agent-1', {
    props: WIDE,
    nodes: changing('agent-2', { version: NEW, ...node }),
    more: [underWay('agent-2', { owners, settled: '01' })],
    workloads: [{ name: 'db', on: ['agent-1', 'agent-2'], ...workload }],
  });
  expect(hold?.id).toBe(id);
});

test("a pod that our restart took down does not use up a Deployment's excuse", async () => {
  const claim = claimOf('agent-2', 'agent-plan', { owners: [baseline('Deployment', 'web')] });
  const hold = await holdFor('agent-1', {
    props: WIDE,
    more: [
      ledgerObject([claim], { settledAt: { 'agent-plan': 1 }, shortfalls: { 'default/web': 1 } }),
    ],
    workloads: [{ name: 'web', kind: 'Deployment', on: names(agents(4)), down: [1] }],
  });
  expect(hold.reason).toBe('Deployment default/web would have 2 of 4 ready and needs 3.');
});

test('a single replica goes, and is told', async () => {
  const { notices, state } = await look({ workloads: [{ name: 'db', on: ['agent-1'] }] });
  expect(notices).toMatchObject([
    { isWarning: true, message: expect.stringContaining('has one replica') },
  ]);
  expect(state.ledger.claims[0].alone).toBeUndefined();
});

test('a one-node cluster goes whatever its budgets, and is told', async () => {
  const { notices } = await look({
    nodes: servers(1),
    workloads: [{ name: 'db', on: Array(3).fill('server-1'), pdb: { maxUnavailable: 0 } }],
  });
  expect(notices[0].message).toMatch(
    /StatefulSet default\/db would have 0 of 3.*PodDisruptionBudget default\/db/,
  );
});

/** Workloads that Kubernetes, or their own quorum, would not let go. */
import { agents, names, servers } from '../../cluster/harness/nodes';
import { pdbManifest } from '../../cluster/harness/workloads';
import {
  actionsOf,
  AGENTS_TURN,
  changing,
  holdFor,
  look,
  underWay,
  WIDE,
} from '../../support/agents-turn';
import { Model } from '../../support/model';
import { ago, ledgerObject, podObject, workloadObjects, type Scene } from '../../support/objects';
import { find, NEW } from '../../support/synth';

const THREE = names(agents(3));
const mongo = { name: 'mongo', on: THREE };
const pg = { name: 'pg', kind: 'Cluster', on: THREE };
const ingress = { name: 'ingress', kind: 'DaemonSet', on: ['agent-1', 'agent-2'] };

const training = (pdb: object, kind = 'Job') => [
  podObject('train', 'agent-1', {
    labels: { app: 'train' },
    owner: { kind, name: 'train' },
    spec: { restartPolicy: 'Never' },
  }),
  pdbManifest('train', { app: 'train' }, pdb),
];
const evicted = (name: string) => (objects) =>
  Object.assign(find(objects, 'Pod', name).status, { phase: 'Failed', reason: 'Evicted' });
const withStatus = (kind: string, status: object) => (objects) =>
  (find(objects, kind).status = status);

test.each<[string, Partial<Scene>, RegExp]>([
  [
    'its own member has failed a probe while another is down',
    { workloads: [{ ...mongo, down: [0, 2], pdb: { maxUnavailable: 1 } }] },
    /mongo would have 1 of 3 ready and needs 2/,
  ],
  [
    'the same, with no PDB',
    { workloads: [{ ...mongo, down: [0, 2] }] },
    /StatefulSet default.mongo would have 1 of 3/,
  ],
  [
    "an operator's member has been evicted",
    { workloads: [pg], edit: evicted('pg-2') },
    /Cluster default.pg would have 1 of 3 ready and needs 2/,
  ],
  [
    "a PDB's status shows that an operator wants more members",
    {
      workloads: [{ ...pg, on: THREE.slice(0, 2), pdb: { maxUnavailable: 1 } }],
      edit: withStatus('PodDisruptionBudget', { expectedPods: 3 }),
    },
    /would have 1 of 3 ready and needs 2/,
  ],
  ["a PDB needs a Job's one pod", { more: training({ minAvailable: 1 }) }, /protects train/],
  [
    "a PDB needs an operator's training pod",
    { more: training({ minAvailable: 1 }, 'PyTorchJob') },
    /protects train/,
  ],
  [
    "Kubernetes cannot count a PDB over a Job's pod",
    { more: training({ maxUnavailable: 1 }) },
    /protects train/,
  ],
  ...[{ minAvailable: 1 }, { maxUnavailable: 1 }].map((pdb): [string, Partial<Scene>, RegExp] => [
    `a DaemonSet with ${JSON.stringify(pdb)} has its other pod on a node under way`,
    { props: WIDE, workloads: [{ ...ingress, pdb }], more: [underWay('agent-2')] },
    /default.ingress would have 0 of 2 ready and needs 1/,
  ]),
  [
    'one of the workloads under its PDB has no pod at all',
    {
      workloads: [1, 2, 3].map((n) => ({
        name: `zk${n}`,
        on: n < 3 ? [`agent-${n}`] : [],
        replicas: 1,
      })),
      more: [pdbManifest('all', {}, { minAvailable: 2 })],
    },
    /default.all would have 1 of 3 ready and needs 2/,
  ],
  ['a PDB has neither field', { workloads: [{ ...mongo, pdb: {} }] }, /neither minAvailable nor/],
  [
    'a namespace-wide PDB would allow a second member down',
    {
      workloads: [
        { ...mongo, on: [...THREE, 'agent-4', 'server-1'], down: [2] },
        { name: 'web', kind: 'Deployment', on: Array(7).fill('agent-4') },
      ],
      more: [pdbManifest('all', {}, { maxUnavailable: '25%' })],
    },
    /StatefulSet default.mongo would have 3 of 5 ready and needs 4/,
  ],
  [
    "a namespace-wide PDB would allow a Deployment's last pod down",
    {
      workloads: [
        { name: 'api', kind: 'Deployment', on: ['agent-1', 'agent-2'], down: [1] },
        { name: 'web', kind: 'Deployment', on: Array(7).fill('agent-4') },
      ],
      more: [pdbManifest('all', {}, { maxUnavailable: '25%' })],
    },
    /Deployment default.api would have 0 of 2/,
  ],
  [
    'its own PDB would allow half of the members down',
    { workloads: [{ name: 'zk', on: names(agents(4)), down: [3], pdb: { maxUnavailable: 2 } }] },
    /StatefulSet default.zk would have 2 of 4 ready and needs 3/,
  ],
  [
    "a Deployment's other pod has only just failed a probe",
    { workloads: [{ name: 'web', kind: 'Deployment', on: ['agent-1', 'agent-2'], down: [1] }] },
    /web would have 0 of 2 ready and needs 1/,
  ],
  [
    'a PDB has no Ready pod for a moment',
    { workloads: [{ name: 'db', on: ['agent-1'], down: [0], pdb: { maxUnavailable: 1 } }] },
    /has no Ready pod/,
  ],
])('a node is held when %s', async (_, scene, reason) => {
  expect((await holdFor('agent-1', scene))?.reason).toMatch(reason);
});

test.each<[string, Partial<Scene>]>([
  [
    'members that have all been broken for an hour',
    { workloads: [{ ...mongo, down: [0, 1, 2], downFor: 3600, pdb: { maxUnavailable: 1 } }] },
  ],
  [
    'an evicted member that has been replaced',
    {
      workloads: [{ ...pg, on: [...THREE, 'agent-4'] }],
      edit: (objects) => {
        evicted('pg-2')(objects);
        find(objects, 'Pod', 'pg-3').metadata.creationTimestamp = ago(60);
      },
    },
  ],
  [
    'a training run that has finished',
    {
      more: training({ minAvailable: 1 }),
      edit: (objects) => (find(objects, 'Pod', 'train').status.phase = 'Succeeded'),
    },
  ],
  ['a whole DaemonSet with a PDB', { workloads: [{ ...ingress, pdb: { maxUnavailable: 1 } }] }],
  [
    "a ReplicaSet of no Deployment's that has long been short",
    { workloads: [{ name: 'web-7d9', kind: 'ReplicaSet', on: THREE, down: [2], downFor: 3600 }] },
  ],
])('a node goes beside %s', async (_, scene) => {
  expect(await holdFor('agent-1', scene)).toBeUndefined();
});

describe('over time', () => {
  const held = (model: Model, node: string) => model.outcome.holds.get(node)?.reason;
  const ONLY_FIRST = changing('agent-2', { cordoned: true }, [
    ...servers(1, { version: NEW }),
    ...agents(2),
  ]);

  test("a Deployment's excuse does not come back once it has recovered", async () => {
    const web = { name: 'web', kind: 'Deployment', on: ['agent-2', 'server-1'], down: [1] };
    const model = new Model(ONLY_FIRST, [web], {});
    await model.runFor(10_000);
    expect(JSON.parse(model.ledger).progress.shortfalls).toEqual({ 'default/web': 1 });
    web.down = [];
    await model.tick();
    web.down = [1];
    model.node('agent-2').cordoned = false;
    await model.runFor(20_000);
    expect(held(model, 'agent-2')).toMatch(/web would have 0 of 2 ready and needs 1/);
    expect(model.restarts).toEqual(['agent-1']);
  });

  test("an operator's member that vanishes is down for a moment, also to a new gate, and then has left", async () => {
    const group = { ...pg };
    const model = new Model(AGENTS_TURN.slice(0, 4), [group], { paused: true });
    await model.tick();
    group.on = THREE.slice(0, 2);
    model.timers = new Map();
    model.commit({});
    await model.runFor(8000);
    expect(held(model, 'agent-1')).toMatch(/pg would have 1 of 3 ready and needs 2/);
    await model.finish(40_000);
  });

  test("an operator's evicted member stays down when a sibling is made again", async () => {
    const model = new Model(AGENTS_TURN.slice(0, 4), [], { paused: true });
    const objects = workloadObjects(pg);
    model.more = () => objects;
    await model.tick();
    evicted('pg-2')(objects);
    find(objects, 'Pod', 'pg-1').metadata.creationTimestamp = ago(0);
    model.commit({});
    await model.runFor(30_000);
    expect(model.restarts).toEqual(['agent-3']);
  });

  test('an operator that scales down under a restarting node halts nothing', async () => {
    const group = { ...pg };
    const model = new Model(AGENTS_TURN.slice(0, 4), [group], {});
    model.onRestart = ({ name }) => {
      if (group.on.length === 3) group.on = THREE.filter((node) => node !== name);
    };
    await model.finish(50_000);
    expect(model.restarts).toHaveLength(3);
  });
});

test.each([3, 41])('a StatefulSet of %i is counted node by node', async (members) => {
  const half = (members - 1) / 2;
  const on = [...Array(half + 1).fill('agent-1'), ...Array(half).fill('agent-2')];
  const hold = await holdFor('agent-1', { props: WIDE, workloads: [{ name: 'db', on }] });
  expect(hold.reason).toContain(`has ${half + 1} of its ${members} members on agent-1`);
});

describe('a member that keeps crashing', () => {
  const readyFor = (seconds: number) => (objects) => {
    const { status } = find(objects, 'Pod', 'mongo-2');
    const terminated = { startedAt: ago(seconds + 70), finishedAt: ago(seconds + 10) };
    status.containerStatuses = [{ restartCount: 4, lastState: { terminated } }];
    status.conditions[0].lastTransitionTime = ago(seconds);
  };

  test('is down between its crashes, and no longer once it has stayed Ready', async () => {
    expect(await holdFor('agent-1', { workloads: [mongo], edit: readyFor(20) })).toMatchObject({
      reason: 'StatefulSet default/mongo would have 1 of 3 ready and needs 2.',
      advice: expect.stringContaining('Waiting for mongo-2 on agent-3 to stop crashing.'),
    });
    expect(await holdFor('agent-1', { workloads: [mongo], edit: readyFor(310) })).toBeUndefined();
  });

  test('is a halt at gate.timeout, although it is never down for long', async () => {
    expect(await haltsOverTime({ workloads: [mongo], edit: readyFor(20) })).toEqual([false, true]);
  });
});

/** Whether agent-1's hold needs a person at first, and once the gate has timed it for 31 minutes. */
async function haltsOverTime(scene: Partial<Scene>): Promise<boolean[]> {
  const more = [ledgerObject([], { settledAt: { 'agent-plan': 1 } })];
  const first = await look({ props: WIDE, more, ...scene });
  const timers = new Map([...first.state.timers].map(([key, at]) => [key, at - 31 * 60_000]));
  const later = await look({ props: WIDE, more, ...scene }, undefined, timers);
  return [first, later].map(({ holds }) => holds.get('agent-1').needsPerson ?? false);
}

test('a member that never gets a pod is a halt at gate.timeout', async () => {
  const short = { name: 'mongo', on: THREE.slice(0, 2), replicas: 3 };
  expect(await haltsOverTime({ workloads: [short] })).toEqual([false, true]);
});

test('a member that is Terminating on a dead node which was left out is named, and is a halt', async () => {
  const nodes = changing('agent-3', { downFor: 3600, labels: { 'rke2-upgrade': 'disabled' } });
  const edit = (objects) =>
    (find(objects, 'Pod', 'mongo-2').metadata.deletionTimestamp = ago(3000));
  expect(await holdFor('agent-1', { nodes, workloads: [mongo], edit })).toMatchObject({
    advice: expect.stringMatching(/^mongo-2 is Terminating on agent-3, which is not Ready/),
    needsPerson: true,
  });
});

test("the Plans name the server's budget, not the agents' wait for that server", async () => {
  const workloads = [{ name: 'mongo', on: ['server-1', 'agent-1', 'agent-2'], down: [2] }];
  const outcome = await look({ nodes: [...servers(1), ...agents(2)], workloads });
  const [{ conditions }] = actionsOf(outcome, 'set-conditions');
  expect(conditions[0].message).toMatch(/^\[budget\] StatefulSet default.mongo/);
});

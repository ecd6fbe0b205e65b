import { agents, names, servers } from '../../cluster/harness/nodes';
import { pdbManifest } from '../../cluster/harness/workloads';
import { actionsOf, changing, DRAINED, holdFor, look, underWay } from '../../support/agents-turn';
import { Model } from '../../support/model';
import { ago, baseline, ledgerObject, NOW, podObject, type Scene } from '../../support/objects';
import { find, NEW } from '../../support/synth';

const THREE = names(agents(3));
const single = { name: 'db', on: ['agent-1'], pdb: { minAvailable: 1 } };
const SAFE_TO_EVICT = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' };
const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };

const batchPod = (node: string, annotations = {}) =>
  podObject(`train-${node}`, node, {
    labels: { kind: 'batch' },
    annotations,
    owner: { kind: 'Job', name: 'train' },
    spec: { restartPolicy: 'Never' },
  });

describe('a drain that could never finish holds the node before its cordon', () => {
  test.each<[string, Partial<Scene>, RegExp]>([
    ['one replica', { workloads: [single] }, /default.db allows no eviction of db-0/],
    [
      "an operator's single Postgres",
      { workloads: [{ ...single, kind: 'Cluster' }] },
      /default.db allows no eviction/,
    ],
    [
      'a workload in gate.ignore',
      { workloads: [single], props: { ...DRAINED, gate: { ignore: ['default/*'] } } },
      /default.db allows no eviction/,
    ],
    [
      'two PDBs',
      {
        workloads: [{ name: 'db', on: THREE, pdb: { maxUnavailable: 1 } }],
        more: [pdbManifest('all', {}, { maxUnavailable: 1 })],
      },
      /both cover db-0/,
    ],
    [
      "a PDB that also covers a finished Job's pod",
      {
        workloads: [{ name: 'db', on: THREE, pdb: { maxUnavailable: 1 } }],
        more: [
          podObject('migrate', 'agent-4', {
            labels: { app: 'db' },
            owner: { kind: 'Job', name: 'm' },
          }),
        ],
        edit: (objects) => (find(objects, 'Pod', 'migrate').status.phase = 'Succeeded'),
      },
      /has no scale/,
    ],
    [
      'a PDB over a part of a StatefulSet',
      {
        workloads: [{ name: 'db', on: THREE }],
        more: [pdbManifest('leader', { role: 'leader' }, { maxUnavailable: 1 })],
        edit: (objects) => (find(objects, 'Pod', 'db-0').metadata.labels.role = 'leader'),
      },
      /it needs 2 of 1/,
    ],
    [
      'a broken pod that its PDB guards',
      { workloads: [{ ...single, down: [0], downFor: 3600 }] },
      /guards even the broken db-0/,
    ],
    [
      'a server that asks not to be evicted',
      {
        workloads: [{ name: 'web', kind: 'Deployment', on: THREE }],
        edit: (objects) => (find(objects, 'Pod', 'web-0').metadata.annotations = SAFE_TO_EVICT),
      },
      /safe-to-evict=false, and does not end by itself/,
    ],
  ])('%s', async (_, scene, reason) => {
    expect(await holdFor('agent-1', { props: DRAINED, ...scene })).toMatchObject({
      id: 'drain-blocked',
      needsPerson: true,
      reason: expect.stringMatching(reason),
    });
  });

  test.each<[string, Partial<Scene>]>([
    [
      'a primary whose operator will hand its role on',
      {
        workloads: [{ name: 'pg', kind: 'Cluster', on: THREE }],
        more: [pdbManifest('primary', { role: 'primary' }, { minAvailable: 1 })],
        edit: (objects) => (find(objects, 'Pod', 'pg-0').metadata.labels.role = 'primary'),
      },
    ],
    [
      'a drain that deletes',
      { workloads: [single], props: { agents: { drain: { disableEviction: true } } } },
    ],
    [
      'a drain that is for minors only',
      { workloads: [single], props: { agents: { drain: { when: 'minor' } } } },
    ],
  ])('but not for %s', async (_, scene) => {
    expect(await holdFor('agent-1', { props: DRAINED, ...scene })).toBeUndefined();
  });
});

describe('two pods of one workload on a node', () => {
  const pair = { name: 'web', kind: 'Deployment', on: ['agent-1', 'agent-1'] };
  const draining = (workload, more = {}): Partial<Scene> => ({
    props: DRAINED,
    nodes: changing('agent-1', { cordoned: true }),
    workloads: [workload],
    more: [
      underWay('agent-1', {
        step: 'drain',
        drainFrom: NOW,
        owners: [
          {
            ...baseline(workload.kind, 'web'),
            readyHere: 2,
            ready: workload.on.length,
            desired: workload.on.length,
          },
        ],
      }),
    ],
    ...more,
  });
  const evicted = async (...args: Parameters<typeof look>) =>
    actionsOf(await look(...args), 'drain-pod').map(({ pod }) => pod.name);
  const evictedAtLast = async (scene: Partial<Scene>) => {
    const { timers } = (await look(scene, NOW - 60_000)).state;
    return evicted(scene, NOW, timers);
  };

  test('are evicted one at a time, each when the last one is Ready elsewhere', async () => {
    const moved = { ...pair, on: ['agent-2', 'agent-1'] };
    expect(await evicted(draining(pair))).toEqual(['web-0']);
    expect(await evictedAtLast(draining({ ...moved, down: [0] }))).toEqual([]);
    expect(await evicted(draining(moved))).toEqual(['web-1']);
  });

  test('both go if the first has found no other node for a while', async () => {
    const tied = draining({ ...pair, on: [undefined, 'agent-1'], down: [0] });
    expect(await evicted(tied)).toEqual([]);
    expect(await evictedAtLast(tied)).toEqual(['web-1']);
  });

  test('the second stays if the first keeps crashing on its new node', async () => {
    const edit = (objects) => {
      const { metadata, status } = find(objects, 'Pod', 'web-0');
      metadata.creationTimestamp = ago(40);
      status.containerStatuses = [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }];
    };
    expect(
      await evictedAtLast(draining({ ...pair, on: ['agent-2', 'agent-1'], down: [0] }, { edit })),
    ).toEqual([]);
  });

  test('are deleted one at a time too, where no PDB is asked', async () => {
    const props = { agents: { drain: { disableEviction: true } } };
    expect(await evicted(draining({ ...pair, pdb: { minAvailable: 1 } }, { props }))).toEqual([
      'web-0',
    ]);
  });

  test('both go if neither is Ready', async () => {
    expect(await evicted(draining({ ...pair, down: [0, 1] }))).toEqual(['web-0', 'web-1']);
  });

  test('hold nothing if they are there by a redeployment, and others are elsewhere', async () => {
    const hold = await holdFor('agent-1', {
      workloads: [{ ...pair, on: ['agent-1', 'agent-1', 'agent-2', 'agent-2'] }],
      more: [ledgerObject([], { firstDrainAt: NOW - 7_200_000 })],
    });
    expect(hold).toBeUndefined();
  });

  test('never both, if they are a quorum', async () => {
    const on = [undefined, 'agent-1', 'agent-2'];
    expect(
      await evictedAtLast(draining({ name: 'web', kind: 'StatefulSet', on, down: [0] })),
    ).toEqual([]);
  });

  test.each([
    [undefined, THREE.length, DRAINED],
    ['quorum-on-node', THREE.length, {}],
    ['crowded', 2, {}],
  ])('hold with %s if our drain put one of %i there, under %j', async (id, size, props) => {
    const hold = await holdFor('agent-1', {
      props,
      workloads: [{ name: 'db', on: ['agent-1', 'agent-1', 'agent-2'].slice(0, size) }],
      more: [ledgerObject([], { firstDrainAt: NOW - 120_000 })],
      edit: (objects) => (find(objects, 'Pod', 'db-1').metadata.creationTimestamp = ago(60)),
    });
    expect(hold?.id).toBe(id);
  });
});

test.each([
  ['v1.33.10+rke2r3', ['web-0']],
  ['v1.34.9+rke2r1', []],
])("with drain.when: 'minor', a node at %s has %j evicted", async (version, pods) => {
  const outcome = await look({
    props: { agents: { drain: { when: 'minor' } } },
    nodes: changing('agent-1', { cordoned: true, version }),
    workloads: [{ name: 'web', kind: 'Deployment', on: THREE }],
    more: [underWay('agent-1', { step: 'drain' })],
  });
  expect(actionsOf(outcome, 'drain-pod').map(({ pod }) => pod.name)).toEqual(pods);
});

describe('batch work', () => {
  const GATE = { settle: '1s', timeout: '1m', waitForPods: { matchLabels: { kind: 'batch' } } };
  const cordoned = ({ nodes }: Model) => names(nodes.filter((node) => node.cordoned));

  test.each([SAFE_TO_EVICT, DO_NOT_DISRUPT])(
    'with %j is waited for, if a drain would take it',
    async (annotations) => {
      const more = [batchPod('agent-1', annotations)];
      expect((await holdFor('agent-1', { props: DRAINED, more })).id).toBe('wait-for-pods');
      expect(await holdFor('agent-1', { more })).toBeUndefined();
    },
  );

  test('that comes just before the cordon is not evicted', async () => {
    const outcome = await look({
      props: DRAINED,
      nodes: changing('agent-1', { cordoned: true }),
      more: [batchPod('agent-1', DO_NOT_DISRUPT), underWay('agent-1', { step: 'drain' })],
    });
    expect(actionsOf(outcome, 'drain-pod')).toEqual([]);
    expect(outcome.state.ledger.claims[0].step).toBe('drain');
  });

  test('closes as many nodes to new work as may go at once, while the others go on', async () => {
    let busy = ['agent-1', 'agent-2'];
    const model = new Model([...servers(1), ...agents(4)], [], { gate: GATE });
    model.more = () => busy.map((node) => batchPod(node));
    await model.tick();
    expect(cordoned(model)).toEqual(['server-1']);
    await model.runFor(120_000);
    expect([model.restarts, cordoned(model)]).toEqual([
      ['server-1', 'agent-3', 'agent-4'],
      ['agent-1'],
    ]);
    expect(model.outcome.holds.get('agent-1').needsPerson).toBeFalsy();

    model.commit({ gate: GATE, paused: true });
    await model.tick();
    expect(cordoned(model)).toEqual([]);

    model.commit({ gate: GATE, agents: { cordon: false } });
    await model.tick();
    busy = [];
    await model.finish();
    expect(model.restarts.slice(3)).toEqual(['agent-1', 'agent-2']);
    expect(model.nodes.flatMap(({ annotations }) => Object.keys(annotations))).toEqual([]);
    expect(cordoned(model)).toEqual([]);
  });

  test('keeps a drain from closing the only other node', async () => {
    const model = new Model([...servers(1, { version: NEW }), ...agents(2)], [], {
      gate: GATE,
      agents: { drain: true },
    });
    model.node('agent-1').cordoned = true;
    model.node('agent-1').annotations['rke2-upgrade/waiting'] = NEW;
    model.more = () => [batchPod('agent-1')];
    await model.runFor(5000);
    expect(cordoned(model)).toEqual(['agent-1']);
    model.more = () => [];
    await model.finish();
    expect(model.restarts).toEqual(['agent-1', 'agent-2']);
  });

  test("leaves an admin's cordon alone", async () => {
    const nodes = [...servers(1, { version: NEW }), ...agents(1, { cordoned: true } as object)];
    const model = new Model(nodes, [], { gate: GATE });
    model.more = () => [batchPod('agent-1')];
    await model.runFor(3000);
    model.commit({ gate: GATE, paused: true });
    await model.tick();
    expect(cordoned(model)).toEqual(['agent-1']);
  });
});

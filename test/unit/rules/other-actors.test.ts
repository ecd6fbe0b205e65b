/** Nodes that someone else is taking away, or that only look healthy. */
import { agents, names, servers } from '../../cluster/harness/nodes';
import { actionsOf, changing, holdFor, look, underWay, WIDE } from '../../support/agents-turn';
import { ago, jobObjects, NOW, type Scene } from '../../support/objects';
import { find } from '../../support/synth';

const LOCK = 'weave.works/kured-node-lock';
const SERVERS = servers(3);
const mongo = { name: 'mongo', on: names(agents(3)) };

const kured = (lock?: object, { name = 'kured', args = [] } = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  metadata: {
    name,
    namespace: 'kube-system',
    annotations: lock && { [LOCK]: JSON.stringify(lock) },
  },
  spec: { template: { spec: { containers: [{ image: 'kubereboot/kured:1.23.0', args }] } } },
});
const heldBy = (nodeID: string, secondsAgo = 10, TTL = 0) => ({
  nodeID,
  created: ago(secondsAgo),
  TTL,
});
const OURS = heldBy('rke2-upgrade/gate', 10, 3600e9);

const condition =
  (node: string, type: string, status: string, secondsAgo = 5) =>
  (objects) =>
    find(objects, 'Node', node).status.conditions.push({
      type,
      status,
      lastTransitionTime: ago(secondsAgo),
    });
const staleLease = (node: string) => (objects) =>
  (find(objects, 'Lease', node).spec.renewTime = ago(30));
const patchJob = (node: string, namespace = 'system-upgrade') =>
  jobObjects('os-patch', node).map((one) => ({ ...one, metadata: { ...one.metadata, namespace } }));
const joining = (annotations: object) => ({
  nodes: [...SERVERS, { name: 'new', role: 'agent' as const, annotations: annotations as any }],
  edit: (objects) => (find(objects, 'Node', 'new').metadata.creationTimestamp = ago(3)),
});

test.each<[string, Partial<Scene>, RegExp]>([
  [
    'a cordon on another',
    { nodes: changing('server-2', { cordoned: true }, SERVERS) },
    /server-2 has been cordoned/,
  ],
  ["kured's lock", { more: [kured(heldBy('server-2'))] }, /server-2 holds kured's lock/],
  ["another Plan's Job", { more: patchJob('server-2') }, /Job of the Plan system-upgrade.os-patch/],
  [
    "a Job of another controller's",
    { more: patchJob('server-2', 'cattle-system') },
    /cattle-system.os-patch/,
  ],
  [
    'an etcd member that does not vote',
    { edit: condition('server-2', 'EtcdIsVoter', 'False') },
    /server-2 does not vote/,
  ],
  [
    'DiskPressure on another',
    { edit: condition('server-2', 'DiskPressure', 'True') },
    /server-2 has DiskPressure/,
  ],
  [
    'a server with no role label yet',
    joining({ 'rke2.io/node-args': '["server"]' }),
    /new is joining/,
  ],
  [
    'a new node that has not said what it is',
    joining({ 'rke2.io/node-args': '' }),
    /new is joining/,
  ],
])('a server is held for %s', async (_, scene, reason) => {
  expect((await holdFor('server-1', { nodes: SERVERS, ...scene }))?.reason).toMatch(reason);
});

test.each([
  [5, false],
  [86_400, true],
])('an etcd member that has not voted for %i s needs a person: %s', async (seconds, needed) => {
  const edit = condition('server-2', 'EtcdIsVoter', 'False', seconds);
  expect((await holdFor('server-1', { nodes: SERVERS, edit })).needsPerson).toBe(needed);
});

test.each<[string, Partial<Scene>]>([
  ['a new agent', joining({})],
  ['a lock that has expired', { more: [kured(heldBy('server-2', 100, 60e9))] }],
  ['a lock by which a person has stopped kured', { more: [kured({ nodeID: 'manual' })] }],
  [
    'its own etcd member, which does not vote',
    { edit: condition('server-1', 'EtcdIsVoter', 'False') },
  ],
  [
    "another Plan's finished Job",
    {
      more: patchJob('server-2'),
      edit: (objects) =>
        (find(objects, 'Job').status = { conditions: [{ type: 'Complete', status: 'True' }] }),
    },
  ],
])('a server goes beside %s', async (_, scene) => {
  expect(await holdFor('server-1', { nodes: SERVERS, ...scene })).toBeUndefined();
});

test.each<[string, Partial<Scene>]>([
  ['has DiskPressure', { edit: condition('agent-2', 'DiskPressure', 'True') }],
  ['has stopped renewing its Lease', { edit: staleLease('agent-2') }],
  ['has a Job of the Plan', { more: patchJob('agent-2') }],
])('a Ready member counts as down on a node that %s', async (why, scene) => {
  const hold = await holdFor('agent-1', { props: WIDE, workloads: [mongo], ...scene });
  expect(hold.advice).toContain(`Waiting for mongo-1 on agent-2 (which ${why}`);
});

test.each<[string, string, Partial<Scene>]>([
  ['pressure', 'its own DiskPressure', { edit: condition('agent-1', 'DiskPressure', 'True') }],
  ['other-actor', "another Plan's Job on itself", { props: WIDE, more: patchJob('agent-1') }],
  ['other-actor', "another Plan's Job that fills the concurrency", { more: patchJob('agent-2') }],
  [
    'other-actor',
    'a slot in a lock for several',
    { more: [kured({ maxOwners: 2, locks: [heldBy('agent-2')] })] },
  ],
  [
    'other-actor',
    'a kured that the gate may not lock',
    { more: [kured(undefined, { name: 'ops-kured' })] },
  ],
])('an agent is held with %s for %s', async (id, _, scene) => {
  expect((await holdFor('agent-1', scene))?.id).toBe(id);
});

test.each([
  [2, true],
  [3, false],
])('with %i servers, the admission warns of a lost quorum: %s', async (count, isWarning) => {
  const [notice] = (await look({ nodes: servers(count) })).notices;
  expect([notice.isWarning, /loses its quorum/.test(notice.message)]).toEqual([
    isWarning,
    isWarning,
  ]);
});

test("a server's cordon that has lasted needs a person", async () => {
  const taints = [
    { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule', timeAdded: ago(3600) },
  ];
  const nodes = changing('server-2', { cordoned: true, taints }, SERVERS);
  expect(await holdFor('server-1', { nodes })).toMatchObject({
    id: 'other-actor',
    needsPerson: true,
  });
});

describe("kured's lock", () => {
  const claimed = underWay('agent-1', { step: 'cordon', cordon: false });
  const written = async (scene: Partial<Scene>) =>
    actionsOf(await look(scene), 'set-kured-lock').map(({ value }) => JSON.parse(value));
  const FRESH = { ...OURS, created: new Date(NOW).toISOString() };

  test('is taken before the cordon', async () => {
    const cordons = async (lock?: object) =>
      actionsOf(await look({ more: [claimed, kured(lock)] }), 'change-node').some(
        ({ cordoned }) => cordoned,
      );
    expect(await written({ more: [claimed, kured()] })).toEqual([FRESH]);
    expect([await cordons(), await cordons(OURS)]).toEqual([false, true]);
  });

  test('sends the node back to wait if kured got there first', async () => {
    const { notices } = await look({ more: [claimed, kured(heldBy('agent-2'))] });
    expect(notices[0]).toMatchObject({ reason: 'Withdrawn' });
    expect(await written({ more: [claimed, kured(heldBy('agent-2'))] })).toEqual([]);
  });

  test.each([
    [60, []],
    [3600, [null]],
  ])(
    'is given up for a node that was left out and has been dead for %i s: %j',
    async (downFor, locks) => {
      const nodes = changing('agent-1', { downFor, labels: { 'rke2-upgrade': 'disabled' } });
      const more = [underWay('agent-1', { step: 'upgrade' }), kured(OURS)];
      expect(await written({ nodes, more, props: { paused: true } })).toEqual(locks);
    },
  );

  test('has every slot filled where kured has several', async () => {
    expect(
      await written({ more: [claimed, kured(undefined, { args: ['--concurrency=2'] })] }),
    ).toEqual([{ maxOwners: 2, locks: [FRESH, FRESH] }]);
  });

  test('is renewed, and released when no node is under way', async () => {
    expect(await written({ more: [claimed, kured(OURS)] })).toEqual([]);
    expect(await written({ more: [claimed, kured({ ...OURS, created: ago(2000) })] })).toEqual([
      FRESH,
    ]);
    expect(await written({ props: { paused: true }, more: [kured(OURS)] })).toEqual([null]);
  });
});

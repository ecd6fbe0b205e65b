import { agents, names, servers } from '../../cluster/harness/nodes';
import { pdbManifest } from '../../cluster/harness/workloads';
import { changing, DRAINED, holdFor, look, underWay, WIDE } from '../../support/agents-turn';
import { Model } from '../../support/model';
import { ago, NOW, podObject, type Scene } from '../../support/objects';
import { cephObject, volumeObjects, type VolumeSpec } from '../../support/storage';
import { find, NEW } from '../../support/synth';

const FOUR = names(agents(4));
const managers = FOUR.flatMap((node) => [
  podObject(`im-${node}`, node, {
    labels: { node },
    owner: { kind: 'InstanceManager', name: `im-${node}` },
    spec: { restartPolicy: 'Never' },
  }),
  pdbManifest(`im-${node}`, { node }, { minAvailable: 1 }),
]);
const withVolume = (volume: Partial<VolumeSpec>, ...more: object[]): Partial<Scene> => ({
  props: WIDE,
  more: [
    ...managers,
    ...volumeObjects({ name: 'data', on: ['agent-2', 'agent-3'], ...volume }),
    ...more,
  ],
});
const SHARED = { on: ['agent-1', 'agent-2'] };
const secondManagerMade = (secondsAgo: number) => (objects) => {
  const replica = find(objects, 'Replica', 'data-r-agent-2');
  replica.metadata.managedFields = [{ time: ago(60) }];
  replica.status.instanceManagerName = 'im-agent-2';
  find(objects, 'Pod', 'im-agent-2').metadata.creationTimestamp = ago(secondsAgo);
};

describe('Longhorn', () => {
  test.each<[string, Partial<Scene>, RegExp]>([
    ['a degraded volume', withVolume({ ...SHARED, failedOn: ['agent-2'] }), /data is degraded/],
    ['a degraded volume elsewhere', withVolume({ failedOn: ['agent-2'] }), /data is degraded/],
    ['an attached volume of unknown health', withVolume({ robustness: 'unknown' }), /is unknown/],
    [
      'a volume that it shares with a node under way',
      withVolume(SHARED, underWay('agent-2')),
      /shares the Longhorn volume default.data with agent-2/,
    ],
    [
      'one that a drain has detached for a moment',
      {
        ...withVolume({ ...SHARED, state: 'detached' }, underWay('agent-2')),
        edit: (objects) =>
          (find(objects, 'Volume').status.kubernetesStatus = {
            workloadsStatus: [{ podStatus: 'Pending' }],
          }),
      },
      /shares the Longhorn volume/,
    ],
    [
      'a health that was read before a replica died with its instance manager',
      { ...withVolume(SHARED), edit: secondManagerMade(30) },
      /says that it is healthy, but its replica on agent-2 is not serving/,
    ],
    [
      'a replica on a node whose Lease is stale',
      {
        ...withVolume(SHARED),
        edit: (objects) => (find(objects, 'Lease', 'agent-2').spec.renewTime = ago(35)),
      },
      /its replica on agent-2 is not serving/,
    ],
    [
      "a drain of a volume's last replica",
      { ...withVolume({ on: ['agent-1'], state: 'detached' }), props: DRAINED },
      /could never finish: it has the last replica/,
    ],
  ])('holds a node for %s', async (_, scene, reason) => {
    expect((await holdFor('agent-1', scene))?.reason).toMatch(reason);
  });

  test.each<[string, Partial<Scene>]>([
    [
      'a node under way that shares nothing',
      withVolume({ failedOn: ['agent-2'] }, underWay('agent-2')),
    ],
    [
      'a reading that is newer than the instance manager',
      { ...withVolume(SHARED), edit: secondManagerMade(90) },
    ],
    [
      'a detached volume',
      withVolume({ ...SHARED, state: 'detached', robustness: 'faulted' }, underWay('agent-2')),
    ],
    ['a drain that Longhorn will make way for', { ...withVolume(SHARED), props: DRAINED }],
    [
      'a volume in gate.ignore',
      { ...withVolume({ failedOn: ['agent-2'] }), props: { gate: { ignore: ['default/data'] } } },
    ],
  ])('lets a node go beside %s', async (_, scene) => {
    expect(await holdFor('agent-1', scene)).toBeUndefined();
  });

  test.each([
    [60, false],
    [3600, true],
  ])(
    'a volume that has been degraded for %i s needs a person: %s',
    async (seconds, needsPerson) => {
      const scene = withVolume({ failedOn: ['agent-2'], degradedAt: ago(seconds) });
      expect((await holdFor('agent-1', scene)).needsPerson).toBe(needsPerson);
    },
  );

  test('no volume has two replicas away, two nodes go together, and the end waits for the last rebuild', async () => {
    const REBUILD_MS = 6000;
    const placed = [FOUR.slice(0, 2), FOUR.slice(2)];
    const model = new Model([...servers(1, { version: NEW }), ...agents(4)], [], WIDE);
    const failedOn = (on: string[]) =>
      on.filter((name) => model.now < model.node(name).backAt + REBUILD_MS);
    model.more = () => [
      ...managers,
      ...placed.flatMap((on, index) =>
        volumeObjects({ name: `v${index}`, on, failedOn: failedOn(on) }),
      ),
    ];
    let mostAway = 0;
    model.onRestart = () => {
      expect(placed.filter((on) => failedOn(on).length > 1)).toEqual([]);
      mostAway = Math.max(mostAway, model.nodes.filter(model.isAway).length);
    };
    await model.finish();
    expect([mostAway, failedOn(FOUR)]).toEqual([2, []]);
  });
});

describe('Rook', () => {
  const osds = ['agent-1', 'agent-2'].map((node) =>
    podObject(`osd-${node}`, node, { labels: { app: 'rook-ceph-osd' } }),
  );
  const withCeph = (ceph: object, ...more: object[]): Partial<Scene> => ({
    props: WIDE,
    more: [...osds, cephObject({ health: 'HEALTH_OK', lastChecked: ago(30), ...ceph }), ...more],
  });

  test.each<[string, Partial<Scene>, string | undefined, string | undefined]>([
    ['HEALTH_OK', withCeph({}), undefined, undefined],
    ['HEALTH_WARN', withCeph({ health: 'HEALTH_WARN' }), 'storage', 'storage'],
    [
      'an OSD under way',
      withCeph({ health: 'HEALTH_WARN' }, underWay('agent-2')),
      'storage',
      undefined,
    ],
    ['a reading from hours ago', withCeph({ lastChecked: ago(7200) }), 'storage', undefined],
  ])(
    "with %s, an OSD's node and another node are held for what is expected",
    async (_, scene, ofOsd, ofOther) => {
      expect((await holdFor('agent-1', scene))?.id).toBe(ofOsd);
      expect((await holdFor('agent-3', scene))?.id).toBe(ofOther);
    },
  );

  test('a node that is only cordoned gets no Job once Ceph is unhealthy', async () => {
    const { state } = await look({
      ...withCeph({ health: 'HEALTH_ERR' }, underWay('agent-1', { step: 'drain' })),
      nodes: changing('agent-1', { cordoned: true }),
    });
    expect(state.ledger.claims[0].step).toBe('drain');
  });

  test('a HEALTH_OK from before the last restart is not believed', async () => {
    let checkedAt = NOW - 1000;
    const model = new Model([...servers(1, { version: NEW }), ...agents(2)], [], WIDE);
    model.more = () => [
      ...osds,
      cephObject({ health: 'HEALTH_OK', lastChecked: new Date(checkedAt).toISOString() }),
    ];
    await model.runFor(20_000);
    expect(model.restarts).toEqual(['agent-1']);
    checkedAt = model.now;
    await model.runFor(20_000);
    expect([model.restarts.length, model.outcome.unverified.id]).toEqual([2, 'storage']);
    checkedAt = model.now;
    await model.finish(2000);
  });
});

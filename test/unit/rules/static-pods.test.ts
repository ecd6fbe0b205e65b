import { describeRemedy } from '../../../lib/rules/hold';
import { staticPodsToAwait } from '../../../lib/rules/nodes/static-pods';
import { whyUnsettled } from '../../../lib/rules/nodes/settling';
import { hasSnapshot, takesSnapshot } from '../../../lib/rules/rollout/etcd-snapshot';
import { agents, controlPlaneOnly, etcdOnly, servers } from '../../cluster/harness/nodes';
import {
  ago,
  claimOf,
  ledgerObject,
  NOW,
  podObject,
  sceneObjects,
  type Scene,
} from '../../support/objects';
import { holdOn, lookAt, rolloutOf } from '../../support/sources';
import { find, NEW, OLD } from '../../support/synth';

const FIX = 'v1.34.10+rke2r2';
const EVERY_COMPONENT = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kube-proxy',
];
const podsOf = (node: string, components = EVERY_COMPONENT) =>
  components.map((component) => `kube-system/${component}-${node}`);

type Edit = (objects: any[]) => unknown;
const all =
  (...edits: Edit[]): Edit =>
  (objects) =>
    edits.forEach((edit) => edit(objects));
const absent =
  (pod: string): Edit =>
  (objects) =>
    objects.splice(objects.indexOf(find(objects, 'Pod', pod)), 1);
const unready =
  (pod: string): Edit =>
  (objects) =>
    (find(objects, 'Pod', pod).status.conditions[0].status = 'False');
const crashing =
  (pod: string, ready = false): Edit =>
  (objects) => {
    const lastState = { terminated: { startedAt: ago(70), finishedAt: ago(60) } };
    find(objects, 'Pod', pod).status.containerStatuses = [{ restartCount: 3, lastState }];
    if (!ready) unready(pod)(objects);
  };
const old =
  (pod: string): Edit =>
  (objects) => {
    const [container] = find(objects, 'Pod', pod).spec.containers;
    container.image = container.image.replace('v1.34.10', 'v1.34.9');
  };
const annotated =
  (node: string, key: string, value: object): Edit =>
  (objects) =>
    (find(objects, 'Node', node).metadata.annotations[`rke2.io/${key}`] = JSON.stringify(value));
const startedWith = (node: string, ...args: string[]) =>
  annotated(node, 'node-args', ['server', ...args]);

function kubeVip(ready: boolean) {
  const pod = podObject('kube-vip-server-1', 'server-1', {
    owner: { kind: 'Node', name: 'server-1' },
    ready,
  });
  pod.metadata.namespace = 'kube-system';
  return pod;
}

async function unsettled(node: string, staticPods: string[], scene: Partial<Scene>) {
  const claim = claimOf(node, `${node.split('-')[0]}-plan`, { staticPods });
  const nodes = [...servers(1, { version: NEW }), ...agents(1, { version: NEW })];
  const more = [...(scene.more ?? []), ledgerObject([claim])];
  const rollout = await rolloutOf(sceneObjects({ nodes, ...scene, more }));
  return whyUnsettled(rollout, rollout.claims.get(node));
}

const remedyFor = async (node: string, scene: Scene) => describeRemedy(await holdOn(node, scene));

describe.each([
  ['server-1', 'kube-scheduler'],
  ['server-1', 'kube-controller-manager'],
  ['server-1', 'kube-proxy'],
  ['agent-1', 'kube-proxy'],
])('%s has not settled while its %s', (node, component) => {
  test.each([
    ['is the old one', old, `still runs the ${component} of v1.34.9-rke2r1`],
    ['is not Ready', unready, `has no Ready ${component} pod`],
    ['is being replaced', absent, `has no Ready ${component} pod`],
  ])('%s', async (_, edit, trouble) => {
    const scene = { edit: edit(`${component}-${node}`) };
    expect(await unsettled(node, podsOf(node, [component]), scene)).toBe(trouble);
  });
});

test.each<[string, string | undefined, string, Edit]>([
  [
    'is turned off by this restart',
    undefined,
    'server-1',
    all(absent('kube-scheduler-server-1'), startedWith('server-1', '--disable-scheduler', 'true')),
  ],
  [
    'is expressly left on',
    'has no Ready kube-scheduler pod',
    'server-1',
    all(absent('kube-scheduler-server-1'), startedWith('server-1', '--disable-scheduler', 'false')),
  ],
  [
    'is turned off by the servers',
    undefined,
    'agent-1',
    all(absent('kube-proxy-agent-1'), startedWith('server-1', '--disable-kube-proxy')),
  ],
  [
    'has its image pinned',
    undefined,
    'server-1',
    all(old('kube-scheduler-server-1'), startedWith('server-1', '--kube-scheduler-image', 'x')),
  ],
  [
    'has its image pinned by a variable',
    undefined,
    'agent-1',
    all(
      old('kube-proxy-agent-1'),
      annotated('agent-1', 'node-env', { RKE2_KUBE_PROXY_IMAGE: 'x' }),
    ),
  ],
])('a component that %s leaves this to wait for: %s', async (_, trouble, node, edit) => {
  const had = podsOf(node, node === 'agent-1' ? ['kube-proxy'] : EVERY_COMPONENT);
  expect(await unsettled(node, had, { edit })).toBe(trouble);
});

test('a claim of 0.1.0, which lists no static pods, still waits for those that show', async () => {
  expect(await unsettled('server-1', undefined, { edit: old('kube-scheduler-server-1') })).toMatch(
    /^still runs/,
  );
});

test("gate.ignore reaches an admin's own static pod, and RKE2's only by name", async () => {
  const had = [...podsOf('server-1'), 'kube-system/kube-vip-server-1'];
  const props = { gate: { ignore: ['kube-system/*'] } };
  expect(await unsettled('server-1', had, {})).toBe(
    'is waiting for the static pod kube-system/kube-vip-server-1',
  );
  expect(await unsettled('server-1', had, { more: [kubeVip(true)] })).toBeUndefined();
  expect(await unsettled('server-1', had, { props })).toBeUndefined();
  expect(await unsettled('server-1', had, { props, edit: unready('kube-proxy-server-1') })).toBe(
    'has no Ready kube-proxy pod',
  );
});

test.each([
  ['kube-proxy', undefined],
  ['etcd', 'has no Ready etcd pod'],
])('with its %s pod named in gate.ignore, a server %s', async (component, trouble) => {
  const props = { gate: { ignore: podsOf('server-1', [component]) } };
  expect(await unsettled('server-1', [], { props, edit: unready(`${component}-server-1`) })).toBe(
    trouble,
  );
});

test('an agent that is left out with a broken kube-proxy gives up its claim', async () => {
  const nodes = [
    ...servers(1),
    ...agents(1, { version: NEW, labels: { 'rke2-upgrade': 'disabled' } }),
  ];
  expect(
    await unsettled('agent-1', [], { nodes, edit: unready('kube-proxy-agent-1') }),
  ).toBeUndefined();
});

test.each([
  [true, ['kube-system/kube-vip-server-1']],
  [false, []],
])(
  "a claim lists all of RKE2's static pods, and an admin's if it is Ready (%s)",
  async (ready, own) => {
    const scene = {
      nodes: servers(1),
      more: [kubeVip(ready)],
      edit: unready('kube-proxy-server-1'),
    };
    const rollout = await rolloutOf(sceneObjects(scene));
    expect(staticPodsToAwait(rollout, rollout.view.node('server-1'))).toEqual([
      ...podsOf('server-1'),
      ...own,
    ]);
  },
);

test.each([
  ['kube-scheduler', ['server-2'], 'server-unhealthy'],
  ['kube-proxy', ['server-1', 'server-2'], undefined],
  ['etcd', ['server-1', 'server-2'], 'server-unhealthy'],
])('with %s broken on %j, server-1 is held for: %s', async (component, brokenOn, id) => {
  const edit = all(...brokenOn.map((node) => unready(`${component}-${node}`)));
  expect((await holdOn('server-1', { nodes: servers(3), edit }))?.id).toBe(id);
});

test.each([
  ['kube-apiserver', 20, 'the server server-2 has had its kube-apiserver crash-looping.'],
  ['kube-apiserver', 310, undefined],
  ['kube-scheduler', 20, undefined],
])(
  "with server-2's %s Ready for %i s after its crashes, server-1 is held for: %s",
  async (component, seconds, reason) => {
    const pod = `${component}-server-2`;
    const edit = all(
      crashing(pod, true),
      (objects) =>
        (find(objects, 'Pod', pod).status.conditions[0].lastTransitionTime = ago(seconds)),
    );
    expect((await holdOn('server-1', { nodes: servers(3), edit }))?.reason).toBe(reason);
  },
);

describe('a scheduler that breaks after the last server has settled', () => {
  const settled = { settledAt: { 'server-plan': NOW - 60_000 } };
  const scene = (progress: object, more: Partial<Scene> = {}) => ({
    nodes: [...servers(1, { version: NEW }), ...agents(1)],
    more: [ledgerObject([], progress)],
    edit: crashing('kube-scheduler-server-1'),
    ...more,
  });

  test('holds the agents', async () => {
    expect(await holdOn('agent-1', scene(settled))).toMatchObject({
      id: 'server-unhealthy',
      reason: 'the server server-1 has no Ready kube-scheduler pod.',
      advice: expect.stringContaining('a version that mends it'),
    });
  });

  test.each<[string, Scene]>([
    ['it is well again', scene(settled, { edit: undefined })],
    ['a person has accepted that server', scene({ ...settled, doubted: ['server-plan'] })],
    ['this rollout has restarted no server', scene({})],
    [
      'gate.ignore names it',
      scene(settled, { props: { gate: { ignore: podsOf('server-1', ['kube-scheduler']) } } }),
    ],
  ])('holds no agent if %s', async (_, scene) => {
    expect(await holdOn('agent-1', scene)).toBeUndefined();
  });
});

describe('the remedy for another server', () => {
  const withFirst = (state: object) => [{ ...servers(1)[0], ...state }, ...servers(3).slice(1)];
  const claimed = (more = {}) => [ledgerObject([claimOf('server-1', 'server-plan', more)])];
  const replacing = { nodes: withFirst({ version: NEW }), edit: absent('kube-apiserver-server-1') };

  test.each<[string, Scene, RegExp]>([
    ['is replacing a mirror pod', { ...replacing, more: claimed() }, /^Waiting for it to settle/],
    [
      'has been broken past the timeout',
      { ...replacing, more: claimed({ at: NOW - 2_000_000 }) },
      /put a version that mends it/,
    ],
    ['may be rebooting', { nodes: withFirst({ downFor: 600 }) }, /journalctl -u rke2-server$/],
  ])('that %s deletes nothing', async (_, scene, remedy) => {
    expect(await remedyFor('server-2', scene)).toMatch(remedy);
    expect(await remedyFor('server-2', scene)).not.toContain('delete');
  });

  test('that has long been gone is to delete its Node', async () => {
    expect(await remedyFor('server-2', { nodes: withFirst({ downFor: 1000 }) })).toMatch(
      /kubectl delete node server-1$/,
    );
  });
});

describe('a broken server', () => {
  const admitted = async (scene: Scene) =>
    (await lookAt(sceneObjects(scene))).notices.map(({ message }) => message.split(' ')[1]);
  const edit = crashing('kube-scheduler-control-2');
  const split = [...etcdOnly(2), ...controlPlaneOnly(2)];

  test('goes before the healthy ones', async () => {
    expect(
      await admitted({ nodes: servers(3), edit: crashing('kube-scheduler-server-3') }),
    ).toEqual(['server-3']);
  });

  test.each<[string, string[], Partial<Scene>]>([
    [
      'a release has broken it',
      ['control-2'],
      {
        more: [
          ledgerObject([
            claimOf('control-2', 'server-plan', {
              version: 'v1.34.9-rke2r1',
              step: 'settle',
              hadJob: true,
            }),
          ]),
        ],
      },
    ],
    ['no snapshot is wanted', ['control-2'], { props: { etcdSnapshot: false } }],
    ['the snapshot is still owed', [], {}],
  ])('where %s, passes the etcd stage: %j', async (_, nodes, scene) => {
    expect(await admitted({ nodes: split, edit, ...scene })).toEqual(nodes);
  });
});

describe('the snapshot', () => {
  const afterRelease = (claim: object, edit?: Edit) => ({
    nodes: servers(1, { version: NEW }),
    props: { version: FIX },
    more: [
      ledgerObject([
        claimOf('server-1', 'server-plan', { step: 'settle', hadJob: true, ...claim }),
      ]),
    ],
    edit,
  });
  const tookOne = { snapshotOf: 'v1.34.9-rke2r1' };
  const broken = unready('kube-scheduler-server-1');

  test.each<[string, string | undefined, boolean, Scene]>([
    ['by default', OLD, false, { nodes: servers(1) }],
    [
      'if it is turned off',
      undefined,
      false,
      { nodes: servers(1), props: { etcdSnapshot: false } },
    ],
    [
      'with another datastore',
      undefined,
      false,
      { nodes: [{ name: 'server-1', role: 'control-plane' }] },
    ],
    [
      'by a member whose etcd keeps crashing',
      undefined,
      false,
      { nodes: servers(3), edit: crashing('etcd-server-1') },
    ],
    [
      'by a member whose etcd is unready for a moment',
      OLD,
      false,
      { nodes: servers(3), edit: unready('etcd-server-1') },
    ],
    [
      'by the only member, however it is',
      OLD,
      false,
      { nodes: servers(1), edit: crashing('etcd-server-1') },
    ],
    [
      'between two crashes of a broken release',
      undefined,
      true,
      afterRelease(tookOne, crashing('kube-proxy-server-1', true)),
    ],
    ['on the way out of a broken release', undefined, true, afterRelease(tookOne, broken)],
    ['on the way out of a broken release that took none', NEW, false, afterRelease({}, broken)],
    [
      'on the way out of a healthy release',
      NEW,
      false,
      { ...afterRelease({}), more: [ledgerObject([], { snapshotTaken: true })] },
    ],
  ])('%s is of %s, and exists already: %s', async (_, of, exists, scene) => {
    const rollout = await rolloutOf(sceneObjects(scene));
    const node = rollout.view.node('server-1');
    const takenOf = takesSnapshot(rollout, node, rollout.target) ? node.kubeletVersion : undefined;
    expect([takenOf, hasSnapshot(rollout, node, rollout.target)]).toEqual([of, exists]);
  });
});

test.each([
  [60, false],
  [3600, true],
])("another server's etcd, down for %i s, needs a person: %s", async (seconds, needsPerson) => {
  const edit = (objects) =>
    Object.assign(find(objects, 'Pod', 'etcd-server-2').status.conditions[0], {
      status: 'False',
      lastTransitionTime: ago(seconds),
    });
  expect(await holdOn('server-1', { nodes: servers(3), edit })).toMatchObject({
    id: 'server-unhealthy',
    needsPerson,
  });
});

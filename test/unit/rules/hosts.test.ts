/** What the gate does with a host's findings. test/cluster/direct/hosts.test.ts runs the checks themselves. */
import { agents, servers } from '../../cluster/harness/nodes';
import { actionsOf, changing, holdFor, look } from '../../support/agents-turn';
import {
  findings,
  imageCheckObject,
  ledgerObject,
  NOW,
  reporting,
  TAG,
} from '../../support/objects';
import { find } from '../../support/synth';

const NODES = [...servers(1), ...agents(2)];
const found = (names: string, secondsAgo = 5) =>
  changing('agent-2', { annotations: findings(names, NOW - secondsAgo * 1000) }, NODES);

test('a finding on any node holds the first server, naming the node and the fix, and later only its own', async () => {
  const nodes = found('disk-space');
  expect(await holdFor('server-1', { nodes })).toMatchObject({
    id: 'host',
    needsPerson: true,
    reason: expect.stringMatching(/^agent-2 has too little disk/),
    advice: expect.stringMatching(/^Free some space.*'disk-space' to gate.waiveHostChecks/),
  });
  const more = [ledgerObject([], {})];
  expect(await holdFor('server-1', { nodes, more })).toBeUndefined();
  expect((await holdFor('agent-2', { nodes, more })).id).toBe('host');
});

test('a waiver lifts the finding of its name, and no other', async () => {
  const props = { gate: { waiveHostChecks: ['disk-space'] } };
  expect(await holdFor('server-1', { props, nodes: found('disk-space') })).toBeUndefined();
  expect((await holdFor('server-1', { props, nodes: found('disk-space,cgroup-v1') })).id).toBe(
    'host',
  );
});

test('a node that is too full for another check keeps its finding', async () => {
  const more = [imageCheckObject('agent-2', { phase: 'Failed', reason: 'OutOfpods' })];
  const [{ annotations }] = actionsOf(
    await look({ nodes: found('runtime-image', 90), more }),
    'change-node',
  );
  expect(annotations['rke2-upgrade/findings']).toContain(`runtime-image@${NOW}`);
});

test('an RPM install rolls, with a warning that gives the version lock', async () => {
  const annotations = findings('rpm-install');
  expect((await look({ nodes: servers(1, { annotations } as object) })).notices).toMatchObject([
    {
      reason: 'Admitted',
      isWarning: true,
      message: expect.stringContaining('dnf versionlock add'),
    },
  ]);
});

test.each([
  [5, []],
  [90, ['agent-2']],
])('a host that failed %i s ago is among those checked again: %j', async (secondsAgo, checked) => {
  const outcome = await look({ nodes: found('cgroup-v1', secondsAgo) });
  expect(actionsOf(outcome, 'check-host').map(({ node }) => node.name)).toEqual(checked);
});

test.each([
  [reporting(), undefined],
  [reporting('cgroup-v1', 'rpm-install'), `${TAG}=cgroup-v1,rpm-install@${NOW}`],
  [
    {
      ...reporting(),
      phase: 'Pending',
      containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }],
    },
    `${TAG}=runtime-image@${NOW}`,
  ],
])("a pod's report is kept on its Node (case %#)", async (status, stored) => {
  const outcome = await look({ unchecked: true, more: [imageCheckObject('agent-1', status)] });
  expect(actionsOf(outcome, 'change-node')[0].annotations).toEqual({
    'rke2-upgrade/checked': TAG,
    'rke2-upgrade/findings': stored,
  });
});

test.each([
  [[], [], {}, `rancher/rke2-runtime:${TAG}`],
  [['--system-default-registry', 'corp:5000'], [], {}, `corp:5000/rancher/rke2-runtime:${TAG}`],
  [[], ['--runtime-image', 'corp/runtime:v1'], {}, undefined],
  [[], [], { waiveHostChecks: ['runtime-image'] }, undefined],
])(
  'with %j on the server, %j on the agent and %j, the runtime image is %s',
  async (ofServer, ofAgent, gate, image) => {
    const nodes = [...servers(1, { args: ofServer }), ...agents(1, { args: ofAgent })];
    const outcome = await look({ nodes, props: { gate }, unchecked: true });
    expect(actionsOf(outcome, 'check-host').at(-1).runtimeImage).toBe(image);
  },
);

describe('the image check', () => {
  const unpulled = {
    phase: 'Pending',
    containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }],
  };
  const allBut = (node: string) => (objects) =>
    (find(objects, 'Node', node).metadata.annotations = {});
  const checksIn = ({ actions }) =>
    actions.filter(({ type }) => type === 'check-host').map(({ node }) => node.name);

  test('of any node holds the first node, and later only its own', async () => {
    const edit = allBut('agent-4');
    const more = [imageCheckObject('agent-4', unpulled)];
    const begun = [...more, ledgerObject([], {})];
    expect((await holdFor('agent-1', { edit })).id).toBe('image');
    expect((await holdFor('agent-1', { edit, more })).id).toBe('image-pull');
    expect(await holdFor('agent-1', { edit, more: begun })).toBeUndefined();
    expect((await holdFor('agent-4', { edit, more: begun })).id).toBe('image-pull');
  });

  test('runs on one node at a time while the rollout is paused, and ends the others', async () => {
    const paused = { unchecked: true, props: { paused: true } };
    expect(checksIn(await look({ unchecked: true }))).toHaveLength(4);
    expect(checksIn(await look(paused))).toEqual(['agent-1']);
    const { actions } = await look({
      ...paused,
      more: ['agent-1', 'agent-2', 'agent-3'].map((node) => imageCheckObject(node, unpulled)),
    });
    expect(actions.map(({ type }) => type).filter((type) => type !== 'set-conditions')).toEqual([
      'delete-pod',
      'delete-pod',
    ]);
  });

  test.each([
    ['OutOfpods', true],
    ['Evicted', false],
  ])('that ends %s lets its node go: %s', async (reason, passes) => {
    const more = [imageCheckObject('agent-4', { phase: 'Failed', reason })];
    const { actions } = await look({ edit: allBut('agent-4'), more });
    expect(
      JSON.stringify(actions.map((action: any) => action.annotations)).includes('checked'),
    ).toBe(passes);
  });
});

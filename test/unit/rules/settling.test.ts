import { workloadLabel } from '../../../lib/rules/budgets/workloads';
import { describeRemedy } from '../../../lib/rules/hold';
import { ownersBack, takeBaseline, whyUnsettled } from '../../../lib/rules/nodes/settling';
import { haltedBy } from '../../../lib/rules/rollout/halt';
import { agents, servers } from '../../cluster/harness/nodes';
import {
  ago,
  baseline,
  claimOf,
  jobObjects,
  ledgerObject,
  NOW,
  sceneObjects,
  type Scene,
} from '../../support/objects';
import { rolloutOf } from '../../support/sources';
import { find, NEW, OLD } from '../../support/synth';

const NODES = [...servers(1, { version: NEW }), ...agents(3, { version: NEW })];
const owner = (kind: string) => ({
  owners: [{ kind, namespace: 'default', name: 'db', readyHere: 1, ready: 3, desired: 3 }],
});
const remaining = (kind: string) => ({
  workloads: [{ name: 'db', kind, on: ['agent-2', 'agent-3'] }],
});
const apiServerAt = (tag: string) => ({
  edit: (objects) => {
    find(objects, 'Pod', 'kube-apiserver-server-1').spec.containers[0].image =
      `rancher/hardened-kubernetes:${tag}-build20260804`;
  },
});
const lease = (changes: (found) => unknown) => ({
  edit: (objects) => changes(find(objects, 'Lease', 'agent-1')),
});

async function claimed(name: string, claim: object, scene: Partial<Scene>, node = {}) {
  const nodes = NODES.map((one) => (one.name === name ? { ...one, ...node } : one));
  const rollout = await rolloutOf(
    sceneObjects({
      nodes,
      ...scene,
      more: [
        ...(scene.more ?? []),
        ledgerObject([claimOf(name, `${name.split('-')[0]}-plan`, claim)]),
      ],
    }),
  );
  return [rollout, rollout.claims.get(name)] as const;
}

test.each<[string, string | undefined, string, object, Partial<Scene>]>([
  [
    'the old API server',
    'still runs the kube-apiserver of v1.34.9-rke2r1',
    'server-1',
    {},
    apiServerAt('v1.34.9-rke2r1'),
  ],
  ['the new API server', undefined, 'server-1', {}, apiServerAt('v1.34.10-rke2r1')],
  [
    'a kubelet that has gone silent',
    'has stopped renewing its Lease',
    'agent-1',
    {},
    lease(({ spec }) => {
      spec.renewTime = ago(28);
    }),
  ],
  [
    'a slow clock',
    undefined,
    'agent-1',
    {},
    lease(({ spec, metadata }) => {
      [spec.renewTime, metadata.managedFields] = [ago(300), [{ time: ago(5) }]];
    }),
  ],
  [
    'a StatefulSet that was scaled down',
    undefined,
    'agent-1',
    owner('StatefulSet'),
    remaining('StatefulSet'),
  ],
  [
    "an operator's member that has not been recreated",
    'is waiting for Cluster default/db, which has 2 ready and had 3',
    'agent-1',
    owner('Cluster'),
    remaining('Cluster'),
  ],
  ["an operator's workload that was deleted", undefined, 'agent-1', owner('Cluster'), {}],
])('a node with %s: %s', async (_, trouble, name, claim, scene) => {
  expect(whyUnsettled(...(await claimed(name, claim, scene)))).toBe(trouble);
});

describe('the workloads that are back ahead of their node', () => {
  const owners = [
    baseline('DaemonSet', 'cni'),
    baseline('StatefulSet', 'db'),
    baseline('Deployment', 'slow'),
    baseline('Deployment', 'drained'),
  ];
  const jobPod = (phase: string) => ({ more: jobObjects('agent-plan', 'agent-1', { phase }) });
  const DB = ['StatefulSet default/db'];

  test.each<
    [
      string,
      string[],
      {
        name?: string;
        claim?: object;
        scene?: Partial<Scene>;
        node?: object;
        cni?: object;
        db?: object;
      },
    ]
  >([
    ['a slow neighbour', DB, {}],
    ['a Job that is still there', [], { scene: jobPod('Running') }],
    ["the gate's cordon", [], { node: { cordoned: true } }],
    ["an admin's cordon", DB, { node: { cordoned: true }, claim: { cordon: false } }],
    ['the old version', [], { node: { version: OLD } }],
    ['a node that is not Ready', [], { node: { downFor: 5 } }],
    [
      'a silent kubelet',
      [],
      {
        scene: lease(({ spec }) => {
          spec.renewTime = ago(28);
        }),
      },
    ],
    ['its CNI down', [], { cni: { down: [0] } }],
    ['a second pod that is not Ready', [], { db: { on: ['agent-1', 'agent-1'], down: [1] } }],
    ['a node that has left', [], { node: { labels: { 'rke2-upgrade': 'disabled' } } }],
    ['a server', [], { name: 'server-1' }],
  ])('with %s are %j', async (_, back, { name = 'agent-1', claim, scene, node, cni, db }) => {
    const on = [name];
    const workloads = [
      { name: 'cni', kind: 'DaemonSet', on, ...cni },
      { name: 'db', on, ...db },
      { name: 'slow', kind: 'Deployment', on, down: [0] },
      { name: 'drained', kind: 'Deployment', on: ['agent-2'] },
    ];
    expect(
      ownersBack(...(await claimed(name, { owners, ...claim }, { workloads, ...scene }, node))).map(
        workloadLabel,
      ),
    ).toEqual(back);
  });
});

test.each([
  [86_400, 1],
  [90, 0],
])(
  'a pod that has just restarted, after starting %i s ago, is waited for %i times',
  async (startedAgo, owners) => {
    const restarted = [
      {
        restartCount: 3,
        lastState: { terminated: { startedAt: ago(startedAgo), finishedAt: ago(60) } },
      },
    ];
    const [rollout, { node }] = await claimed(
      'agent-2',
      {},
      {
        ...remaining('DaemonSet'),
        edit: (objects) => {
          find(objects, 'Pod', 'db-0').status.containerStatuses = restarted;
        },
      },
    );
    expect(takeBaseline(rollout, node)).toHaveLength(owners);
  },
);

test.each([
  [{ downFor: 1000 }, /kubectl delete node server-1$/],
  [{ version: OLD, cordoned: true }, /rke2-rollout retry server-1$/],
])('the remedy for a halt on a server with %j', async (node, remedy) => {
  const [rollout, open] = await claimed('server-1', { at: NOW - 2_000_000 }, {}, node);
  expect(describeRemedy(haltedBy(rollout, open, () => undefined))).toMatch(remedy);
});

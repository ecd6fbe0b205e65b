import { status } from '../../../lib/cli/status';
import { verdictOf } from '../../../lib/cli/output/status';
import { agents, servers } from '../../cluster/harness/nodes';
import {
  ago,
  claimOf,
  HASH,
  jobObjects,
  ledgerObject,
  NOW,
  sceneObjects,
  type Scene,
} from '../../support/objects';
import { sourceOf } from '../../support/sources';
import { find, NEW } from '../../support/synth';

const job = (options?) => jobObjects('agent-plan', 'agent-1', options);
const claimed = (more = {}) => [ledgerObject([claimOf('agent-1', 'agent-plan', more)])];
const STOCK = { gate: false };
const applying = (objects) => find(objects, 'Plan', 'agent-plan').status.applying.push('agent-1');
const unschedulable = {
  phase: 'Pending',
  conditions: [
    {
      type: 'PodScheduled',
      status: 'False',
      reason: 'Unschedulable',
      message: 'untolerated taint',
    },
  ],
};

/** A pod that no scheduler has written to. */
function unseenFor(seconds: number) {
  const [, pod] = job();
  const metadata = { ...pod.metadata, creationTimestamp: ago(seconds) };
  return [job()[0], { ...pod, metadata, spec: {}, status: { phase: 'Pending' } }];
}
const createdAgo = (seconds: number) => (object) => ({
  ...object,
  metadata: { ...object.metadata, creationTimestamp: ago(seconds) },
});
const configError = {
  state: {
    waiting: { reason: 'CreateContainerConfigError', message: 'failed to sync configmap cache' },
  },
};

test.each<[string, string, string, object, Partial<Scene>]>([
  ['done', 'done', '', { version: NEW }, {}],
  ['done', 'done', 'kubectl uncordon agent-1', { version: NEW, cordoned: true }, { props: STOCK }],
  ['waiting', 'rolling', '', {}, {}],
  ['restarting', 'rolling', '', { cordoned: true }, { more: claimed() }],
  ['settling', 'rolling', '', { version: NEW }, { more: claimed() }],
  ['settling', 'rolling', 'not Ready', { version: NEW, downFor: 60 }, {}],
  ['held', 'rolling', 'paused in Git', {}, { props: { paused: true } }],
  [
    'held',
    'halted',
    'Move a member',
    {},
    {
      workloads: [{ name: 'db', on: ['agent-1', 'agent-1', 'server-1'] }],
    },
  ],
  ['restarting', 'rolling', '', { cordoned: true }, { more: claimed(), edit: applying }],
  [
    'failed',
    'halted',
    'last said: "no space"',
    { cordoned: true },
    { more: claimed({ step: 'drain', failedJobs: 3, lastWords: 'no space' }) },
  ],
  ['skipped', 'done', 'opted out', { labels: { 'rke2-upgrade': 'disabled' } }, {}],
  ['failed', 'halted', 'was admitted over 30m ago', {}, { more: claimed({ at: NOW - 1_900_000 }) }],
  ['failed', 'halted', 'not been Ready for over 30m', { downFor: 1900 }, {}],
  ['failed', 'halted', 'later version', { version: 'v1.35.1+rke2r1' }, {}],
  [
    'failed',
    'halted',
    'SUC calls it done, but it still runs',
    { labels: { 'plan.upgrade.cattle.io/agent-plan': HASH } },
    { props: { gate: false } },
  ],
  [
    'failed',
    'halted',
    'the-image cannot be pulled',
    {},
    { more: job({ state: { waiting: { reason: 'ImagePullBackOff' } } }) },
  ],
  [
    'failed',
    'halted',
    'Pending: untolerated taint',
    {},
    { more: [job()[0], { ...job()[1], spec: {}, status: unschedulable }] },
  ],
  ['waiting', 'rolling', '', {}, { more: unseenFor(70) }],
  ['failed', 'halted', "no scheduler has seen its Job's pod", {}, { more: unseenFor(200) }],
  [
    'waiting',
    'rolling',
    '',
    {},
    {
      props: STOCK,
      more: [createdAgo(5)(job()[0]), ...job({ hash: 'old', container: 'prepare' })],
    },
  ],
  ['waiting', 'rolling', '', {}, { more: job(configError).map(createdAgo(90)) }],
  [
    'failed',
    'halted',
    'Pending: failed to sync',
    {},
    { more: job(configError).map(createdAgo(200)) },
  ],
  ['failed', 'halted', 'its Job has no pod', {}, { more: [job()[0]] }],
  [
    'failed',
    'halted',
    'delete job agent-plan-agent-1-hash && kubectl',
    {},
    {
      props: STOCK,
      more: [
        {
          ...job()[0],
          status: { conditions: [{ type: 'Failed', status: 'True', reason: 'DeadlineExceeded' }] },
        },
      ],
    },
  ],
  [
    'waiting',
    'rolling',
    '',
    {},
    {
      props: STOCK,
      edit: (objects) =>
        Object.assign(find(objects, 'Plan', 'agent-plan').status, {
          applying: ['agent-1'],
          conditions: [{ type: 'Complete', lastUpdateTime: ago(2) }],
        }),
    },
  ],
  ['failed', 'halted', 'its Job was deleted', {}, { props: STOCK, edit: applying }],
  ['failed', 'halted', 'its Job was deleted', { version: NEW }, { props: STOCK, edit: applying }],
  [
    'failed',
    'halted',
    'the Job for v1.34.99+rke2r1 is still there',
    {},
    { props: STOCK, more: job({ hash: 'old', version: 'v1.34.99+rke2r1', container: 'prepare' }) },
  ],
  [
    'failed',
    'halted',
    'CA bundle in its environment',
    {},
    {
      more: job({
        phase: 'Failed',
        state: { terminated: { exitCode: 255, message: 'exec /bin/sh: argument list too long' } },
      }),
    },
  ],
])('a node is %s and the rollout %s: %s', async (state, overall, words, node, scene) => {
  const report = await status(
    sourceOf(
      sceneObjects({ nodes: [...servers(1, { version: NEW }), ...agents(1, node)], ...scene }),
    ),
  );
  const [, agent] = report.nodes;
  expect([agent.state, report.state]).toEqual([state, overall]);
  expect(`${agent.reason} ${agent.remedy}`).toContain(words || 'undefined undefined');
});

test.each([
  [{ paused: true }, /^Paused: 0 of 1 node done\. Set paused: false/],
  [{ window: { days: ['monday'] } }, /^Outside the window: .* monday 2027-01-04/],
])('with %j the verdict says so', async (props, verdict) => {
  expect(verdictOf(await status(sourceOf(sceneObjects({ nodes: servers(1), props }))))).toMatch(
    verdict,
  );
});

test('a rollout that selects no node has not finished', async () => {
  expect(
    (
      await status(
        sourceOf(sceneObjects({ nodes: servers(1, { labels: { 'rke2-upgrade': 'disabled' } }) })),
      )
    ).state,
  ).toBe('halted');
});

test('a Plan that says Complete is no evidence', async () => {
  const edit = (objects) =>
    objects
      .filter(({ kind }) => kind === 'Plan')
      .forEach((plan) => {
        plan.status.conditions = [{ type: 'Complete', status: 'True' }];
      });
  expect((await status(sourceOf(sceneObjects({ nodes: servers(1), edit })))).state).toBe('rolling');
});

test.each([
  ['Halted', 'server-2', 'halted'],
  ['Holding', 'server-2', 'rolling'],
  ['Halted', 'server-3', 'rolling'],
])(
  "with server-2's etcd pod missing and the gate %s for %s, the rollout is %s",
  async (reason, server, state) => {
    const message = `[server-unhealthy] the server ${server} has no Ready etcd pod. Repair it.`;
    const edit = (objects) => {
      objects.splice(objects.indexOf(find(objects, 'Pod', 'etcd-server-2')), 1);
      const condition = { type: 'Settled', reason, message };
      find(objects, 'Plan', 'server-plan').status.conditions = [condition];
    };
    const nodes = [...servers(1), ...servers(3, { version: NEW }).slice(1)];
    expect((await status(sourceOf(sceneObjects({ nodes, edit })))).state).toBe(state);
  },
);

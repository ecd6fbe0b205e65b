/** A release that kills a canary, and all that may happen next. */
import { agents, names, servers } from '../../cluster/harness/nodes';
import { look, underWay } from '../../support/agents-turn';
import { Model } from '../../support/model';
import { claimOf, ledgerObject, NOW } from '../../support/objects';
import { find, NEW } from '../../support/synth';

const FIX = 'v1.34.10+rke2r2';
const CHANNEL = { channel: 'https://corp.test/stable' };
const pool = (name: string) => ({ name, nodeLabel: { key: 'tier', values: ['canary'] } });
const NODES = [
  ...servers(1),
  ...agents(3),
  { name: 'zebra', role: 'agent' as const, labels: { tier: 'canary' } },
];
const WIDE = { agents: { concurrency: 3 } };

async function haltedAtTheCanary(props = {}) {
  const workloads = [{ name: 'probe', kind: 'DaemonSet', on: ['zebra'], brokenBy: NEW }];
  const model = new Model(NODES, workloads, { ...WIDE, pools: [pool('canary')], ...props });
  await model.runUntil(() => model.outcome.holds.get('agent-1')?.id === 'halted');
  expect(model.restarts).toEqual(['server-1', 'zebra']);
  return model;
}

test.each<[string, object, object, string?]>([
  ['its pool is removed', {}, {}],
  ['its pool is renamed', {}, { pools: [pool('bird')] }],
  ['the channel moves', CHANNEL, { ...CHANNEL, pools: [pool('canary')] }, FIX],
])(
  'the halt stays when %s, and ends when the node recovers',
  async (_, before, after, resolved = undefined) => {
    const model = await haltedAtTheCanary(before);
    model.commit({ ...WIDE, ...after }, resolved);
    await model.runFor(120_000);
    expect(model.restarts).toHaveLength(2);
    expect(model.outcome.holds.get('agent-1')).toMatchObject({
      id: 'halted',
      blocker: { name: 'zebra' },
    });

    model.workloads[0].brokenBy = undefined;
    await model.finish();
  },
);

test.each([
  [FIX, ['zebra', 'server-1']],
  ['v1.35.7+rke2r1', ['server-1', 'zebra']],
])('the corrected version %s goes to %j first, even without the pool', async (version, first) => {
  const model = await haltedAtTheCanary();
  model.commit({ ...WIDE, version });
  await model.finish();
  expect(model.restarts.slice(2)).toEqual([...first, ...names(agents(3))]);
});

test('a correction that is just as broken reaches no other node', async () => {
  const model = await haltedAtTheCanary();
  model.commit({ ...WIDE, version: FIX });
  await model.runUntil(() => model.restarts.length === 3);
  model.workloads[0].brokenBy = FIX;
  await model.runFor(120_000);
  expect(model.restarts.slice(2)).toEqual(['zebra']);
  expect(model.outcome.holds.get('agent-1').id).toBe('halted');
});

describe('where the broken node shares a workload with a server', () => {
  async function corrected(version: string) {
    const model = await haltedAtTheCanary();
    model.workloads.push({ name: 'dns', on: ['server-1', 'zebra'] });
    model.commit({ ...WIDE, version });
    return model;
  }

  test('a corrected patch is enough', async () => {
    const model = await corrected(FIX);
    await model.finish();
    expect(model.restarts).toHaveLength(7);
  });

  test('the next minor, which the server would have to take first, needs a person', async () => {
    const model = await corrected('v1.35.7+rke2r1');
    await model.runFor(5000);
    expect(model.outcome.holds.get('server-1')).toMatchObject({ id: 'budget', needsPerson: true });
  });
});

test('a change of pools that has reached only one Plan does not end the halt', async () => {
  const model = await haltedAtTheCanary();
  const agentPlan = find(model.manifests, 'Plan', 'agent-plan');
  model.commit({
    ...WIDE,
    pools: [{ name: 'canary', nodeLabel: { key: 'tier', values: ['other'] } }],
  });
  Object.assign(find(model.manifests, 'Plan', 'agent-plan'), agentPlan);
  await model.runFor(120_000);
  expect(model.restarts).toHaveLength(2);
  expect(model.outcome.holds.get('zebra').id).toBe('halted');
});

test('three failed Jobs halt the rollout although the channel moves', async () => {
  const model = new Model(NODES, [], CHANNEL);
  model.ledger = ledgerObject([
    claimOf('server-1', 'server-plan', { step: 'drain', failedJobs: 3 }),
  ]).data['ledger.json'];
  model.commit(CHANNEL, FIX);
  await model.runFor(120_000);
  expect(model.restarts).toEqual([]);
  model.node('server-1').annotations['rke2-upgrade/retry'] = 'now';
  await model.finish();
  expect(model.node('server-1').version).toBe(FIX);
});

test('leaving the node out ends the halt', async () => {
  const model = await haltedAtTheCanary();
  model.node('zebra').labels['rke2-upgrade'] = 'disabled';
  await model.finish();
  expect(model.restarts).toHaveLength(5);
});

test.each<[string, object, string?]>([
  ['a renamed Plan', { planNames: { agent: 'workers' } }],
  ['a channel that moves', CHANNEL, FIX],
])('%s does not reset the concurrency', async (_, after, resolved = undefined) => {
  const nodes = [
    ...servers(1, { version: resolved ?? NEW }),
    ...agents(6).map((node) => ({ ...node, restartMs: 9000 })),
  ];
  const props = { agents: { concurrency: 2 }, ...(resolved && CHANNEL) };
  const model = new Model(nodes, [], props);
  model.onRestart = () => expect(model.nodes.filter(model.isAway).length).toBeLessThanOrEqual(2);
  await model.runUntil(() => model.restarts.length === 3);
  model.commit({ ...props, ...after }, resolved);
  await model.runFor(5000);
  expect(model.restarts).toHaveLength(3);
  await model.finish();
});

test('a server whose etcd pod stays missing becomes a halt at gate.timeout, and recovers', async () => {
  const model = new Model(servers(3, { version: NEW }).with(0, servers(1)[0]), [], {});
  const objects = model.objects.bind(model);
  model.objects = () => objects().filter(({ metadata }) => metadata.name !== 'etcd-server-2');
  await model.runFor(55_000);
  expect(model.outcome.holds.get('server-1').reason).toMatch(/server-2 has no Ready etcd pod/);
  expect(model.events).not.toContain('halted server-1');

  await model.runFor(15_000);
  expect(model.events).toContain('halted server-1');
  model.objects = objects;
  await model.finish();
  expect(model.events).toContain('recovered server-1');
});

test('a node whose label never landed halts for what keeps it back, not for a Job that never ran', async () => {
  const workloads = [{ name: 'mongo', on: names(agents(3)), down: [2] }];
  const more = [underWay('agent-1', { step: 'upgrade', at: NOW - 2_000_000 })];
  const edit = (objects) =>
    delete find(objects, 'Node', 'agent-1').metadata.labels['rke2-upgrade/admitted'];
  const { holds } = await look({ workloads, more, edit });
  expect(holds.get('agent-1').reason).toMatch(/30m ago, and StatefulSet default.mongo would have/);
});

test.each([
  ['in time', {}],
  ['late', { restartMs: 70_000 }],
])(
  'an agent that is back %s, and only warming up when the version changes, does not pass the servers',
  async (_, pace) => {
    const workloads = [{ name: 'slow', kind: 'DaemonSet', on: ['agent-1'], warmUpMs: 6000 }];
    const model = new Model([...servers(1), ...agents(1, pace)], workloads, {});
    await model.runUntil(() => model.node('agent-1').version === NEW);
    model.commit({ version: FIX });
    await model.finish();
    expect(model.restarts).toEqual(['server-1', 'agent-1', 'server-1', 'agent-1']);
  },
);

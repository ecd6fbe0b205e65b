/** A release that kills a canary, and all that may happen next. */
import { agents, names, servers } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';
import { NEW } from '../../support/synth';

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

test('a corrected version goes to the servers and then to the broken node, even without its pool', async () => {
  const model = await haltedAtTheCanary();
  model.commit({ ...WIDE, version: FIX });
  await model.finish();
  expect(model.restarts.slice(2)).toEqual(['server-1', 'zebra', ...names(agents(3))]);
});

test('a correction that is just as broken reaches no other agent', async () => {
  const model = await haltedAtTheCanary();
  model.commit({ ...WIDE, version: FIX });
  await model.runUntil(() => model.restarts.length === 4);
  model.workloads[0].brokenBy = FIX;
  await model.runFor(120_000);
  expect(model.restarts.slice(2)).toEqual(['server-1', 'zebra']);
  expect(model.outcome.holds.get('agent-1').id).toBe('halted');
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

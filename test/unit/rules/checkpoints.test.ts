import { agents, etcdOnly, servers } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';
import { LONG_ROUTE, routeOf, START } from '../../support/routes';
import { NEW } from '../../support/synth';

const CANARY = { name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] } };
const withCanary = (canary = {}) => [
  ...servers(1, { version: NEW }),
  { ...agents(1)[0], labels: { tier: 'canary' }, ...canary },
  ...agents(3).slice(1),
];

test('the servers are approved once, after the last of them, and only for that version', async () => {
  const props = { servers: { approval: true } };
  const model = new Model([...etcdOnly(1), ...servers(1), ...agents(1)], [], props);
  model.approve('server-plan', 'v1.34.9+rke2r1');
  await model.runFor(120_000);
  expect(model.restarts).toEqual(['etcd-1', 'server-1']);
  expect(model.outcome.holds.get('agent-1')).toMatchObject({ id: 'approval' });
  expect(model.events).not.toContain('halted');
  model.approve('server-plan');
  await model.finish();
});

test('leaving out the only canary does not approve its release', async () => {
  const model = new Model(withCanary({ restartMs: 1e9 }), [], {
    pools: [{ ...CANARY, approval: true }],
  });
  await model.runUntil(() => model.events.includes('halted agent-1'));
  model.node('agent-1').labels['rke2-upgrade'] = 'disabled';
  await model.runFor(120_000);
  expect(model.restarts).toEqual(['agent-1']);
  expect(model.outcome.holds.get('agent-2').reason).toContain('canary-plan has no node to try');
});

test('on a route, the servers soak and are approved before each further minor', async () => {
  const nodes = [...servers(1, { version: START }), ...agents(1, { version: START })];
  const model = new Model(nodes, [], { ...routeOf(3), servers: { soak: '20s', approval: true } });
  for (const [index, step] of LONG_ROUTE.slice(0, 3).entries()) {
    await model.runUntil(() => model.node('server-1').version === step);
    const since = model.now;
    await model.runUntil(() => model.events.at(-1) === 'awaiting-approval server-plan');
    expect(model.now - since).toBeGreaterThanOrEqual(20_000);
    await model.runFor(10_000);
    expect(model.restarts).toHaveLength(index + 1);
    model.approve('server-plan', step);
  }
  await model.finish();
  expect(model.events.filter((event) => event === 'approved server-plan')).toHaveLength(3);
});

test('a soak says when it ends, and a new gate starts its clock again', async () => {
  const model = new Model(withCanary(), [], { pools: [{ ...CANARY, soak: '30s' }] });
  const endsAt = () => model.outcome.holds.get('agent-2')?.until;
  await model.runUntil(endsAt);
  const first = endsAt();
  await model.runFor(10_000);
  expect(endsAt()).toBe(first);
  model.restartGate();
  await model.tick();
  expect(endsAt()).toBe(first + 11_000);
  await model.runUntil(() => model.restarts.length > 1);
  expect(model.now).toBeGreaterThanOrEqual(first + 11_000);
});

test('a canary that breaks in its soak halts the rollout', async () => {
  const web = { name: 'web', on: ['agent-1', 'agent-2'], down: [] };
  const model = new Model(withCanary(), [web], { pools: [{ ...CANARY, soak: '1h' }] });
  await model.runUntil(() => model.outcome.holds.get('agent-2')?.until);
  web.down.push(0);
  await model.runFor(10_000);
  expect(model.history.events.at(-1)).toMatchObject({ kind: 'halted', hold: 'soak' });
});

test('a closed window does not hide the wait for approval', async () => {
  const window = { days: ['saturday'], start: '12:00', end: '12:01' };
  const model = new Model(withCanary(), [], {
    pools: [{ ...CANARY, soak: '2m', approval: true }],
    window,
  });
  await model.runFor(180_000);
  expect(model.outcome.holds.get('agent-2').id).toBe('window');
  expect(model.events.at(-1)).toBe('awaiting-approval canary-plan');
});

import { NO_HISTORY, readHistory, withinLimits } from '../../../lib/rules/history/history';
import { messageFor, unposted } from '../../../lib/rules/history/messages';
import { agents, names, servers } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';
import { NOW } from '../../support/objects';
import { NEW, OLD } from '../../support/synth';

const LATER = 'v1.34.11+rke2r1';
const NODES = [...servers(1), ...agents(3)];
const db = (more = {}) => ({ name: 'db', on: names(agents(3)), warmUpMs: 5000, down: [], ...more });
const WHOLE_ROLLOUT = ['started', 'stage server-plan', 'stage agent-plan', 'finished'];

test('a rollout is on record with its times and its waits, and then nothing changes', async () => {
  const model = new Model(NODES, [db()], { agents: { concurrency: 3 } });
  await model.finish();
  const { history } = model;
  const { admittedAt, ...last } = history.rollouts[0].restarts.at(-1);
  expect(last).toMatchObject({
    node: 'agent-3',
    from: OLD,
    to: NEW,
    outcome: 'settled',
    backAt: admittedAt + 2000,
    endedAt: admittedAt + 8000,
    waited: expect.arrayContaining([
      { hold: 'budget', blocker: 'StatefulSet default/db', ms: 8000 },
    ]),
  });
  expect(model.events).toEqual(WHOLE_ROLLOUT);
  await model.runFor(5000);
  expect(model.history).toBe(history);
  expect(readHistory(JSON.stringify(history))).toEqual({ kind: 'read', value: history });
});

test('a new gate at any moment repeats nothing', async () => {
  for (let second = 1; second < 28; second += 2) {
    const model = new Model(NODES, [db()], {});
    await model.runFor(second * 1000);
    model.restartGate();
    await model.finish();
    expect(model.events).toEqual(WHOLE_ROLLOUT);
    expect(model.history.rollouts[0].restarts.map(({ node }) => node)).toEqual(model.restarts);
  }
});

test('a node that joins later is added to the rollout of its version, and wakes nobody', async () => {
  const model = new Model(NODES, [], {});
  await model.finish();
  model.join({ name: 'late', role: 'agent' });
  await model.finish();
  expect(model.events).toEqual(WHOLE_ROLLOUT);
  expect(model.history.rollouts.map(({ restarts }) => restarts.length)).toEqual([5]);
});

describe('a node that dies after it has settled', () => {
  const kill = (model: Model, name: string) => Object.assign(model.node(name), { downFor: 3600 });

  test('halts the rollout, which would otherwise wait for it in silence', async () => {
    const model = new Model(NODES, [], {});
    await model.runUntil(() => model.restarts.includes('agent-2'));
    kill(model, 'agent-1');
    await model.runFor(30_000);
    expect(model.history.events.at(-1)).toMatchObject({
      kind: 'halted',
      message: expect.stringMatching(/^agent-1 is not Ready\. Repair agent-1/),
    });
  });

  test('wakes nobody once the rollout is over', async () => {
    const model = new Model(NODES, [], {});
    await model.finish();
    kill(model, 'agent-1');
    await model.runFor(30_000);
    expect(model.events).toEqual(WHOLE_ROLLOUT);
  });
});

test('a corrected version replaces a halted rollout, which recovers', async () => {
  const model = new Model(NODES, [db({ brokenBy: NEW })], {});
  await model.runFor(80_000);
  model.commit({ version: LATER });
  await model.finish();
  expect(model.history.rollouts.map(({ outcome }) => outcome)).toEqual(['replaced', 'finished']);
  expect(model.events.filter((event) => /halted|recovered/.test(event))).toEqual([
    'halted agent-1',
    'recovered agent-1',
  ]);
});

test('a pod that is Ready now and then makes one halt, and no recovery', async () => {
  const workload = db();
  const model = new Model([...servers(1, { version: NEW }), ...agents(3)], [workload], {
    gate: { settle: '30s', timeout: '1m' },
  });
  await model.runUntil(() => model.restarts.length);
  for (let cycle = 0; cycle < 8; cycle++) {
    workload.down = cycle % 2 ? [] : [0];
    await model.runFor(cycle % 2 ? 20_000 : 70_000);
  }
  expect(model.events.slice(2)).toEqual(['halted agent-1']);
});

test('a node that halts everything is news, although another has long needed a person', async () => {
  const ahead = { name: 'ahead', role: 'agent' as const, version: LATER };
  const model = new Model([...NODES, ahead], [db({ brokenBy: NEW })], {});
  await model.runFor(90_000);
  expect(model.history.events.flatMap(({ hold }) => hold ?? [])).toEqual(['past-target', 'halted']);
});

test('a pause neither ends a halt nor hides its end', async () => {
  const workload = db({ on: ['agent-1', 'agent-1', 'agent-2'] });
  const model = new Model([...servers(1, { version: NEW }), ...agents(2)], [workload], {});
  await model.runFor(30_000);
  model.commit({ paused: true });
  await model.runFor(30_000);
  expect(model.events.slice(-2)).toEqual(['halted agent-1', 'paused']);
  workload.on[0] = 'server-1';
  await model.runFor(10_000);
  expect(model.events.at(-1)).toBe('recovered agent-1');
});

const event = (more = {}) => ({
  kind: 'halted' as const,
  at: NOW,
  version: NEW,
  message: 'x',
  ...more,
});

test('5,000 nodes with the longest names, a dozen times over, fit in a ConfigMap, and the newest are kept', () => {
  const long = (index: number) => String(index).padStart(253, 'n');
  const waited = Array(3).fill({ hold: 'budget', blocker: long(0), ms: 1 });
  const restarts = Array.from({ length: 5000 }, (_, index) => ({
    node: long(index),
    plan: 'p',
    from: OLD,
    to: NEW,
    admittedAt: NOW,
    waited,
  }));
  const rollouts = Array.from({ length: 12 }, (_, startedAt) => ({
    version: NEW,
    startedAt,
    settleMs: 1,
    restarts,
  }));
  const events = Array(1000).fill(event({ message: '\u{1F600}'.repeat(600) }));
  const kept = withinLimits({ format: 1, rollouts, events });
  expect(Buffer.byteLength(JSON.stringify(kept))).toBeLessThan(1024 * 1024);
  const newest = kept.rollouts.at(-1);
  expect(kept.rollouts.map(({ startedAt }) => startedAt)).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
  expect([newest.restarts.at(-1).node, newest.restarts.length + newest.omitted]).toEqual([
    long(4999),
    5000,
  ]);
});

test('old news is not posted, but a halt that stands is', () => {
  const events = [event({ kind: 'started' }), event({ postedTo: [1] })];
  const dayLater = NOW + 86_400_000;
  expect([0, 1].map((webhook) => unposted({ ...NO_HISTORY, events }, webhook, dayLater))).toEqual([
    [events[1]],
    [],
  ]);
});

test('Slack finds no mention, link or markup in a name or a reason', () => {
  expect(
    messageFor('slack', event({ message: '<!here> <http://a|b> *x* &lt; \x1b' }), '@channel'),
  ).toMatchObject({
    text: '@channel: &lt;!here&gt; &lt;http://a|b&gt; *x* &amp;lt; \ufffd',
    mrkdwn: false,
    parse: 'none',
  });
});

/** Hooks, and what a person can do about a halt. */
import * as fc from 'fast-check';
import { agents, names, servers } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';
import { seeded } from '../../support/random';
import { NEW } from '../../support/synth';

const LATER = 'v1.34.11+rke2r1';
const hook = { image: 'tool:1', timeout: '20s' };
const HOOKS = { hooks: { beforeNode: hook, afterNode: hook } };
const NODES = [...servers(1, { version: NEW }), ...agents(4)];
const failing = (name: string) => (action) => (action.hook === name ? 'Failed' : 'Succeeded');
const untilHalted = (model: Model) =>
  model.runUntil(() => model.events.at(-1)?.startsWith('halted'));

test('however the gate is killed, each restart lies between its two hooks', () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), async (seed) => {
      const random = seeded(seed);
      const model = new Model([...servers(1), ...agents(3)], [], {
        ...HOOKS,
        agents: { concurrency: 2 },
      });
      model.survives = () => random.between(0, 9) > 1;
      model.onRestart = ({ name }) => model.hookRuns.push(`restart ${name}`);
      await model.finish();
      for (const name of names(model.nodes))
        expect(model.hookRuns.filter((run) => run.endsWith(name))).toEqual(
          ['beforeNode', 'restart', 'afterNode'].map((step) => `${step} ${name}`),
        );
    }),
    { seed: 1, numRuns: 10 },
  ));

test('a budget stays spent until afterNode has passed', async () => {
  const db = { name: 'db', on: ['agent-2', 'agent-3', 'agent-4'] };
  const model = new Model(NODES, [db], { hooks: { afterNode: hook }, agents: { concurrency: 4 } });
  model.node('agent-1').version = NEW;
  model.ledger = JSON.stringify({
    format: 2,
    claims: [],
    progress: {
      version: NEW.replace('+', '-'),
      settledAt: { 'agent-plan': 1 },
      soaked: [],
      unreadyBefore: [],
    },
  });
  model.hookResult = () => 'Running';
  await model.runFor(20_000);
  expect([model.restarts.length, model.hookRuns.length]).toEqual([1, 1]);
});

test('a hook that never starts halts at its own timeout', async () => {
  const model = new Model(NODES, [], HOOKS);
  model.hookResult = () => 'Pending';
  await untilHalted(model);
  expect(model.history.events.at(-1).message).toContain(
    'beforeNode hook of agent-1 has taken over 20s',
  );
  expect(model.restarts).toEqual([]);
});

test('if the version is reverted after beforeNode, afterNode undoes it', async () => {
  const model = new Model(NODES, [], HOOKS);
  model.hookResult = failing('beforeNode');
  await untilHalted(model);
  model.commit({ ...HOOKS, version: model.node('agent-1').version });
  await model.runFor(10_000);
  expect(model.hookRuns).toEqual(['beforeNode agent-1', 'afterNode agent-1']);
  expect([model.restarts, model.node('agent-1').cordoned]).toEqual([[], false]);
});

test('a node that is left out is not put back into service', async () => {
  const model = new Model(NODES, [], HOOKS);
  model.hookResult = ({ node }) => (node.name === 'agent-1' ? 'Failed' : 'Succeeded');
  await untilHalted(model);
  model.node('agent-1').labels['rke2-upgrade'] = 'disabled';
  await model.finish();
  expect(model.hookRuns).not.toContain('afterNode agent-1');
});

test.each([
  ['has failed gets it first', 'Failed', ['agent-1']],
  ['is only running does not pass the servers', 'Running', []],
])('with a new version, a node whose afterNode %s', async (_, phase, next) => {
  const model = new Model(NODES, [], HOOKS);
  model.hookResult = (action) => (action.hook === 'afterNode' ? phase : 'Succeeded');
  await model.runUntil(() => model.hookRuns.length === 2);
  await model.tick();
  model.hookResult = () => 'Succeeded';
  model.commit({ ...HOOKS, version: LATER });
  await model.runFor(10_000);
  expect(model.restarts.slice(1, 2)).toEqual(next);
});

describe('accept', () => {
  const cni = { name: 'cni', kind: 'DaemonSet', on: names(agents(4)), brokenBy: NEW };

  test('proves nothing, so the next node goes alone', async () => {
    const model = new Model(NODES, [cni], { agents: { concurrency: 4 } });
    await untilHalted(model);
    model.node('agent-1').annotations['rke2-upgrade/accept'] = 'by alice';
    await model.runFor(30_000);
    expect(model.restarts).toEqual(['agent-1', 'agent-2']);
    expect(model.history.events.find(({ kind }) => kind === 'accepted')).toMatchObject({
      subject: 'agent-1',
      by: 'alice',
    });
  });

  test.each([
    ['has not restarted', { restartMs: 1e9 }],
    ['is not Ready', { downFor: undefined }],
  ])('does nothing for a node that %s', async (_, more) => {
    const model = new Model(
      NODES.map((node) => ({ ...node, ...more })),
      [cni],
      HOOKS,
    );
    await untilHalted(model);
    const node: any = model.node('agent-1');
    if ('downFor' in more) node.downFor = 100;
    node.annotations['rke2-upgrade/accept'] = 'now';
    await model.runFor(10_000);
    expect([model.hookRuns, model.restarts]).toEqual([['beforeNode agent-1'], ['agent-1']]);
    expect(node.annotations).not.toHaveProperty('rke2-upgrade/accept');
  });
});

import * as fc from 'fast-check';
import { agents, names, servers, windows } from '../../cluster/harness/nodes';
import { Model, type ModelNode } from '../../support/model';
import { reporting } from '../../support/objects';
import { seeded } from '../../support/random';
import { LONG_ROUTE, minorOf, routeOf, START } from '../../support/routes';

const at = (version: string) => ({ version });
const SMALL = [...servers(3, at(START)), ...agents(2, at(START))];
const db = { name: 'db', on: ['server-1', 'agent-1', 'agent-2'] };

/** Records, by node, the minors that it restarts into, and checks the skew policy at each. */
function watch(model: Model): Record<string, number[]> {
  const taken = {};
  model.onRestart = (going: ModelNode) => {
    (taken[going.name] ??= []).push(minorOf(going.installed));
    const minors = (nodes: ModelNode[]) =>
      nodes.map((node) => minorOf(node.installed ?? node.version));
    const apiServers = minors(model.nodes.filter(({ role }) => role === 'server'));
    const [oldest, newest] = [Math.min(...apiServers), Math.max(...apiServers)];
    expect(minorOf(going.installed)).toBeGreaterThanOrEqual(minorOf(going.version));
    if (going.role === 'server') {
      expect(
        minorOf(going.installed) - Math.min(oldest, minorOf(going.version)),
      ).toBeLessThanOrEqual(1);
      expect(minorOf(going.installed) - Math.min(...minors(model.nodes))).toBeLessThanOrEqual(3);
    } else {
      expect([minorOf(going.installed), newest]).toEqual([oldest, oldest]);
    }
  };
  return taken;
}

test('on any route, servers take each step above them, agents as few as the skew allows, and nothing is left', () => {
  const upTo = (max: number, min = 0) => fc.integer({ min, max });
  const journeys = fc.record({
    steps: upTo(7, 2),
    serversStartAt: upTo(3),
    agentsTrailBy: fc.array(upTo(3), { minLength: 1, maxLength: 3 }),
    serverCount: fc.constantFrom(1, 3),
    seed: upTo(1000),
    killsInHundred: fc.constantFrom(0, 5),
  });
  const roll = async ({
    steps,
    serversStartAt,
    agentsTrailBy,
    serverCount,
    seed,
    killsInHundred,
  }) => {
    const versions = [START, ...LONG_ROUTE];
    const from = Math.min(serversStartAt, steps - 1);
    const specs = [
      ...servers(serverCount, at(versions[from])),
      ...agents(agentsTrailBy.length).map((node, index) => ({
        ...node,
        version: versions[Math.max(0, from - agentsTrailBy[index])],
      })),
    ];
    const workload = { name: 'db', on: names(specs), warmUpMs: 2000 };
    const model = new Model(specs, [workload], { ...routeOf(steps), agents: { concurrency: 3 } });
    const taken = watch(model);
    const { onRestart } = model;
    model.onRestart = (going) => {
      onRestart(going);
      expect(workload.on.filter((name) => !model.isServing(workload, name))).toEqual([going.name]);
    };
    const random = seeded(seed);
    model.survives = () => {
      if (random.between(1, 100) > killsInHundred) return true;
      model.timers = new Map();
      if (random.between(1, 4) === 1) model.ledger = undefined;
      return false;
    };
    await model.finish(900_000);
    model.survives = () => true;
    await model.finish();

    const end = minorOf(versions[steps]);
    for (const { name, role, version } of specs) {
      const climb = end - minorOf(version);
      expect([taken[name].length, taken[name].at(-1)]).toEqual([
        role === 'server' ? climb : Math.ceil(climb / 3),
        end,
      ]);
    }
    for (const { annotations, cordoned } of model.nodes)
      expect([annotations, cordoned]).toEqual([{}, false]);
  };
  return fc.assert(fc.asyncProperty(journeys, roll), { seed: 1, numRuns: 25 });
});

test('each minor has its own snapshot, and the end is the only moment that looks finished', async () => {
  const model = new Model(SMALL, [], routeOf(3));
  const snapshots = [];
  model.onRestart = ({ annotations }) =>
    snapshots.push(annotations['rke2-upgrade/snapshot']?.split('@')[0]);
  await model.finish();
  expect(snapshots.filter(Boolean)).toEqual(
    [START, ...LONG_ROUTE.slice(0, 2)].map((one) => one.replace('+', '-')),
  );
  expect(model.nodes.map(({ version }) => version)).toEqual(Array(5).fill(LONG_ROUTE[2]));
});

test.each([
  ['an agent that is far behind', { role: 'agent', version: START }, [32, 35]],
  ['an agent that is ahead', { role: 'agent', version: LONG_ROUTE[4] }, [35]],
  ['an agent at the end', { role: 'agent', version: LONG_ROUTE[6] }, undefined],
  ['a server that is behind', { role: 'server', version: LONG_ROUTE[1] }, [31, 32, 33, 34, 35]],
] as const)('%s joins at the fourth step, and goes through %j', async (_, joiner, minors) => {
  const model = new Model(
    [...servers(1, at(LONG_ROUTE[2])), ...agents(1, at(LONG_ROUTE[2]))],
    [],
    routeOf(7),
  );
  await model.runUntil(() => model.restarts.length > 0);
  model.join({ name: 'joiner', ...joiner });
  const taken = watch(model);
  await model.finish();
  expect(taken.joiner).toEqual(minors);
});

test.each([
  [
    'image',
    {
      phase: 'Pending',
      initContainerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }],
    },
    'image-pull',
  ],
  ['host check', reporting('cis-1.23'), 'host'],
])("a later step's %s stops the first node", async (_, status, id) => {
  const model = new Model(SMALL, [], routeOf(3));
  model.checkResult = (__, version) => (minorOf(version) === 30 ? status : reporting());
  await model.runFor(10_000);
  expect([model.restarts, model.outcome.holds.get('server-1').id]).toEqual([[], id]);
  expect(JSON.stringify(model.outcome.holds.get('server-1'))).toContain('v1.30.14');
});

test.each([0, 1, 2])(
  'a release that breaks a workload at step %i halts there, and its correction goes on',
  async (step) => {
    const route = LONG_ROUTE.slice(0, 3);
    const broken = route.with(step, route[step].replace(/\.\d+\+/, '.1+'));
    const propsOf = (steps: string[]) => ({ via: steps.slice(0, -1), version: steps.at(-1) });
    const model = new Model(SMALL, [{ ...db, brokenBy: broken[step] }], propsOf(broken));
    await model.runUntil(() => model.outcome.holds.get('server-1')?.id === 'halted');
    const before = model.restarts.length;
    await model.runFor(30_000);
    expect(model.restarts).toHaveLength(before);

    model.commit(propsOf(route));
    const taken = watch(model);
    await model.finish();
    expect([model.restarts[before], taken['agent-1']]).toEqual(['server-1', [31]]);
  },
);

test("a minor's first server waits for the charts of the step before", async () => {
  const model = new Model(servers(1, at(START)), [], routeOf(2));
  let isMended = false;
  const status = () => ({
    desiredNumberScheduled: 1,
    numberReady: Number(isMended || model.restarts.length === 0),
  });
  model.more = () => [
    {
      kind: 'DaemonSet',
      metadata: { name: 'rke2-canal', namespace: 'kube-system' },
      status: status(),
    },
  ];
  await model.runFor(20_000);
  expect([model.restarts.length, model.outcome.holds.get('server-1').id]).toEqual([1, 'charts']);
  isMended = true;
  await model.finish();
});

test('a pause holds between steps, and the Plans say which step is next', async () => {
  const model = new Model(servers(1, at(START)), [], routeOf(3));
  await model.runUntil(() => model.restarts.length > 0);
  model.commit({ ...routeOf(3), paused: true });
  await model.runFor(20_000);
  expect(model.restarts).toHaveLength(1);
  const written: any = model.outcome.actions.find(({ type }) => type === 'set-conditions');
  expect(written.conditions[0].message).toMatch(/^Step 2 of 3, v1.30.14\+rke2r2: \[paused\]/);
});

test('where agents have to catch up, a pool goes first and soaks, and Windows nodes go last', async () => {
  const nodes = [
    ...servers(1, at(LONG_ROUTE[2])),
    ...windows(1, at(START)),
    ...agents(2, at(START)).map((node, index) => ({ ...node, labels: { tier: `t${index}` } })),
  ];
  const pools = [{ name: 'canary', nodeLabel: { key: 'tier', values: ['t1'] }, soak: '20s' }];
  const model = new Model(nodes, [], { ...routeOf(4), pools, windowsNodes: true });
  await model.runFor(20_000);
  expect(model.restarts).toEqual(['agent-2']);
  await model.finish();
  const inOrder = ['agent-2', 'agent-1', 'windows-1'];
  expect(model.restarts).toEqual([...inOrder, 'server-1', ...inOrder]);
});

test('a server that has no Job yet gives way to a node that joins far behind', async () => {
  const model = new Model(
    [...servers(1, at(LONG_ROUTE[2])), ...agents(1, at(LONG_ROUTE[2]))],
    [],
    routeOf(4),
  );
  const kured = { kind: 'DaemonSet', metadata: { name: 'kured', namespace: 'kube-system' } };
  // It keeps the claim at its first step.
  model.more = () => [kured];
  model.survives = (action) => action.type !== 'set-kured-lock';
  await model.runUntil(() => model.outcome.state.ledger.claims.length > 0);
  model.join({ name: 'joiner', role: 'agent', version: START });
  model.more = () => [];
  watch(model);
  await model.finish();
  expect(model.restarts.slice(0, 2)).toEqual(['joiner', 'server-1']);
});

test('a step that is corrected downwards ends no halt', async () => {
  const model = new Model(
    servers(1, at(START)),
    [{ name: 'db', on: ['server-1'], brokenBy: LONG_ROUTE[0] }],
    routeOf(2),
  );
  await model.runUntil(() => model.outcome.holds.get('server-1')?.id === 'halted');
  model.commit({ ...routeOf(2), via: ['v1.29.14+rke2r1'] });
  await model.runFor(30_000);
  expect([model.restarts.length, model.outcome.holds.get('server-1').id]).toEqual([1, 'halted']);
});

test('an agent that a step has broken gets the correction before the servers go on', async () => {
  const broken = 'v1.31.1+rke2r1';
  const nodes = [...servers(1, at(LONG_ROUTE[2])), ...agents(1, at(START))];
  const model = new Model(nodes, [{ name: 'db', on: ['agent-1'], brokenBy: broken }], {
    ...routeOf(4),
    via: [broken],
  });
  await model.runUntil(() => model.outcome.holds.get('agent-1')?.id === 'halted');
  model.commit(routeOf(4));
  await model.finish();
  expect(model.restarts).toEqual(['agent-1', 'agent-1', 'server-1', 'agent-1']);
});

test('a canary tries each step that other agents take', async () => {
  const canary = {
    name: 'canary',
    role: 'agent' as const,
    version: LONG_ROUTE[1],
    labels: { tier: 'canary' },
  };
  const pools = [{ name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] }, soak: '2s' }];
  const model = new Model([...servers(1, at(LONG_ROUTE[2])), ...agents(1, at(START)), canary], [], {
    ...routeOf(5),
    pools,
  });
  const taken = watch(model);
  await model.finish();
  expect([taken.canary, taken['agent-1']]).toEqual([
    [31, 33],
    [31, 33],
  ]);
});

test('a node that joins in mid-step causes no second snapshot', async () => {
  const model = new Model(servers(3, at(LONG_ROUTE[2])), [], routeOf(4));
  const snapshots = [];
  model.onRestart = ({ annotations }) => snapshots.push(annotations['rke2-upgrade/snapshot']);
  await model.runUntil(() => model.restarts.length > 0);
  model.join({ name: 'joiner', role: 'agent', version: START });
  await model.finish();
  expect([model.restarts[1], snapshots.filter(Boolean).length]).toEqual(['joiner', 1]);
});

test('a Windows node is not released until its Job says that the swap has held', async () => {
  const nodes = [
    ...servers(1, at(LONG_ROUTE[0])),
    ...windows(2, { ...at(START), isSilent: true } as object),
  ];
  const model = new Model(nodes, [], { ...routeOf(1), windowsNodes: true });
  await model.runFor(30_000);
  expect([model.restarts, model.node('windows-1').cordoned]).toEqual([['windows-1'], true]);
});

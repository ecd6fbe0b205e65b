/** Whole rollouts on random clusters, in simulated time, judged by arithmetic that shares nothing with the rules. */
import * as fc from 'fast-check';
import { agents, controlPlaneOnly, etcdOnly, servers } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';
import { podObject } from '../../support/objects';
import { seeded } from '../../support/random';

const ZONE = 'topology.kubernetes.io/zone';
const upTo = (max: number, min = 0) => fc.integer({ min, max });

const clusters = fc.record({
  serverSpecs: fc.constantFrom(servers(1), servers(3), [...etcdOnly(3), ...controlPlaneOnly(2)]),
  agentCount: upTo(9, 2),
  zones: upTo(3, 1),
  concurrency: upTo(9, 1),
  restartTicks: fc.array(upTo(3, 1), { minLength: 14, maxLength: 14 }),
  seed: upTo(1000),
  killsInHundred: fc.constantFrom(0, 0, 10),
  workloads: fc.array(
    fc.record({
      kind: fc.constantFrom('StatefulSet', 'Deployment', 'Cluster'),
      places: fc.array(upTo(13), { minLength: 1, maxLength: 8 }),
      warmUpTicks: upTo(5),
      pdb: fc.option(
        fc.oneof(fc.record({ maxUnavailable: upTo(3, 1) }), fc.record({ minAvailable: upTo(4) })),
        { nil: undefined },
      ),
    }),
    { minLength: 1, maxLength: 8 },
  ),
});

function mayLose({ kind, on, pdb }): number {
  const byPdb = pdb && (pdb.maxUnavailable ?? on.length - pdb.minAvailable);
  if (kind === 'Deployment') return byPdb ?? Math.max(1, Math.floor(on.length / 4));
  const keepsQuorum = Math.max(1, Math.floor((on.length - 1) / 2));
  return Math.min(byPdb ?? 1, keepsQuorum);
}

const countOn = (on: string[], name: string) => on.filter((node) => node === name).length;

/** Such a workload rightly holds its node for ever. */
const hasQuorumOnOneNode = ({ kind, on }) =>
  kind !== 'Deployment' && on.length >= 3 && on.some((name) => countOn(on, name) * 2 > on.length);

async function roll({
  serverSpecs,
  agentCount,
  zones,
  concurrency,
  restartTicks,
  seed,
  killsInHundred,
  workloads: drawn,
}) {
  const specs = [...serverSpecs, ...agents(agentCount)].map((spec, index) => ({
    ...spec,
    labels: { [ZONE]: `z${index % zones}` },
    restartMs: restartTicks[index] * 1000,
  }));
  const workloads = drawn
    .map((workload, index) => ({
      ...workload,
      name: `app-${index}`,
      warmUpMs: workload.warmUpTicks * 1000,
      on: workload.places.map((place) => specs[place % specs.length].name),
    }))
    .filter((workload) => !hasQuorumOnOneNode(workload));
  const model = new Model(specs, workloads, { agents: { concurrency } });

  // A killed gate leaves an action undone and forgets its timers. Now and then the ledger is lost too.
  const random = seeded(seed);
  model.survives = () => {
    if (random.between(1, 100) > killsInHundred) return true;
    model.timers = new Map();
    if (random.between(1, 4) === 1) model.ledger = undefined;
    return false;
  };
  model.onRestart = (going) => {
    const away = model.nodes.filter(model.isAway);
    const servers = model.nodes.filter(({ role }) => role !== 'agent');
    if (going.role === 'agent')
      expect(servers.filter(({ backAt }) => !(backAt <= model.now))).toEqual([]);
    else expect(away).toEqual([going]);
    expect(going.cordoned).toBe(true);
    expect(away.length).toBeLessThanOrEqual(concurrency);
    expect(new Set(away.map(({ labels }) => labels[ZONE])).size).toBe(1);
    for (const workload of workloads.filter(({ on }) => on.includes(going.name))) {
      const down = workload.on.filter((name) => !model.isServing(workload, name)).length;
      // Where this node's own pods exceed the budget, they must be the only ones down.
      expect(down).toBeLessThanOrEqual(
        Math.max(mayLose(workload), countOn(workload.on, going.name)),
      );
    }
  };

  await model.finish();
  model.survives = () => true;
  await model.finish();
  expect(model.restarts.toSorted()).toEqual(specs.map(({ name }) => name).sort());
  for (const { cordoned, annotations, labels, job, hasCheckPod } of model.nodes) {
    expect([cordoned, annotations, job, hasCheckPod]).toEqual([false, {}, undefined, undefined]);
    expect(Object.keys(labels).join()).not.toContain('admitted');
  }
}

test('no admission breaks a budget, the quorum, the order or the zone, and a healthy cluster finishes clean', () =>
  fc.assert(fc.asyncProperty(clusters, roll), { seed: 1, numRuns: 60 }));

const places = fc.array(upTo(4, 1), { minLength: 2, maxLength: 6 });
const untidyClusters = fc.record({
  short: fc.array(
    fc.record({
      kind: fc.constantFrom('Deployment', 'ReplicaSet'),
      places,
      broken: fc.uniqueArray(upTo(5)),
    }),
    { maxLength: 3 },
  ),
  dead: fc.array(
    fc.record({ kind: fc.constantFrom('StatefulSet', 'Cluster'), places, hasPdb: fc.boolean() }),
    { maxLength: 2 },
  ),
  scaling: fc.record({
    kind: fc.constantFrom('Deployment', 'Cluster'),
    sizes: fc.array(upTo(4, 1), { minLength: 5, maxLength: 5 }),
  }),
  litter: fc.array(
    fc.record({
      place: upTo(4, 1),
      phase: fc.constantFrom('Running', 'Succeeded', 'Failed'),
      kind: fc.constantFrom(undefined, 'Job'),
    }),
  ),
});

async function rollUntidy({ short, dead, scaling, litter }) {
  const on = (numbers: number[]) => numbers.map((place) => `agent-${place}`);
  const scaled = { name: 'scaled', kind: scaling.kind, warmUpMs: 1000, on: on([1, 2, 3, 4]) };
  const workloads = [
    ...short.map(({ kind, places, broken }, index) => ({
      name: `short-${index}`,
      kind,
      warmUpMs: 2000,
      on: on(places),
      down: broken.filter((pod) => pod < places.length),
    })),
    ...dead.map(({ kind, places, hasPdb }, index) => ({
      name: `dead-${index}`,
      kind,
      on: on(places),
      down: [...places.keys()],
      pdb: hasPdb ? { maxUnavailable: 1 } : undefined,
    })),
    scaled,
  ];
  const model = new Model([...servers(1), ...agents(4)], workloads, { agents: { concurrency: 3 } });
  model.more = () =>
    litter.map(({ place, phase, kind }, index) => {
      const owner = kind && { kind, name: 'report' };
      const pod = podObject(`litter-${index}`, `agent-${place}`, {
        owner,
        spec: { restartPolicy: 'Never' },
      });
      return { ...pod, status: { ...pod.status, phase } };
    });
  model.onRestart = () => {
    scaled.on = on([1, 2, 3, 4].slice(0, scaling.sizes[model.restarts.length - 1]));
  };
  await model.runUntil(() => {
    expect([...model.outcome.holds.values()].filter(({ needsPerson }) => needsPerson)).toEqual([]);
    return !model.outcome.unverified;
  }, 120_000);
  expect(model.restarts).toHaveLength(5);
}

test('long-broken pods, autoscaling, and finished and bare pods stall nothing', () =>
  fc.assert(fc.asyncProperty(untidyClusters, rollUntidy), { seed: 1, numRuns: 60 }));

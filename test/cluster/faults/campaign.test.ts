import { appendFileSync } from 'node:fs';
import { faultSeeds, seeded, type Random } from '../../support/random';
import { synthReleased } from '../../support/released';
import { routeOf, START } from '../../support/routes';
import { NEW, OLD } from '../../support/synth';
import { ApiProxy } from '../harness/api-proxy';
import { withCluster, type Cluster } from '../harness/cluster';
import { QUICK_GATE } from '../harness/drivers';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';
import { FAULTS, useSettableClocks } from './faults';
import { outcomeOf } from './outcome';
import { Trial } from './trial';

const KINDS = Object.keys(FAULTS);
const NODES = [...servers(3), ...agents(4)];

const PATCH = {
  from: OLD,
  target: { version: NEW },
  otherTargets: [NEW.replace('r1', 'r2'), 'v1.34.11+rke2r1', 'v1.35.7+rke2r1', OLD].map(
    (version) => ({ version }),
  ),
};
const ROLLOUTS = {
  'a patch': PATCH,
  'a route': {
    from: START,
    target: routeOf(2),
    otherTargets: [{ version: 'v1.30.15+rke2r1' }, routeOf(3)],
  },
  'over the last release': PATCH,
};

function workloadsFor(random: Random) {
  const budgeted = [
    { name: 'mongo', on: random.some(names(NODES), 3) },
    { name: 'queue', on: random.some(names(agents(4)), 3), pdb: { maxUnavailable: 1 } },
    { name: 'web', on: random.some(names(NODES), 3), kind: 'Deployment' as const },
  ].map((workload) => ({
    ...workload,
    movable: true,
    mayLose: 1,
    warmUpMs: random.between(300, 2500),
  }));
  return [...budgeted, { name: 'kured', kind: 'DaemonSet' as const }];
}

const momentFrom = (random: Random) => ({
  afterRestarts: random.between(0, 6),
  thenMs: random.between(0, 2500),
});

async function reach(cluster: Cluster, { afterRestarts, thenMs }): Promise<void> {
  // An earlier fault may have stopped the rollout short of this moment.
  await cluster
    .until('the moment', () => cluster.observer.restarts.length >= afterRestarts, 45_000)
    .catch(() => undefined);
  await sleep(thenMs);
}

/** Every kind leads in turn, so that a run of as many seeds as kinds covers them all. */
function faultsFor(seed: number, random: Random) {
  const first = KINDS[seed % KINDS.length];
  const rest = KINDS.filter((kind) => kind !== first);
  return [first, ...random.some(rest, 2)].map((kind) => ({ kind, ...momentFrom(random) }));
}

function ourBreaches({ cluster, excused }: Trial): string[] {
  const { breaches, hasty } = cluster.observer;
  // The last release's gate ran in each Job, and did not wait for static pods.
  const byLastRelease = cluster.kubelets.logs
    .filter(({ plan, line }) => plan && line.includes('Admitting'))
    .map(({ node }) => node);
  const isBy = (nodes: string[], breach: string) =>
    nodes.some(
      (node) => breach.includes(`${node} restarted`) || breach.endsWith(`on ${node} stopped`),
    );
  return [...breaches, ...hasty.filter((breach) => !isBy(byLastRelease, breach))].filter(
    (breach) => !isBy([...excused], breach),
  );
}

test.concurrent.each(faultSeeds(KINDS.length))(
  'seed %i',
  async (seed) => {
    const random = seeded(seed);
    const workloads = workloadsFor(random);
    const faults = faultsFor(seed, random);
    const kinds = faults.map(({ kind }) => kind);
    const rollout = random.pick(['a patch', ...Object.keys(ROLLOUTS)]);
    const { from, target, otherTargets } = ROLLOUTS[rollout];

    await withCluster({ suc: true, nodes: NODES, workloads, version: from }, async (cluster) => {
      const trial = new Trial(cluster, await new ApiProxy(cluster).start(), random);
      trial.otherTargets = otherTargets;
      trial.props = {
        ...target,
        agents: { concurrency: 3, drain: seed % 5 === 0 },
        gate: { ...QUICK_GATE, timeout: '75s' },
      };
      useSettableClocks(cluster);
      if (rollout === 'over the last release') {
        await cluster.installObjects(synthReleased(trial.props));
        await reach(cluster, { ...momentFrom(random), afterRestarts: random.between(0, 4) });
      }
      const began = Date.now();
      await trial.commit({
        notify: [await trial.webhook.install(cluster, 'webhook')],
        hooks: kinds.includes('hook fails') || seed % 3 === 0 ? trial.hooks : undefined,
      });
      await cluster.until("today's gate", () =>
        cluster.kubelets.logs.some(({ container, plan }) => container === 'gate' && !plan),
      );
      await Promise.all(
        faults.map((fault) => reach(cluster, fault).then(() => FAULTS[fault.kind](trial))),
      );

      const outcome = await outcomeOf(trial).catch((error) => error);
      const breaches = ourBreaches(trial);
      if (process.env.FAULT_LOG) {
        const halts = trial.webhook.messages.filter(({ event }) => event === 'halted');
        const entry = {
          ...{ seed, rollout, faults: kinds, outcome: String(outcome), breaches },
          ...{ posted: halts.map(({ text }) => text), ms: Date.now() - began },
          logs: cluster.folder,
        };
        appendFileSync(process.env.FAULT_LOG, `${JSON.stringify(entry)}\n`);
      }
      expect(breaches).toEqual([]);
      if (typeof outcome !== 'string') throw outcome;
    });
  },
  1_200_000,
);

import { appendFileSync } from 'node:fs';
import { seeded } from '../../support/random';
import { NEW } from '../../support/synth';
import { ApiProxy } from '../harness/api-proxy';
import { withCluster } from '../harness/cluster';
import { QUICK_GATE } from '../harness/drivers';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';
import { FAULTS, useSettableClocks, type Trial } from './faults';

/** Such as `7` or `1-100,250`. */
const SEEDS = (process.env.FAULT_SEEDS ?? '1-17').split(',').flatMap((range) => {
  const [first, last = first] = range.split('-').map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
});
const KINDS = Object.keys(FAULTS);
const NODES = [...servers(3), ...agents(4)];

/** Whether what `status` blames is so, by what the trial did and what the machines truly run. */
function isTrue({ cluster, dead, props }: Trial, node: string, reason: string): boolean {
  const isPast = (name: string) =>
    cluster.kubelets.machines
      .get(name)
      .version.localeCompare(props.version, 'en', { numeric: true }) > 0;
  if (/down for over/.test(reason)) return dead.size > 0;
  if (/has not been Ready/.test(reason)) return dead.has(node);
  if (/runs a later version/.test(reason)) return isPast(node);
  const [, overdue, trouble] =
    /halted: (\S+) was admitted over \S+ ago,? and (.*)/.exec(reason) ?? [];
  if (!overdue) return false;
  const app = /waiting for \w+ default\/(\w+)/.exec(trouble)?.[1];
  return app
    ? cluster.observer.servingCount(app) < 3
    : dead.has(overdue) || [...dead].some((name) => trouble.includes(name));
}

/** Follows the rollout as a pipeline would. */
async function outcomeOf(trial: Trial): Promise<'finished' | 'halted'> {
  const { cluster, props } = trial;
  const { stdout, stderr } = await cluster.cli(
    `status --wait --timeout 200s --target ${props.version} -o json`,
  );
  const { state, nodes, findings } = JSON.parse(stdout);
  const blamed = [
    ...nodes.filter(({ halts }) => halts),
    ...findings
      .filter(({ severity }) => severity === 'error')
      .map(({ nodes: [name] = [], cause, fix }) => ({ name, reason: cause, remedy: fix })),
  ];
  if (state === 'done') {
    await cluster.until('every Plan to complete', () => cluster.allComplete());
    expect(
      Object.entries(cluster.versions()).filter(([, version]) => version !== props.version),
    ).toEqual([]);
    expect(cluster.cordonedNow()).toEqual([]);
    return 'finished';
  }
  if (state !== 'halted') throw new Error(`It neither finished nor halted:\n${stderr}`);
  expect(
    blamed.filter(({ name, reason, remedy }) => !isTrue(trial, name, `${reason} ${remedy}`)),
  ).toEqual([]);
  return 'halted';
}

test.concurrent.each(SEEDS)(
  'seed %i',
  async (seed) => {
    const random = seeded(seed);
    const workloads = [
      { name: 'mongo', on: random.some(names(NODES), 3) },
      { name: 'queue', on: random.some(names(agents(4)), 3), pdb: { maxUnavailable: 1 } },
      { name: 'web', on: random.some(names(NODES), 3), kind: 'Deployment' as const },
    ].map((workload) => ({
      ...workload,
      movable: true,
      mayLose: 1,
      warmUpMs: random.between(300, 2500),
    }));
    // Every kind leads in turn, so that a run of as many seeds as kinds covers them all.
    const first = KINDS[seed % KINDS.length];
    const plan = [
      first,
      ...random.some(
        KINDS.filter((kind) => kind !== first),
        2,
      ),
    ].map((kind) => ({
      kind,
      afterRestarts: random.between(0, 6),
      thenMs: random.between(0, 2500),
    }));

    await withCluster({ suc: true, nodes: NODES, workloads }, async (cluster) => {
      const props = {
        version: NEW,
        agents: { concurrency: 3, drain: seed % 5 === 0 },
        gate: { ...QUICK_GATE, timeout: '75s' },
      };
      const trial: Trial = {
        cluster,
        proxy: await new ApiProxy(cluster).start(),
        random,
        props,
        dead: new Set(),
        excused: new Set(),
      };
      useSettableClocks(cluster);
      await cluster.install(props);
      await cluster.gateSays(/Holding|Admitting/);
      await Promise.all(
        plan.map(async ({ kind, afterRestarts, thenMs }) => {
          // An earlier fault may have stopped the rollout short of this moment.
          await cluster
            .until('the moment', () => cluster.observer.restarts.length >= afterRestarts, 45_000)
            .catch(() => undefined);
          await sleep(thenMs);
          await FAULTS[kind](trial);
        }),
      );
      const outcome = await outcomeOf(trial).catch((error) => error);
      const ours = [...cluster.observer.breaches, ...cluster.observer.hasty].filter(
        (breach) =>
          ![...trial.excused].some(
            (node) => breach.includes(`${node} restarted`) || breach.endsWith(`on ${node} stopped`),
          ),
      );
      if (process.env.FAULT_LOG)
        appendFileSync(
          process.env.FAULT_LOG,
          `${JSON.stringify({ seed, faults: plan.map(({ kind }) => kind), outcome: String(outcome), breaches: ours, logs: cluster.folder })}\n`,
        );
      expect(ours).toEqual([]);
      if (typeof outcome !== 'string') throw outcome;
    });
  },
  900_000,
);

import { agents, names, servers } from '../cluster/harness/nodes';
import type { WorkloadSpec } from '../cluster/harness/workloads';
import { seeded } from '../support/random';

export const RESTART_MS = 2000;
export const SETTLE_MS = 500;

/** A cluster of three servers and its agents, with about two pods a node. Every workload can lose one pod. */
export function placement(size: number, seed: number) {
  const random = seeded(size * 1000 + seed);
  const nodes = [...servers(3), ...agents(size - 3)];
  const workloads: WorkloadSpec[] = [];
  for (let pods = 0; pods < size * 2; pods += workloads.at(-1).on.length) {
    const kind = random.pick(['StatefulSet', 'Deployment'] as const);
    workloads.push({
      name: `app-${workloads.length}`,
      kind,
      on: random.some(
        names(nodes),
        kind === 'StatefulSet' ? random.between(3, 6) : random.between(2, 4),
      ),
      movable: true,
      warmUpMs: random.between(1000, 8000),
      pdb: workloads.length % 2 ? { maxUnavailable: 1 } : undefined,
      mayLose: 1,
    });
  }
  return { suc: true, restartMs: RESTART_MS, nodes, workloads };
}

export type Placement = ReturnType<typeof placement>;

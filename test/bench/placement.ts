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
      on: random.some(names(nodes), kind === 'StatefulSet' ? random.between(3, 6) : random.between(2, 4)),
      movable: true,
      warmUpMs: random.between(1000, 8000),
      pdb: workloads.length % 2 ? { maxUnavailable: 1 } : undefined,
      mayLose: 1,
    });
  }
  return { suc: true, restartMs: RESTART_MS, nodes, workloads };
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/**
 * No schedule is shorter than this: the servers in turn, the first agent alone, and then the agents of one workload in
 * turn, or all agents at full concurrency. A node's turn is its restart, its slowest warm-up and the settle time.
 */
export function floorMs({ nodes, workloads }: ReturnType<typeof placement>, atOnce: number): number {
  const turn = (node: string) => RESTART_MS + Math.max(0, ...workloads.filter(({ on }) => on.includes(node)).map(({ warmUpMs }) => warmUpMs)) + SETTLE_MS;
  const [serverNames, agentNames] = [names(nodes).slice(0, 3), names(nodes).slice(3)];
  const startingWith = (first: string) => {
    const rest = agentNames.filter((name) => name !== first);
    return turn(first) + Math.max(sum(rest.map(turn)) / atOnce, ...workloads.map(({ on }) => sum(on.filter((name) => rest.includes(name)).map(turn))));
  };
  return sum(serverNames.map(turn)) + Math.min(...agentNames.map(startingWith));
}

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

type Placement = ReturnType<typeof placement>;

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** A node's restart, its slowest warm-up and the settle time. */
const turnOf = ({ workloads }: Placement, node: string) => RESTART_MS + Math.max(0, ...workloads.filter(({ on }) => on.includes(node)).map(({ warmUpMs }) => warmUpMs)) + SETTLE_MS;

/** No schedule is shorter: the servers in turn, the first agent alone, then one workload's agents in turn, or all agents at full concurrency. */
export function floorMs(spec: Placement, atOnce: number): number {
  const turn = (node: string) => turnOf(spec, node);
  const [serverNames, agentNames] = [names(spec.nodes).slice(0, 3), names(spec.nodes).slice(3)];
  const startingWith = (first: string) => {
    const rest = agentNames.filter((name) => name !== first);
    return turn(first) + Math.max(sum(rest.map(turn)) / atOnce, ...spec.workloads.map(({ on }) => sum(on.filter((name) => rest.includes(name)).map(turn))));
  };
  return sum(serverNames.map(turn)) + Math.min(...agentNames.map(startingWith));
}

/** The longest chain that stages and budgets force on the nodes in the order in which they went, had nothing else taken time. */
export function chainMs(spec: Placement, order: string[]): number {
  const ends = new Map<string, number>();
  for (const node of order) {
    // The servers and the first agent go alone.
    const awaited = [...order.slice(0, 4), ...spec.workloads.filter(({ on }) => on.includes(node)).flatMap(({ on }) => on)];
    ends.set(node, Math.max(0, ...awaited.map((other) => ends.get(other) ?? 0)) + turnOf(spec, node));
  }
  return Math.max(...ends.values());
}

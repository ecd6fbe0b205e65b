/** What a placement's rollout would take if only restarts, static pods, warm-ups and settle times took time. */
import { names } from '../cluster/harness/nodes';
import { paceOf } from '../cluster/harness/pace';
import type { WorkloadSpec } from '../cluster/harness/workloads';
import { RESTART_MS, SETTLE_MS, type Placement } from './placement';

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const workloadsOn = ({ workloads }: Placement, node: string) =>
  workloads.filter(({ on }) => on.includes(node));

const { kubeProxyReplacedMs, schedulerReplacedMs, mirrorPodGapMs } = paceOf(RESTART_MS);

/** Nothing on a node settles before its last static pod has been replaced. */
const turnUntil = (lastStaticPodMs: number, warmUpMs = 0) =>
  RESTART_MS + Math.max(lastStaticPodMs + mirrorPodGapMs, warmUpMs) + SETTLE_MS;

/** How long one node's restart spends the workload's budget. */
const workloadTurn = ({ warmUpMs }: WorkloadSpec) => turnUntil(kubeProxyReplacedMs, warmUpMs);
const nodeTurn = (spec: Placement, node: string) =>
  Math.max(
    turnUntil(node.startsWith('server') ? schedulerReplacedMs : kubeProxyReplacedMs),
    ...workloadsOn(spec, node).map(workloadTurn),
  );

/** No schedule is shorter: the servers in turn, the first agent alone, then one workload's agents in turn, or all agents at full concurrency. */
export function floorMs(spec: Placement, atOnce: number): number {
  const turn = (node: string) => nodeTurn(spec, node);
  const [serverNames, agentNames] = [names(spec.nodes).slice(0, 3), names(spec.nodes).slice(3)];
  const startingWith = (first: string) => {
    const rest = agentNames.filter((name) => name !== first);
    const inTurn = (workload: WorkloadSpec) => {
      const members = workload.on.filter((name) => rest.includes(name));
      return members.length === 0
        ? 0
        : (members.length - 1) * workloadTurn(workload) + Math.min(...members.map(turn));
    };
    return turn(first) + Math.max(sum(rest.map(turn)) / atOnce, ...spec.workloads.map(inTurn));
  };
  return sum(serverNames.map(turn)) + Math.min(...agentNames.map(startingWith));
}

/** The longest chain that stages, budgets and the concurrency force on the nodes in the order in which they went. */
export function chainMs(spec: Placement, atOnce: number, order: string[]): number {
  const ends: number[] = [];
  const freeAt = new Map<WorkloadSpec, number>();
  for (const node of order) {
    const workloads = workloadsOn(spec, node);
    const roomAt = ends.toSorted((a, b) => b - a)[atOnce - 1] ?? 0;
    // The servers and the first agent go alone.
    const start = Math.max(
      roomAt,
      ...ends.slice(0, 4),
      ...workloads.map((workload) => freeAt.get(workload) ?? 0),
    );
    for (const workload of workloads) freeAt.set(workload, start + workloadTurn(workload));
    ends.push(start + nodeTurn(spec, node));
  }
  return Math.max(...ends);
}

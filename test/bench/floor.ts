/** What a placement's rollout would take if only restarts, static pods, warm-ups, settle times and SUC's pace took time. */
import { names } from '../cluster/harness/nodes';
import { paceOf } from '../cluster/harness/pace';
import type { WorkloadSpec } from '../cluster/harness/workloads';
import { RESTART_MS, SETTLE_MS, type Placement } from './placement';

/** SUC makes five requests a second, and was seen to start two Jobs with them at the most. */
const JOB_GAP_MS = 500;

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const workloadsOn = ({ workloads }: Placement, node: string) =>
  workloads.filter(({ on }) => on.includes(node));

const { kubeProxyReplacedMs, schedulerReplacedMs, mirrorPodGapMs, blipBeginsMs, blipLastsMs } =
  paceOf(RESTART_MS);

/** Nothing on a node settles before its last static pod has been replaced. */
const turnUntil = (lastStaticPodMs: number, warmUpMs = 0) =>
  RESTART_MS + Math.max(lastStaticPodMs + mirrorPodGapMs, warmUpMs) + SETTLE_MS;

/** How long one node's restart spends the workload's budget. */
const workloadTurn = ({ warmUpMs, survives }: WorkloadSpec) =>
  turnUntil(kubeProxyReplacedMs, survives ? blipBeginsMs + blipLastsMs : warmUpMs);
const nodeTurn = (spec: Placement, node: string) =>
  Math.max(
    turnUntil(node.startsWith('server') ? schedulerReplacedMs : kubeProxyReplacedMs),
    ...workloadsOn(spec, node).map(workloadTurn),
  );

/**
 * No schedule is shorter: the servers in turn for each minor, and the first agent alone. Then one workload's
 * agents in turn, or all agents at full concurrency, or as fast as SUC starts Jobs.
 */
export function floorMs(spec: Placement, atOnce: number, minors: number): number {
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
    const atFullConcurrency = sum(rest.map(turn)) / atOnce;
    const atSucPace = (rest.length - 1) * JOB_GAP_MS + Math.min(...rest.map(turn));
    return turn(first) + Math.max(atFullConcurrency, atSucPace, ...spec.workloads.map(inTurn));
  };
  return minors * sum(serverNames.map(turn)) + Math.min(...agentNames.map(startingWith));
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

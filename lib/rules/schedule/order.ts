/** In which order the nodes that may go should be tried. Safety never depends on it. */
import type { Budget } from '../budgets/budget';
import type { Budgets } from '../budgets/budgets';
import { workloadLabel } from '../budgets/workloads';
import { median, sum } from '../lists';
import type { Node } from '../model';
import { isWaitingCordoned } from '../rollout/waiting-cordons';
import { isDue, type OpenClaim, type Rollout } from '../rollout/rollout';
import { namesOf } from '../wording';
import { withinRoom, type Ledger } from '../state/ledger';

interface Ranked {
  readonly node: Node;
  /** The time that its slowest budget still needs, to take all of its nodes in turn. */
  readonly longestChainMs: number;
  readonly allChainsMs: number;
}

/** Until a workload has been seen to come back, it is taken to be typical. */
function turnTimes({ ledger, settings }: Rollout): (budget: Budget) => number {
  const known = ledger.comeBackMs ?? {};
  const typicalMs = median(Object.values(known)) ?? 0;
  return ({ pods: [pod] }) => {
    const comeBackMs = pod?.workload ? known[pod.workload] : undefined;
    return (comeBackMs ?? typicalMs) + settings.settleMs;
  };
}

/** The longest chains go first, since they decide when the rollout ends. */
export function plannedOrder(
  rollout: Rollout,
  nodes: readonly Node[],
  allBudgets: Budgets,
  version: string,
): Node[] {
  const turnMs = turnTimes(rollout);
  const yetToGo = new Set(
    namesOf(
      rollout.view
        .nodes()
        .filter((node) => isDue(rollout, node, version) && !rollout.claims.has(node.name)),
    ),
  );
  const chains = new Map<Budget, number>();
  const chainMs = (budget: Budget): number =>
    chains.getOrInsertComputed(budget, () => {
      const nodesLeft = new Set(budget.pods.map(({ node }) => node)).intersection(yetToGo).size;
      const atOnce = Math.max(1, budget.desired - budget.needs);
      return (nodesLeft / atOnce) * turnMs(budget);
    });
  const rank = (node: Node): Ranked => {
    const own = allBudgets.on(node.name).map(chainMs);
    // It is out of service already.
    const longestChainMs = isWaitingCordoned(node) ? Number.MAX_SAFE_INTEGER : Math.max(0, ...own);
    return { node, longestChainMs, allChainsMs: sum(own) };
  };
  return nodes
    .map(rank)
    .sort((a, b) => b.longestChainMs - a.longestChainMs || b.allChainsMs - a.allChainsMs)
    .map(({ node }) => node);
}

/** Adds how long each workload took to come back on a node that has just settled. */
export function withComeBackTimes({ view }: Rollout, ledger: Ledger, open: OpenClaim): Ledger {
  const { claim, record } = open;
  const times = { ...ledger.comeBackMs };
  for (const owner of record?.owners.filter(({ kind }) => kind !== 'DaemonSet') ?? []) {
    // After a drain, the pods that came back are new ones on other nodes.
    const returned = view
      .podsOf(owner)
      .filter(
        ({ node, createdAt, ready }) => ready && (node === claim.node || createdAt >= claim.at),
      );
    const backAt = Math.max(claim.at, ...returned.map(({ readyChangedAt }) => readyChangedAt));
    times[workloadLabel(owner)] = backAt - claim.at;
  }
  const slowestFirst = Object.entries(times).sort(([, a], [, b]) => b - a);
  return { ...ledger, comeBackMs: Object.fromEntries(withinRoom(slowestFirst)) };
}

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
  readonly urgency: number;
}

const kindIn = (label: string): string => label.split(' ', 1).join('');

/** Until a workload has been seen to come back, it is taken to be typical of its kind, or else of all. */
function turnTimes({ ledger, settings }: Rollout): (budget: Budget) => number {
  const known = ledger.comeBackMs ?? {};
  const typicalMs = median(Object.values(known)) ?? 0;
  const byKind = Map.groupBy(Object.entries(known), ([label]) => kindIn(label));
  const typicalOfKind = new Map(
    byKind.entries().map(([kind, times]) => [kind, median(times.map(([, ms]) => ms))]),
  );
  return ({ pods: [pod] }) => {
    const label = pod?.workload ?? '';
    return (known[label] ?? typicalOfKind.get(kindIn(label)) ?? typicalMs) + settings.settleMs;
  };
}

/**
 * A chain is the time that one budget still needs, to take all of its nodes in turn. The longest decide when
 * the rollout ends. Squared, one long chain counts most, but several that meet on a node can outweigh it.
 */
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
    // It is out of service already.
    if (isWaitingCordoned(node)) return { node, urgency: Number.MAX_VALUE };
    return { node, urgency: sum(allBudgets.on(node.name).map((budget) => chainMs(budget) ** 2)) };
  };
  return nodes
    .map(rank)
    .sort((a, b) => b.urgency - a.urgency)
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

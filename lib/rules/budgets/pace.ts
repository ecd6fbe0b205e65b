/** The Eviction API keeps a drain within the PDBs. This keeps it within our own budgets. */
import type { Pod } from '../model';
import { claimId } from '../state/claim';
import type { OpenClaim } from '../rollout/rollout';
import { hasQuorum, upElsewhere } from './affordability';
import type { Budget, Budgets } from './budgets';
import { belongsTo, isLongBroken, workloadLabel } from './workloads';

/** Says that the thing holds now, and answers whether it has for long enough. */
type HasLasted = (key: string) => boolean;

/** Every look has to choose the same pod, since an eviction may take a moment to show. */
const newestFirst = (a: Pod, b: Pod): number =>
  b.createdAt - a.createdAt || (a.name < b.name ? -1 : 1);

function beyondSpare(budget: Budget, node: string, leaving: readonly Pod[]): Pod[] {
  const readyHere = budget.podsByNode.get(node)?.filter(({ ready }) => ready).length ?? 0;
  const spare = upElsewhere(budget, node) + readyHere - budget.needs;
  if (spare < 0) return [...leaving];
  return leaving
    .filter(({ ready }) => ready)
    .sort(newestFirst)
    .slice(spare);
}

/** Its pods turn out to be tied to this node, as by a local volume, and nothing else is amiss with it. */
function cannotMove(budget: Budget, { node, record }: OpenClaim, budgets: Budgets): boolean {
  const { context } = budgets;
  const before = record?.owners.find((owner) => workloadLabel(owner) === budget.label);
  if (!before || (hasQuorum(budget) && before.readyHere * 2 > budget.desired)) return false;
  const isStarting = (pod: Pod): boolean =>
    pod.node !== undefined && pod.node !== node.name && !isLongBroken(pod, context);
  const isStopping = (pod: Pod): boolean =>
    pod.deletedAt !== undefined && belongsTo(pod, budget.subject);
  const isMoving = budget.down.some(isStarting) || context.view.podsOn(node.name).some(isStopping);
  return !isMoving && upElsewhere(budget, node.name) >= before.ready - before.readyHere;
}

/** Of the pods that a drain has yet to evict, those that have to wait for a sibling's replacement. */
export function keptBack(
  pods: readonly Pod[],
  open: OpenClaim,
  budgets: Budgets,
  hasLasted: HasLasted,
): Set<Pod> {
  const { node, claim } = open;
  if (budgets.context.view.nodes().length === 1) return new Set();
  const ownBudgets = budgets.on(node.name).filter(({ type }) => type !== 'pdb');
  const kept = ownBudgets.flatMap((budget) => {
    const leaving = pods.filter((pod) => belongsTo(pod, budget.subject) && budgets.isAtStake(pod));
    const beyond = beyondSpare(budget, node.name, leaving);
    const isTied = beyond.length > 0 && cannotMove(budget, open, budgets);
    return isTied && hasLasted(`tied ${claimId(claim)} ${budget.label}`) ? [] : beyond;
  });
  return new Set(kept);
}

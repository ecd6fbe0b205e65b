/** The Eviction API keeps a drain within the PDBs. This keeps it within our own budgets. */
import type { Pod } from '../model';
import type { OpenClaim } from '../rollout/rollout';
import { claimId } from '../state/claim';
import type { DrainSettings } from '../state/settings';
import { hasQuorum, podsOn, upElsewhere, type Budget } from './budget';
import type { Budgets } from './budgets';
import { isLongBroken, workloadLabel } from './workloads';

/** Pods are stamped in whole seconds. */
const STAMP_MS = 1000;

/** Says that the thing holds now, and answers whether it has for long enough. */
type HasLasted = (key: string) => boolean;

/** Every look has to choose the same pod, since an eviction may take a moment to show. */
const newestFirst = (a: Pod, b: Pod): number =>
  b.createdAt - a.createdAt || (a.name < b.name ? -1 : 1);

function beyondSpare(budget: Budget, node: string, leaving: readonly Pod[]): Pod[] {
  const readyHere = podsOn(budget, node).filter(({ ready }) => ready).length;
  const spare = upElsewhere(budget, node) + readyHere - budget.needs;
  const isAllDownHere = readyHere === 0 && budget.down.every((pod) => pod.node === node);
  if (spare < 0) return isAllDownHere ? [] : [...leaving];
  return leaving
    .filter(({ ready }) => ready)
    .sort(newestFirst)
    .slice(spare);
}

/** Its pods turn out to be tied to this node, as by a local volume, and nothing else is amiss with it. */
function cannotMove(budget: Budget, { node, claim, record }: OpenClaim, budgets: Budgets): boolean {
  const { context } = budgets;
  const before = record?.owners.find((owner) => workloadLabel(owner) === budget.label);
  const hadMajority = before !== undefined && before.readyHere * 2 > budget.desired;
  if (hasQuorum(budget) && hadMajority) return false;

  const wasBrokenBefore = (pod: Pod): boolean =>
    isLongBroken(pod, context) && pod.createdAt < claim.at - STAMP_MS;
  const isAwaited = (pod: Pod): boolean =>
    pod.node !== undefined && pod.node !== node.name && !wasBrokenBefore(pod);
  const isStopping = ({ deletedAt }: Pod): boolean => deletedAt !== undefined;
  if (budget.down.some(isAwaited) || context.view.podsOn(node.name).some(isStopping)) return false;
  return !before || upElsewhere(budget, node.name) >= before.ready - before.readyHere;
}

/** Of the pods that a drain has yet to evict, those that have to wait for a sibling's replacement. */
export function keptBack(
  pods: readonly Pod[],
  open: OpenClaim,
  { disableEviction }: DrainSettings,
  budgets: Budgets,
  hasLasted: HasLasted,
): Set<Pod> {
  const { node, claim } = open;
  if (budgets.context.view.nodes().length === 1) return new Set();
  // A drain that deletes asks no PDB, and is meant for those that could never be met.
  const needsPacing = ({ type, needs, desired }: Budget): boolean =>
    type !== 'pdb' || (disableEviction && needs < desired);
  const kept = budgets
    .on(node.name)
    .filter(needsPacing)
    .flatMap((budget) => {
      const here = podsOn(budget, node.name);
      const leaving = here.filter((pod) => pods.includes(pod) && budgets.isAtStake(pod));
      const beyond = beyondSpare(budget, node.name, leaving);
      const isTied = beyond.length > 0 && cannotMove(budget, open, budgets);
      return isTied && hasLasted(`tied ${claimId(claim)} ${budget.label}`) ? [] : beyond;
    });
  return new Set(kept);
}

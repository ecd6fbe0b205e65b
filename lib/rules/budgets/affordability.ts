/** Whether a budget can afford one node's restart. The safety of every workload rests on this file. */
import { kubectl, type Hold } from '../hold';
import type { Pod } from '../model';
import { namesOf, someOf } from '../wording';
import { hasQuorum, podsOn, upElsewhere, type Budget } from './budget';
import type { Budgets } from './budgets';
import { exemption, waitFor } from './waiting';
import { isBatch } from './workloads';

export type Affordability =
  | { readonly kind: 'within' }
  /** No waiting could satisfy the budget, and the workload is otherwise whole. */
  | { readonly kind: 'unavoidable'; readonly note: string }
  /** It has more pods on the node than it can spare, and the drain moves them one after another. */
  | { readonly kind: 'in-turn'; readonly note: string }
  | { readonly kind: 'hold'; readonly hold: Hold };

/** The budgets that are never exceeded, even if waiting cannot help. */
function refusal(budget: Budget, node: string, podsHere: number): Hold | undefined {
  const { label, subject, desired } = budget;
  if (budget.forbids) {
    return {
      id: 'budget-forbids',
      blocker: subject,
      reason: `${label} ${budget.forbids}.`,
      advice: `Waiting for its owner to allow a disruption. ${exemption(budget)}`,
    };
  }
  const majorityIsHere = podsHere * 2 > desired;
  if (!hasQuorum(budget) || !majorityIsHere) return undefined;
  return {
    id: 'quorum-on-node',
    blocker: subject,
    reason: `${label} has ${podsHere} of its ${desired} members on ${node} and would lose its quorum.`,
    advice: `Move a member to another node. ${exemption(budget)}`,
    needsPerson: true,
  };
}

/** Batch work ends by itself, so here the PDB is never exceeded. */
function batchHold(budget: Budget, pod: Pod): Hold {
  return {
    id: 'budget',
    blocker: budget.subject,
    reason: `${budget.label} protects ${pod.name}, which has not finished.`,
    advice: `Waiting for it. ${exemption(budget)}`,
  };
}

/** An outage that our own drain has arranged is not unavoidable. */
function crowdedHold(budget: Budget, node: string, here: number, newcomer: Pod): Hold {
  const { namespace, name } = newcomer;
  return {
    id: 'crowded',
    blocker: budget.subject,
    reason: `${budget.label} has ${here} pods on ${node}, which is not drained, and ${name} came there after another node's drain.`,
    advice: 'Move that pod, or drain this stage too.',
    commands: [kubectl('To have it scheduled again', '-n', namespace, 'delete', 'pod', name)],
    needsPerson: true,
  };
}

/** The most pods that could be Ready on other nodes, however long we waited. */
function bestCaseElsewhere({ desired, excused, pods }: Budget, here: readonly Pod[]): number {
  const readyHere = here.filter(({ ready }) => ready).length;
  const unreadyHere = here.length - readyHere;
  // The excused replicas may be the very ones that are unready here, so they are not taken off twice.
  const neverReadyElsewhere = Math.max(excused, unreadyHere);
  const ifAllWantedPodsCame = desired - readyHere - neverReadyElsewhere;

  // During a surge there are more pods than are wanted, and those elsewhere may be enough by themselves.
  const placedElsewhere = Math.min(desired, pods.length - here.length);
  const ifAllPlacedPodsCame = placedElsewhere - excused;

  return Math.max(ifAllWantedPodsCame, ifAllPlacedPodsCame);
}

const held = (hold: Hold): Affordability => ({ kind: 'hold', hold });

/** The pods that a PDB guards even where its numbers would let them go. */
function evictionRefusal(budget: Budget, node: string, budgets: Budgets): Hold | undefined {
  const { view } = budgets.context;
  const isNeverEvicted = (pod: Pod): boolean =>
    budget.isUncountable === true || view.budgetsCovering(pod).length > 1;
  const here = podsOn(budget, node);
  const batch = here.find((pod) => isBatch(pod) && budgets.isAtStake(pod) && isNeverEvicted(pod));
  if (batch) return batchHold(budget, batch);
  if (budget.needs > 0 || budget.pods.some(({ ready }) => ready)) return undefined;
  const atStake = here.filter((pod) => budgets.isAtStake(pod));
  return {
    id: 'budget',
    blocker: budget.subject,
    reason: `${budget.label} has no Ready pod, and allows no disruption until it has one.`,
    advice: `Waiting for ${someOf(namesOf(atStake))}. ${exemption(budget)}`,
  };
}

export function affordability(
  budget: Budget,
  node: string,
  budgets: Budgets,
  isDrained: boolean,
): Affordability {
  const { label, desired, needs } = budget;
  const { view, firstDrainAt = Infinity } = budgets.context;
  const up = upElsewhere(budget, node);

  if (up >= needs && !budget.forbids) {
    const refused = budget.type === 'pdb' && evictionRefusal(budget, node, budgets);
    if (refused) return held(refused);
    const isSoleReplica = budget.type !== 'pdb' && desired === 1 && up === 0;
    if (!isSoleReplica) return { kind: 'within' };
    return { kind: 'unavoidable', note: `${label} has one replica, and it is on this node.` };
  }

  const here = podsOn(budget, node);
  // On a one-node cluster there is nowhere to move anything, so nothing is refused.
  const hasOtherNodes = view.nodes().length > 1;
  // A pod that has just come from another node can evidently move again.
  const newcomers = here.filter(({ createdAt }) => createdAt >= firstDrainAt);
  const staying = here.length - (isDrained ? newcomers.length : 0);
  const refused = hasOtherNodes && refusal(budget, node, staying);
  if (refused) return held(refused);

  const outcome = `${label} would have ${up} of ${desired} ready and needs ${needs}.`;
  const bestCase = bestCaseElsewhere(budget, here);
  if (up < bestCase) {
    const downElsewhere = budget.down.filter((pod) => pod.node !== node);
    return held(waitFor(budget, downElsewhere, outcome, budgets, bestCase));
  }

  const batch = here.find((pod) => isBatch(pod) && budgets.isAtStake(pod));
  if (batch) return held(batchHold(budget, batch));
  const couldBeSpread = hasOtherNodes && here.length > 1 && needs < desired;
  if (couldBeSpread && isDrained)
    return { kind: 'in-turn', note: `The drain moves the pods of ${label} one after another.` };
  const wasBuiltByUs = up === 0 && newcomers.length < here.length;
  if (couldBeSpread && wasBuiltByUs && newcomers[0])
    return held(crowdedHold(budget, node, here.length, newcomers[0]));
  return { kind: 'unavoidable', note: `${outcome} No waiting could change that.` };
}

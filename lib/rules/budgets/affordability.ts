/** Whether a budget can afford one node's restart. The safety of every workload rests on this file. */
import { formatDuration } from '../amounts';
import type { Hold } from '../hold';
import { isControllerKind, qualified, type Pod } from '../model';
import { IGNORE_ANNOTATION } from '../names';
import { someOf } from '../wording';
import type { Budget, BudgetContext } from './budgets';

export type Affordability =
  | { readonly kind: 'within' }
  /** No waiting could satisfy the budget, and the workload is otherwise whole. */
  | { readonly kind: 'unavoidable'; readonly note: string }
  | { readonly kind: 'hold'; readonly hold: Hold };

function exemption({ type, subject }: Budget): string {
  const annotated = type === 'pdb' || isControllerKind(subject.kind) ? 'it' : 'its pods';
  return `To go anyway, add '${qualified(subject)}' to gate.ignore, or annotate ${annotated} ${IGNORE_ANNOTATION}=true.`;
}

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
  const hasQuorum = budget.type === 'members' && desired >= 3;
  const majorityIsHere = podsHere * 2 > desired;
  if (!hasQuorum || !majorityIsHere) return undefined;
  return {
    id: 'quorum-on-node',
    blocker: subject,
    reason: `${label} has ${podsHere} of its ${desired} members on ${node} and would lose its quorum.`,
    advice: `Move a member to another node. ${exemption(budget)}`,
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

function isLongDown(pod: Pod, { view, claims, now, timeoutMs }: BudgetContext): boolean {
  const node = view.node(pod.node ?? '');
  const open = claims.get(pod.node ?? '');
  if (open) return open.overdue;
  const since = node && !node.ready ? node.readyChangedAt : pod.readyChangedAt;
  return now - since > timeoutMs;
}

const whereIs = (pod: Pod): string =>
  pod.node ? `${pod.name} on ${pod.node}` : `${pod.name} to be scheduled`;

function waitFor(
  budget: Budget,
  down: readonly Pod[],
  outcome: string,
  context: BudgetContext,
  bestCase: number,
): Hold {
  const hold = { id: 'budget', blocker: budget.subject, reason: outcome } as const;
  const longDown = down.filter((pod) => isLongDown(pod, context));
  const withoutThem = bestCase - Math.max(0, longDown.length - budget.excused);
  if (withoutThem < Math.min(budget.needs, bestCase)) {
    const names = someOf(longDown.map(({ name }) => name));
    const advice = `Repair ${names}, down for over ${formatDuration(context.timeoutMs)}. ${exemption(budget)}`;
    return { ...hold, advice, needsPerson: true };
  }
  const awaited = `Waiting for ${down.length > 0 ? someOf(down.map(whereIs)) : 'its missing pods'}.`;
  const isRoutine = down.length > 0 && down.every((pod) => context.claims.has(pod.node ?? ''));
  return { ...hold, advice: isRoutine ? awaited : `${awaited} ${exemption(budget)}`, isRoutine };
}

export function affordability(budget: Budget, node: string, context: BudgetContext): Affordability {
  const { label, desired, needs } = budget;
  const here = budget.podsByNode.get(node) ?? [];
  const downElsewhere = budget.down.filter((pod) => pod.node !== node);
  const upElsewhere = budget.pods.length - here.length - downElsewhere.length;

  if (upElsewhere >= needs && !budget.forbids) {
    const isSoleReplica = budget.type !== 'pdb' && desired === 1 && upElsewhere === 0;
    if (!isSoleReplica) return { kind: 'within' };
    return { kind: 'unavoidable', note: `${label} has one replica, and it is on this node.` };
  }

  // On a one-node cluster there is nowhere to move anything, so nothing is refused.
  const refused = context.view.nodes().length > 1 ? refusal(budget, node, here.length) : undefined;
  if (refused) return { kind: 'hold', hold: refused };

  const outcome = `${label} would have ${upElsewhere} of ${desired} ready and needs ${needs}.`;
  const bestCase = bestCaseElsewhere(budget, here);
  if (upElsewhere >= bestCase)
    return { kind: 'unavoidable', note: `${outcome} No waiting could change that.` };
  return { kind: 'hold', hold: waitFor(budget, downElsewhere, outcome, context, bestCase) };
}

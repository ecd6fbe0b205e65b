/** What a node with a spent budget waits for, and whether that will come by itself. */
import { formatDuration } from '../amounts';
import type { Hold } from '../hold';
import { isControllerKind, qualified, type Pod } from '../model';
import { IGNORE_ANNOTATION } from '../names';
import { namesOf, someNamed, someOf } from '../wording';
import type { Budget } from './budget';
import type { BudgetContext, Budgets } from './budgets';
import { isCrashLooping } from './workloads';

export function exemption({ type, subject }: Budget): string {
  const annotated = type === 'pdb' || isControllerKind(subject.kind) ? 'it' : 'its pods';
  return `To go anyway, add '${qualified(subject)}' to gate.ignore, or annotate ${annotated} ${IGNORE_ANNOTATION}=true.`;
}

function isLongDown(pod: Pod, context: BudgetContext): boolean {
  const { view, claims, takenAway, now, timeoutMs } = context;
  const node = view.node(pod.node ?? '');
  const open = claims.get(pod.node ?? '');
  if (open) return open.overdue;
  if (node && !node.ready) return now - node.readyChangedAt > timeoutMs;
  const nodeAwaySince = takenAway.get(pod.node ?? '')?.since ?? node?.pressure?.since ?? now;
  const since = pod.ready ? nodeAwaySince : pod.readyChangedAt;
  return now - since > timeoutMs;
}

function whereIs(pod: Pod, budgets: Budgets): string {
  const { name, node, ready } = pod;
  const { claims, now } = budgets.context;
  if (!node) return `${name} to be scheduled`;
  if (!ready || claims.has(node)) return `${name} on ${node}`;
  const trouble = budgets.troubleOn(node);
  if (trouble) return `${name} on ${node} (which ${trouble})`;
  return `${name} on ${node}${isCrashLooping(pod, now) ? ' to stop crashing' : ''}`;
}

/** A member is not replaced while it is Terminating, which on a dead node it stays. */
function strandedMember({ type, subject }: Budget, { view }: BudgetContext): Pod | undefined {
  if (type !== 'members') return undefined;
  return view
    .podsOf(subject)
    .find(
      ({ deletedAt, node }) => deletedAt !== undefined && view.node(node ?? '')?.ready === false,
    );
}

/** `bestCase` is the most pods that could be Ready on other nodes. */
export function waitFor(
  budget: Budget,
  down: readonly Pod[],
  reason: string,
  budgets: Budgets,
  bestCase: number,
): Hold {
  const { context } = budgets;
  const hold = { id: 'budget', blocker: budget.subject, reason } as const;

  const longDown = down.filter((pod) => isLongDown(pod, context));
  const bestCaseWithoutRepair = bestCase - Math.max(0, longDown.length - budget.excused);
  const enoughToGo = Math.min(budget.needs, bestCase);
  if (bestCaseWithoutRepair < enoughToGo) {
    const names = someOf(namesOf(longDown));
    const advice = `Repair ${names}, down for over ${formatDuration(context.timeoutMs)}. ${exemption(budget)}`;
    return { ...hold, advice, needsPerson: true };
  }

  const lacksPods = budget.pods.length < budget.desired;
  const stranded = lacksPods && down.length === 0 ? strandedMember(budget, context) : undefined;
  if (stranded) {
    const advice = `${stranded.name} is Terminating on ${stranded.node}, which is not Ready. Repair that node, or delete its Node if it is gone for good.`;
    return { ...hold, advice, needsPerson: isLongDown(stranded, context) };
  }

  const places = someNamed(down, (pod) => whereIs(pod, budgets));
  const awaited = `Waiting for ${places || 'its missing pods'}.`;
  const isRoutine = down.length > 0 && down.every((pod) => context.claims.has(pod.node ?? ''));
  if (isRoutine) return { ...hold, advice: awaited, isRoutine };
  const isUndated = lacksPods || down.some((pod) => isCrashLooping(pod, context.now));
  return { ...hold, advice: `${awaited} ${exemption(budget)}`, isUndated };
}

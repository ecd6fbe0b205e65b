import type { Budget, BudgetContext } from './budgets';
import type { Hold } from '../hold';
import { isControllerKind, qualified, type Pod } from '../model';
import { IGNORE_ANNOTATION } from '../names';
import type { OpenClaim } from '../rollout/rollout';
import { standing } from '../versions/version';
import { someOf } from '../wording';
import { workloadLabel, workloadRefOf } from './workloads';

export type Affordability =
  | { readonly kind: 'within' }
  /** No waiting could satisfy the budget, and the workload is otherwise whole. */
  | { readonly kind: 'unavoidable'; readonly note: string }
  | { readonly kind: 'hold'; readonly hold: Hold };

function exemption({ type, subject }: Budget): string {
  const annotated = type === 'pdb' || isControllerKind(subject.kind) ? 'it' : 'its pods';
  return `add '${qualified(subject)}' to gate.ignore, or annotate ${annotated} ${IGNORE_ANNOTATION}=true`;
}

const whereIs = (pod: Pod): string =>
  pod.node ? `${pod.name} on ${pod.node}` : `${pod.name} to be scheduled`;

function isUnsettled(pod: Pod, open: OpenClaim | undefined): boolean {
  const owner = open && workloadRefOf(pod);
  return open !== undefined && !(owner && open.settledOwners.includes(workloadLabel(owner)));
}

function refusal(budget: Budget, node: string, podsHere: number): Hold | undefined {
  const label = workloadLabel(budget.subject);
  if (budget.forbids) {
    return {
      id: 'budget-forbids',
      reason: `${label} ${budget.forbids}.`,
      remedy: `Waiting for its owner to allow a disruption. To go anyway, ${exemption(budget)}.`,
    };
  }
  if (budget.type === 'members' && budget.desired >= 3 && podsHere * 2 > budget.desired) {
    return {
      id: 'quorum-on-node',
      reason: `${label} has ${podsHere} of its ${budget.desired} members on ${node} and would lose its quorum.`,
      remedy: `Move a member to another node. To go anyway, ${exemption(budget)}.`,
    };
  }
  return undefined;
}

export function affordability(
  budget: Budget,
  node: string,
  { view, claims }: BudgetContext,
): Affordability {
  const { desired, needs, excused } = budget;
  const here = budget.pods.filter((pod) => pod.node === node);
  const elsewhere = budget.pods.filter((pod) => pod.node !== node);
  // A pod's status stays Ready while its kubelet is away, so its node has to vouch for it.
  const down = elsewhere.filter(
    (pod) =>
      !pod.ready ||
      isUnsettled(pod, claims.get(pod.node ?? '')) ||
      !view.node(pod.node ?? '')?.ready,
  );
  const up = elsewhere.length - down.length;
  if (up >= needs && !budget.forbids) {
    const sole = budget.type !== 'pdb' && desired === 1 && up === 0;
    return sole
      ? {
          kind: 'unavoidable',
          note: `${workloadLabel(budget.subject)} has one replica, and it is on this node.`,
        }
      : { kind: 'within' };
  }

  const refused = view.nodes().length > 1 ? refusal(budget, node, here.length) : undefined;
  if (refused) return { kind: 'hold', hold: refused };

  const outcome = `${workloadLabel(budget.subject)} would have ${up} of ${desired} ready and needs ${needs}.`;
  const readyHere = here.filter((pod) => pod.ready).length;
  const mostThatWaitingGives = Math.max(
    desired - readyHere - Math.max(excused, here.length - readyHere),
    Math.min(desired, elsewhere.length) - excused,
  );
  if (up >= mostThatWaitingGives)
    return { kind: 'unavoidable', note: `${outcome} No waiting could change that.` };

  const awaited = down.length > 0 ? someOf(down.map(whereIs)) : 'its missing pods';
  const ours = down.length > 0 && down.every((pod) => claims.has(pod.node ?? ''));
  return {
    kind: 'hold',
    hold: {
      id: 'budget',
      reason: outcome,
      remedy: `Waiting for ${awaited}.${ours ? '' : ` To go anyway, ${exemption(budget)}.`}`,
    },
  };
}

/** Nodes that have yet to restart and share a budget with this one, each by the share of it that it takes. The most entangled should go first. */
export function membersLeft(
  budgets: readonly Budget[],
  version: string,
  { view }: BudgetContext,
): number {
  const shares = new Map<string, number>();
  for (const { pods, desired, needs } of budgets) {
    for (const { node = '' } of pods) {
      if (standing(view.node(node)?.kubeletVersion ?? version, version) === 'behind')
        shares.set(node, Math.max(shares.get(node) ?? 0, 1 / Math.max(1, desired - needs)));
    }
  }
  return [...shares.values()].reduce((sum, share) => sum + share, 0);
}

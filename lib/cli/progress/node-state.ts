import { formatDuration, parseDuration } from '../../rules/amounts';
import { decide } from '../../rules/rollout/decide';
import { needsAPerson } from '../../rules/hold';
import { isFinished, type Node, type Plan } from '../../rules/model';
import { planLabel, SUC_LABEL } from '../../rules/names';
import { repairRemedy } from '../../rules/nodes/remedies';
import type { OpenClaim, Rollout } from '../../rules/rollout/rollout';
import { DEFAULT_TIMEOUT } from '../../rules/state/settings';
import { whyUnsettled } from '../../rules/nodes/settling';
import { cordons, targetOf } from '../../rules/rollout/stages';
import { haltedBy } from '../../rules/rollout/turn';
import { asRelease, standing } from '../../rules/versions/version';
import type { Subject } from '../subject';
import type { Explanation, NodeJob } from './jobs';

export type State = 'done' | 'restarting' | 'settling' | 'held' | 'waiting' | 'failed' | 'skipped';

export interface NodeState extends Partial<Explanation> {
  readonly state: State;
  /** The rollout cannot finish until a person acts. */
  readonly halts?: boolean;
}

const failed = ({ reason, remedy }: Explanation): NodeState => ({
  state: 'failed',
  reason,
  remedy,
  halts: true,
});

const canJudge = (subject: Subject): boolean =>
  subject.has('pods', 'deployments', 'statefulSets', 'disruptionBudgets', 'leases', 'ledgers');

function claimedState(
  subject: Subject,
  rollout: Rollout,
  open: OpenClaim,
  restarted: boolean,
): NodeState | undefined {
  const state = restarted ? 'settling' : 'restarting';
  if (!canJudge(subject)) return { state };
  const halt = haltedBy(rollout, open);
  if (halt) return failed(halt);
  if (!restarted) return { state };
  const trouble = whyUnsettled(rollout, open);
  // With no gate running, nobody is there to close the claim of a node that is back.
  const watched = subject.view
    .podsIn(rollout.namespace)
    .some((pod) => SUC_LABEL.plan in pod.labels && !isFinished(pod));
  return trouble || watched ? { state, reason: trouble && `it ${trouble}.` } : undefined;
}

function restartedState(node: Node, plan: Plan, { job }: NodeJob): NodeState {
  if (!node.ready) return { state: 'settling', reason: 'it is not Ready.' };
  if (job && !job.complete && node.cordoned)
    return { state: 'settling', reason: 'its Job has not ended.' };
  if (node.cordoned && cordons(plan))
    return {
      state: 'done',
      reason: 'it is still cordoned, and no Job will lift that.',
      remedy: `Unless that is meant: kubectl uncordon ${node.name}`,
    };
  return { state: 'done' };
}

function gateState(
  subject: Subject,
  rollout: Rollout,
  node: Node,
  plan: Plan,
  pod: string,
): NodeState {
  const unread = rollout.settings.waitFor.some(
    (entry) => !subject.snapshot.awaited.has(JSON.stringify(entry)),
  );
  if (unread || !canJudge(subject))
    return {
      state: 'held',
      reason: 'its gate is waiting.',
      remedy: `For the reason: kubectl -n ${plan.namespace} logs ${pod} -c prepare`,
    };
  const decision = decide(rollout, {
    node: node.name,
    plan: plan.name,
    hash: plan.latestHash ?? '',
    version: plan.latestVersion ?? '',
    pod,
  });
  if (decision.verdict !== 'hold') return { state: 'waiting' };
  const { reason, remedy } = decision.hold;
  return { state: 'held', reason, remedy, halts: needsAPerson(decision.hold) };
}

function behindState(subject: Subject, node: Node, plan: Plan, { job, pod }: NodeJob): NodeState {
  const rollout = subject.rolloutOf(plan);
  if (pod?.runningContainer === 'prepare') {
    return rollout
      ? gateState(subject, rollout, node, plan, pod.name)
      : { state: 'held', reason: 'its prepare step is waiting.' };
  }
  if (job?.complete || (!rollout && pod?.runningContainer)) return { state: 'restarting' };
  if (
    plan.latestHash &&
    node.labels[planLabel(plan.name)] === plan.latestHash &&
    subject.has('jobs')
  ) {
    const remedy = `Look at RKE2's log on the node. To run its Job again: kubectl label node ${node.name} ${planLabel(plan.name)}-`;
    return failed({
      reason: `SUC calls it done, but it ${node.ready ? `still runs ${node.kubeletVersion}` : 'is not Ready'}.`,
      remedy,
    });
  }
  if (!node.ready) return { state: 'held', reason: 'it is not Ready, so no Job can run on it.' };
  if (plan.conditions.some(({ reason }) => reason === 'Waiting'))
    return { state: 'held', reason: "the Plan's window is closed." };
  return { state: 'waiting' };
}

/** A node may be away for a reboot; past the gate's timeout it is not coming back by itself. */
function deadState(
  { snapshot }: Subject,
  node: Node,
  rollout: Rollout | undefined,
): NodeState | undefined {
  const timeoutMs = rollout?.settings.timeoutMs ?? parseDuration(DEFAULT_TIMEOUT) ?? 0;
  if (node.ready || snapshot.now - node.readyChangedAt <= timeoutMs) return undefined;
  return failed({
    reason: `it has not been Ready for over ${formatDuration(timeoutMs)}.`,
    remedy: repairRemedy(node, snapshot.now),
  });
}

/** By the kubelet's version. A Plan's status says Complete for nodes that never came back. */
export function stateOf(subject: Subject, node: Node, plan: Plan, nodeJob: NodeJob): NodeState {
  const target = targetOf(plan);
  if (!target) return { state: 'waiting' };
  const position = standing(node.kubeletVersion, target);
  if (position === 'past')
    return failed({
      reason: `it runs a later version than ${asRelease(target)}.`,
      remedy: `Set the version to ${node.kubeletVersion} or later.`,
    });
  const rollout = subject.rolloutOf(plan);
  const dead = deadState(subject, node, rollout);
  if (dead) return dead;
  // Even at the target, a node holds one of its Plan's slots until a Job has completed for it.
  if (nodeJob.trouble && (position === 'behind' || plan.applying.includes(node.name)))
    return failed(nodeJob.trouble);

  const open = rollout?.claims.get(node.name);
  const claimed =
    rollout && open && (open.state === 'current' || position === 'at')
      ? claimedState(subject, rollout, open, position === 'at')
      : undefined;
  return (
    claimed ??
    (position === 'at'
      ? restartedState(node, plan, nodeJob)
      : behindState(subject, node, plan, nodeJob))
  );
}

import { formatDuration, parseDuration } from '../../rules/amounts';
import { describeRemedy, type Hold, type HoldId } from '../../rules/hold';
import type { Node, Plan } from '../../rules/model';
import { GATE_NAME, planLabel } from '../../rules/names';
import { repairRemedy } from '../../rules/nodes/remedies';
import { whyUnsettled } from '../../rules/nodes/settling';
import { hasRestarted, type Rollout } from '../../rules/rollout/rollout';
import { cordons, isGated, targetOf } from '../../rules/rollout/stages';
import { DEFAULT_TIMEOUT } from '../../rules/state/settings';
import { isBehind } from '../../rules/versions/route';
import { asRelease, standing } from '../../rules/versions/version';
import type { Subject } from '../subject';
import type { Explanation, NodeJob } from './jobs';

export type State = 'done' | 'restarting' | 'settling' | 'held' | 'waiting' | 'failed' | 'skipped';

export interface NodeState extends Partial<Explanation>, Pick<Hold, 'blocker' | 'commands'> {
  readonly state: State;
  readonly hold?: HoldId;
  /** Of a soak that is running. */
  readonly leftMs?: number;
  /** The rollout cannot finish until a person acts. */
  readonly halts?: boolean;
}

const failed = ({ reason, remedy }: Explanation): NodeState => ({
  state: 'failed',
  reason,
  remedy,
  halts: true,
});

/** By node name, what the gate holds. Undefined if too little could be read to ask its rules. */
export type GateHolds = ReadonlyMap<string, Hold> | undefined;

function heldBy(hold: Hold, state: State, now = 0): NodeState {
  const { id, reason, blocker, commands, until, needsPerson: halts = false } = hold;
  const leftMs = id === 'soak' && until ? Math.max(0, until - now) : undefined;
  return {
    state,
    hold: id,
    reason,
    remedy: describeRemedy(hold),
    blocker,
    commands,
    leftMs,
    halts,
  };
}

function gatedState(
  node: Node,
  plan: Plan,
  rollout: Rollout | undefined,
  holds: GateHolds,
): NodeState {
  const hold = holds?.get(node.name);
  const open = rollout?.claims.get(node.name);
  if (hold)
    return heldBy(
      hold,
      hold.blocker?.name === node.name && hold.id === 'halted' ? 'failed' : 'held',
      rollout?.now,
    );

  const isAtTarget = !isBehind(node, targetOf(plan) ?? '');
  if (rollout && open && (isAtTarget || open.state === 'current')) {
    if (!isAtTarget && !hasRestarted(open)) return { state: 'restarting' };
    const trouble = holds && whyUnsettled(rollout, open);
    return { state: 'settling', reason: trouble && `it ${trouble}.` };
  }
  if (isAtTarget)
    return node.ready ? { state: 'done' } : { state: 'settling', reason: 'it is not Ready.' };
  if (holds) return { state: 'waiting' };
  return {
    state: 'held',
    reason: 'the gate has not admitted it.',
    remedy: `For the reason: kubectl -n ${plan.namespace} logs deployment/${GATE_NAME}`,
  };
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

function behindState(subject: Subject, node: Node, plan: Plan, { job, pod }: NodeJob): NodeState {
  if (pod?.runningContainer === 'prepare')
    return { state: 'held', reason: 'its prepare step is waiting.' };
  if (job?.complete || pod?.runningContainer) return { state: 'restarting' };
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
    remedy: describeRemedy(repairRemedy(node, snapshot.now)),
  });
}

/** By the kubelet's version. A Plan's status says Complete for nodes that never came back. */
export function stateOf(
  subject: Subject,
  node: Node,
  plan: Plan,
  nodeJob: NodeJob,
  holds: GateHolds,
): NodeState {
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
  // Even at the target, a node holds one of a stock Plan's slots until a Job has completed for it.
  const holdsSlot = !isGated(plan) && plan.applying.includes(node.name);
  if (nodeJob.trouble && (position === 'behind' || holdsSlot)) return failed(nodeJob.trouble);

  if (isGated(plan)) return gatedState(node, plan, rollout, holds);
  if (position === 'at') return restartedState(node, plan, nodeJob);
  return behindState(subject, node, plan, nodeJob);
}

/** What a person can do about a node that is not healthy. */
import { kubectl, rke2Rollout, type Command, type Remedy } from '../hold';
import type { Node } from '../model';
import { OPT_OUT_LABEL, SUC_LABEL } from '../names';
import type { Rollout } from '../rollout/rollout';
import { quoted } from '../wording';
import { hasLastingTrouble, isLongGone } from './node-health';
import { isServer } from './roles';
import { crashingComponents } from './static-pods';

export const leaveOut = ({ name }: Node): Command =>
  kubectl('To leave it out', 'label', 'node', name, `${OPT_OUT_LABEL}=disabled`, '--overwrite');

export const retry = ({ name }: Node): Command => rke2Rollout('To try again', 'retry', name);

export const accept = ({ name }: Node): Command =>
  rke2Rollout('To go on as it is, with every budget kept', 'accept', name);

/** For an agent, and for a server whose kubelet is away. */
export function repairRemedy(node: Node, now: number): Remedy {
  const { name } = node;
  if (!isServer(node)) return { advice: `Repair ${name}.`, commands: [leaveOut(node)] };
  if (isLongGone(node, now)) {
    const remove = kubectl('Only if it is gone for good', 'delete', 'node', name);
    return { advice: `Repair ${name}.`, commands: [remove] };
  }
  return {
    advice: `Repair ${name}, unless it is rebooting. See why on the host: journalctl -u rke2-server`,
  };
}

export function remedyFor(rollout: Rollout, broken: Node): Remedy {
  if (!broken.ready) return repairRemedy(broken, rollout.now);

  const { name } = broken;
  const onNode = `spec.nodeName=${name}`;
  const seeWhy = kubectl(
    'To see why',
    '-n',
    'kube-system',
    'get',
    'pods',
    '--field-selector',
    onNode,
  );
  const hasLasted =
    rollout.claims.get(name)?.overdue ??
    (crashingComponents(rollout, broken).length > 0 || hasLastingTrouble(rollout, broken));
  if (!hasLasted) return { advice: 'Waiting for it to settle.', commands: [seeWhy] };
  return {
    advice: `Repair ${name}, or put a version that mends it in this one's place, which it then gets first.`,
    commands: isServer(broken) ? [seeWhy] : [seeWhy, leaveOut(broken)],
  };
}

export function noJobRemedy({ namespace }: Rollout): Remedy {
  const controller = `${SUC_LABEL.controller},!${SUC_LABEL.plan}`;
  return {
    advice: 'The controller is down, or a quota or a policy refuses the Job.',
    commands: [kubectl('To see why', '-n', namespace, 'logs', '-l', controller)],
  };
}

/** For a pod that an admission policy, a quota or a missing account keeps from being created. */
export const refusalRemedy = (refusal: string): Remedy => ({
  advice: `The API server said: ${quoted(refusal)}. Meet that, as with podLabels, resources or images, or exempt the namespace. It is tried again by itself.`,
});

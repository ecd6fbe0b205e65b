/** A stage with `approval` holds those after it until a person has approved it at this version. */
import { rke2Rollout, type Hold } from '../hold';
import { planNamed, type Rollout, type Stage } from '../rollout/rollout';
import { asRelease } from '../versions/version';

export const isApproved = (rollout: Rollout, stage: Stage, version: string): boolean =>
  planNamed(rollout, stage.plan)?.approval?.version === version;

export function approvalHold(rollout: Rollout, stage: Stage, version: string): Hold | undefined {
  const { plan, name = plan, approval, nodes } = stage;
  if (!approval || nodes.length === 0 || isApproved(rollout, stage, version)) return undefined;
  return {
    id: 'approval',
    blocker: { kind: 'Plan', namespace: rollout.namespace, name: plan },
    reason: `${plan} has finished ${asRelease(version)}, and awaits approval.`,
    commands: [rke2Rollout('To go on', 'approve', name)],
  };
}

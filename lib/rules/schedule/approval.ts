/** A stage with `approval` holds what comes after it until a person has approved it at this version. */
import { rke2Rollout, type Hold } from '../hold';
import { planNamed, type Rollout, type Stage } from '../rollout/rollout';
import { asRelease } from '../versions/version';

export const isApproved = (rollout: Rollout, stage: Stage, version: string): boolean =>
  planNamed(rollout, stage.plan)?.approval?.version === version;

/** Even of a stage with no node: its only one may have been left out because the release broke it. */
export function approvalHold(rollout: Rollout, stage: Stage, version: string): Hold | undefined {
  const { plan, name = plan, approval, nodes } = stage;
  if (!approval || isApproved(rollout, stage, version)) return undefined;
  const state = nodes.length > 0 ? 'has finished' : 'has no node to try';
  return {
    id: 'approval',
    blocker: { kind: 'Plan', namespace: rollout.namespace, name: plan },
    reason: `${plan} ${state} ${asRelease(version)}, and awaits approval.`,
    commands: [rke2Rollout('To go on', 'approve', name)],
  };
}

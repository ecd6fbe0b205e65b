/** Whether a node is in a state to be given a Job. */
import { kubectl, nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import type { Rollout } from '../rollout/rollout';
import { kubeletTrouble } from './node-health';
import { repairRemedy } from './remedies';
import { hasOurCordon } from './settling';

export function kubeletHold(rollout: Rollout, node: Node): Hold | undefined {
  const { now, settings } = rollout;
  const trouble = kubeletTrouble(rollout, node);
  if (!trouble) return undefined;
  return {
    id: 'not-ready',
    blocker: nodeRef(node),
    reason: `it ${trouble}, so no Job can run on it.`,
    ...repairRemedy(node, now),
    needsPerson: !node.ready && now - node.readyChangedAt > settings.timeoutMs,
  };
}

export function cordonHold({ claims }: Rollout, node: Node): Hold | undefined {
  const open = claims.get(node.name);
  if (!node.cordoned || (open && hasOurCordon(open))) return undefined;
  return {
    id: 'cordoned',
    blocker: nodeRef(node),
    reason: "it has a cordon that is not this rollout's, so someone may be at work on it.",
    commands: [kubectl('When it may go', 'uncordon', node.name)],
  };
}

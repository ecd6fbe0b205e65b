import type { Hold } from '../hold';
import type { Node } from '../model';
import { remedyFor } from '../nodes/remedies';
import type { Rollout } from './rollout';
import { whyNotBack } from '../nodes/settling';

/** Names the node that matters most among those awaited: a dead one has no gate to speak for it. */
export function awaiting(rollout: Rollout, nodes: readonly Node[]): Omit<Hold, 'id'> | undefined {
  const node =
    nodes.find(({ ready }) => !ready) ??
    nodes.find(({ name }) => rollout.claims.has(name)) ??
    nodes[0];
  if (!node) return undefined;
  if (!node.ready)
    return { reason: `${node.name} is not Ready.`, remedy: remedyFor(rollout, node) };
  const open = rollout.claims.get(node.name);
  if (open)
    return {
      reason: `${node.name} ${whyNotBack(open) ?? 'is settling'}.`,
      remedy: 'Waiting for it to settle.',
    };
  return {
    reason: `${node.name} still runs ${node.kubeletVersion}.`,
    remedy: 'Waiting for it; its own gate says what holds it.',
  };
}

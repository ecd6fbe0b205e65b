import type { Hold } from './hold';
import type { Node } from './model';
import { OPT_OUT_LABEL, planLabel } from './names';
import { isServer } from './roles';
import type { Rollout } from './rollout';
import { whyNotBack } from './settling';
import { namesOf } from './wording';

export const leaveOut = ({ name }: Node): string =>
  `or leave it out with: kubectl label node ${name} ${OPT_OUT_LABEL}=disabled --overwrite`;

/** What to do about a node that is not coming back by itself. */
export function remedyFor({ stages }: Pick<Rollout, 'stages'>, broken: Node): string {
  if (!isServer(broken)) return `Repair ${broken.name}, ${leaveOut(broken)}`;
  const repair = `Repair ${broken.name}, or if it is gone for good: kubectl delete node ${broken.name}`;
  const stage = stages.find(({ nodes }) => nodes.includes(broken));
  const others = namesOf(stage?.nodes.filter((node) => node !== broken) ?? []);
  if (!stage || others.length === 0) return repair;
  const handBack = `kubectl label node ${others.join(' ')} ${planLabel(stage.plan)}=disabled --overwrite`;
  return `${repair} ; to give it a corrected version first, free the Plan's one slot until it is back: ${handBack}`;
}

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

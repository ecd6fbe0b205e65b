/** Whether a node is in a state to be given a Job. */
import { kubectl, nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import type { Rollout } from '../rollout/rollout';
import { isLongAway, kubeletTrouble } from './node-health';
import { hasForeignCordon } from './other-actors';
import { repairRemedy } from './remedies';
import { isServer } from './roles';

/** Several times as long as RKE2 was seen to take to label a new server. */
const JOINING_MS = 60_000;

export function kubeletHold(rollout: Rollout, node: Node): Hold | undefined {
  const trouble = kubeletTrouble(rollout, node);
  if (!trouble) return undefined;
  return {
    id: 'not-ready',
    blocker: nodeRef(node),
    reason: `it ${trouble}, so no Job can run on it.`,
    ...repairRemedy(node, rollout.now),
    needsPerson: isLongAway(rollout, node),
  };
}

export function pressureHold({ now, settings }: Rollout, node: Node): Hold | undefined {
  const { pressure } = node;
  if (!pressure) return undefined;
  return {
    id: 'pressure',
    blocker: nodeRef(node),
    reason: `it has ${pressure.type}, and its kubelet is evicting pods.`,
    commands: [kubectl('To see what it lacks', 'describe', 'node', node.name)],
    needsPerson: now - pressure.since > settings.timeoutMs,
  };
}

/** A server is Ready, and already an etcd member, before it has its role's label. Until then it looks like an agent. */
export function joiningHold({ view, now, settings }: Rollout): Hold | undefined {
  const mayBeServer = ({ rke2Command, createdAt }: Node): boolean =>
    rke2Command === undefined ? now - createdAt < JOINING_MS : rke2Command === 'server';
  const joining = view.nodes().find((node) => mayBeServer(node) && !isServer(node));
  if (!joining) return undefined;
  return {
    id: 'joining',
    blocker: nodeRef(joining),
    reason: `${joining.name} is joining, and has no role label yet.`,
    advice:
      'Waiting for RKE2 to label it. If that lasts, see why on the host: journalctl -u rke2-server',
    needsPerson: now - joining.createdAt > settings.timeoutMs,
  };
}

export function cordonHold(rollout: Rollout, node: Node): Hold | undefined {
  if (!hasForeignCordon(rollout, node)) return undefined;
  return {
    id: 'cordoned',
    blocker: nodeRef(node),
    reason: "it has a cordon that is not this rollout's, so someone may be at work on it.",
    commands: [kubectl('When it may go', 'uncordon', node.name)],
  };
}

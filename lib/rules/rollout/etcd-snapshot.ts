import { progressTowards } from '../state/ledger';
import type { Node } from '../model';
import { runsEtcd } from '../nodes/roles';
import { hasRestarted, type Rollout } from './rollout';
import { componentTroubles, crashingComponents } from '../nodes/static-pods';

/**
 * Whether the way back from this version exists. A version that corrects one which broke this server
 * keeps that one's snapshot: a new one would be of the broken cluster, and could prune the good one.
 */
export function hasSnapshot(rollout: Rollout, node: Node, version: string): boolean {
  const { ledger, claims } = rollout;
  if (progressTowards(ledger, version).snapshotTaken) return true;
  const open = claims.get(node.name);
  if (!open || !hasRestarted(open)) return false;
  const isBroken =
    componentTroubles(rollout, node).length > 0 || crashingComponents(rollout, node).length > 0;
  if (!isBroken) return false;
  const { snapshotTaken = false } = progressTowards(ledger, open.claim.version);
  return open.claim.snapshotOf !== undefined || snapshotTaken;
}

/** A member whose etcd keeps crashing has nothing to save, and leaves it to the next. */
export function takesSnapshot(rollout: Rollout, node: Node, version: string): boolean {
  if (!rollout.settings.etcdSnapshot || !runsEtcd(node)) return false;
  const hasPeers = rollout.view.nodes().some((other) => other !== node && runsEtcd(other));
  const leavesItToAPeer = hasPeers && crashingComponents(rollout, node).includes('etcd');
  return !leavesItToAPeer && !hasSnapshot(rollout, node, version);
}

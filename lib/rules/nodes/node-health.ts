import type { Node } from '../model';
import type { Rollout } from '../rollout/rollout';
import { componentTroubles, shakyComponents, type Component } from './static-pods';

/** A kubelet renews every 10 s. Below the default `settle`, so that one which dies on its return cannot settle. */
const LEASE_FRESH_MS = 25_000;
/** Longer than a reboot. Deleting a server's Node takes it out of etcd, so nobody is told to before then. */
const GONE_AFTER_MS = 15 * 60_000;
const QUORUM_COMPONENTS: readonly Component[] = ['etcd', 'kube-apiserver'];

type Moment = Pick<Rollout, 'now' | 'view'>;

export const isLeaseFresh = ({ now, view }: Moment, node: string): boolean =>
  now - view.leaseRenewedAt(node) <= LEASE_FRESH_MS;

export function kubeletTrouble(moment: Moment, node: Node): string | undefined {
  if (!node.ready) return 'is not Ready';
  // Ready lags a dead kubelet, and never changes if the controller manager died with it.
  return isLeaseFresh(moment, node.name) ? undefined : 'has stopped renewing its Lease';
}

/** Under pressure, a kubelet evicts its pods and refuses new ones. */
export const hostTrouble = (moment: Moment, node: Node): string | undefined =>
  kubeletTrouble(moment, node) ?? (node.pressure && `has ${node.pressure.type}`);

/** What is wrong with a node's kubelet or its share of the control plane, phrased to follow its name. */
export const nodeTrouble = (rollout: Rollout, node: Node): string | undefined =>
  hostTrouble(rollout, node) ?? componentTroubles(rollout, node)[0]?.trouble;

/**
 * Why the server `other` cannot stand in for `restarting`. A scheduler or kube-proxy that is broken
 * on both does not count: the restart takes nothing more away, and may be what mends it.
 */
export function standInTrouble(
  rollout: Rollout,
  other: Node,
  restarting: Node,
): string | undefined {
  const alreadyLost = componentTroubles(rollout, restarting)
    .map(({ component }) => component)
    .filter((component) => !QUORUM_COMPONENTS.includes(component));
  const broken = componentTroubles(rollout, other).find(
    ({ component }) => !alreadyLost.includes(component),
  );
  const shaky = shakyComponents(rollout, other).find((one) => QUORUM_COMPONENTS.includes(one));
  return (
    hostTrouble(rollout, other) ??
    broken?.trouble ??
    (shaky && `has had its ${shaky} crash-looping`)
  );
}

export const isLongAway = ({ now, settings }: Rollout, node: Node): boolean =>
  !node.ready && now - node.readyChangedAt > settings.timeoutMs;

/** For longer than `gate.timeout`, so it will not pass by itself. */
export function hasLastingTrouble(rollout: Rollout, node: Node): boolean {
  const { now, settings } = rollout;
  const hasLasted = ({ since = now }: { since?: number } = {}): boolean =>
    now - since > settings.timeoutMs;
  return (
    isLongAway(rollout, node) ||
    hasLasted(node.pressure) ||
    componentTroubles(rollout, node).some(hasLasted)
  );
}

export const isLongGone = ({ ready, readyChangedAt }: Node, now: number): boolean =>
  !ready && readyChangedAt > 0 && now - readyChangedAt > GONE_AFTER_MS;

import type { Node } from './model';
import { runsApiServer, runsEtcd } from './roles';
import type { Observed } from './rollout';

export const CONTROL_PLANE_PODS = { namespace: 'kube-system', selector: { matchLabels: { tier: 'control-plane' } } } as const;

/** What is wrong with a server, phrased to follow its name. */
export function serverTrouble({ view, now }: Observed, server: Node): string | undefined {
  if (!server.ready) return 'is not Ready';
  // Ready lags a dead kubelet, and never changes if the controller manager died with it.
  if ((view.lease(server.name)?.expiresAt ?? 0) < now) return 'has stopped renewing its Lease';
  const ready = view.podsIn(CONTROL_PLANE_PODS.namespace, CONTROL_PLANE_PODS.selector).filter((pod) => pod.node === server.name && pod.ready);
  const needed = [...(runsEtcd(server) ? ['etcd'] : []), ...(runsApiServer(server) ? ['kube-apiserver'] : [])];
  const missing = needed.find((component) => !ready.some((pod) => pod.labels.component === component));
  return missing && `has no Ready ${missing} pod`;
}

import type { Node } from './model';
import { runsApiServer, runsEtcd } from './roles';
import type { Observed } from './rollout';
import { standing } from './version';

const CONTROL_PLANE_PODS = { matchLabels: { tier: 'control-plane' } };
/** A kubelet renews every 10 s. Below the default `settle`, so that one which dies on its return cannot settle. */
const LEASE_FRESH_MS = 25_000;

function controlPlaneTrouble({ view }: Observed, node: Node): string | undefined {
  for (const component of [
    ...(runsEtcd(node) ? ['etcd'] : []),
    ...(runsApiServer(node) ? ['kube-apiserver'] : []),
  ]) {
    const pod = view
      .podsIn('kube-system', CONTROL_PLANE_PODS)
      .find((one) => one.node === node.name && one.ready && one.labels.component === component);
    if (!pod) return `has no Ready ${component} pod`;
    // The old API server outlives the restart, and is Ready until the new kubelet replaces it.
    const release = /:(v[\d.]+-rke2r\d+)/.exec(pod.image ?? '')?.[1];
    if (release && standing(node.kubeletVersion, release) === 'past')
      return `still runs the ${component} of ${release}`;
  }
  return undefined;
}

/** What is wrong with a node's kubelet or its share of the control plane, phrased to follow its name. */
export function nodeTrouble(observed: Observed, node: Node): string | undefined {
  if (!node.ready) return 'is not Ready';
  // Ready lags a dead kubelet, and never changes if the controller manager died with it.
  if (observed.now - (observed.view.lease(node.name)?.renewedAt ?? 0) > LEASE_FRESH_MS)
    return 'has stopped renewing its Lease';
  return controlPlaneTrouble(observed, node);
}

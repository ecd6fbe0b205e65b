import type * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { APP_NAME_LABEL, CONTROL_PLANE_LABEL, HOSTNAME_LABEL, OS_LABEL } from '../rules/names';

/** Puts an app's one pod on a server, tainted or not, and moves it to another if that server dies. */
export function onServers(
  appName: string,
  leaveAfterSeconds: number,
): Pick<k8s.PodSpec, 'affinity' | 'tolerations'> {
  const matchExpressions = [
    { key: CONTROL_PLANE_LABEL, operator: 'Exists' },
    { key: OS_LABEL, operator: 'In', values: ['linux'] },
  ];
  // The first match counts, so these still move it off a dead node; the last lets it onto a tainted or cordoned one.
  const leaveDeadNodes = ['not-ready', 'unreachable'].map((state) => ({
    key: `node.kubernetes.io/${state}`,
    operator: 'Exists',
    effect: 'NoExecute',
    tolerationSeconds: leaveAfterSeconds,
  }));
  // That would let it back onto the dead node too, but for the pod that is stuck there.
  const itself = {
    labelSelector: { matchLabels: { [APP_NAME_LABEL]: appName } },
    topologyKey: HOSTNAME_LABEL,
  };
  return {
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{ matchExpressions }],
        },
      },
      podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [itself] },
    },
    tolerations: [...leaveDeadNodes, { operator: 'Exists' }],
  };
}

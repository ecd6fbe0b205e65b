import { hasStatus, type Api } from '../kube/api';
import { pods } from '../kube/resources';
import type { Plan } from '../rules/model';
import { IMAGE_CHECK_LABEL } from '../rules/names';
import { UNPRIVILEGED } from '../rules/security';
import type { PodTask } from './task';

/** Runs the upgrade image as a no-op on the node. The gate's pod owns it, so it goes when the Job does. */
export async function startImageCheck(
  api: Api,
  task: PodTask,
  { spec }: Plan,
  attempt: number,
  imagePullPolicy: string,
): Promise<void> {
  const pod = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `image-check-${task.podUid}-${attempt}`,
      labels: { [IMAGE_CHECK_LABEL]: task.version },
      ownerReferences: [
        { apiVersion: 'v1', kind: 'Pod', name: task.pod, uid: task.podUid, controller: true },
      ],
    },
    spec: {
      nodeName: task.node,
      restartPolicy: 'OnFailure',
      // The new version may be the fix for a broken CNI.
      hostNetwork: true,
      automountServiceAccountToken: false,
      serviceAccountName: spec.serviceAccountName,
      priorityClassName: spec.priorityClassName,
      imagePullSecrets: spec.imagePullSecrets,
      tolerations: [{ operator: 'Exists' }],
      containers: [
        {
          name: 'check',
          image: `${spec.upgrade?.image}:${task.version}`,
          imagePullPolicy,
          command: ['true'],
          securityContext: UNPRIVILEGED,
        },
      ],
    },
  };
  try {
    await api.write('create', pods(task.namespace).path, pod);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
}

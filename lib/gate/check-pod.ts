/** The pod that checks one host. It mounts the host read-only, and preempts nothing. */
import { REPORT_SCRIPT, VERSION_VARIABLE } from '../rules/hosts/script';
import { HOST_CHECK_CONTAINER, IMAGE_CHECK_LABEL, NO_PREEMPTION_CLASS } from '../rules/names';
import type { Action } from '../rules/rollout/actions';
import { UNPRIVILEGED } from '../rules/security';

type CheckHost = Extract<Action, { type: 'check-host' }>;

/** config.yaml is for root's eyes only, and SELinux hides the host's files from an ordinary container. */
const READS_HOST = {
  runAsUser: 0,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ['ALL'], add: ['DAC_READ_SEARCH'] },
  seLinuxOptions: { type: 'spc_t' },
};

function containersOf({ plan, version, pullPolicy, runtimeImage }: CheckHost) {
  const check = {
    name: HOST_CHECK_CONTAINER,
    image: `${plan.spec.upgrade?.image}:${version}`,
    imagePullPolicy: pullPolicy,
    command: ['sh', '-ec', REPORT_SCRIPT],
    env: [{ name: VERSION_VARIABLE, value: version }],
    securityContext: READS_HOST,
    volumeMounts: [{ name: 'host', mountPath: '/host', readOnly: true }],
  };
  if (!runtimeImage) return { containers: [check] };
  // Only its pull matters. One that came from a tarball is present, and is in no registry.
  const pull = {
    name: 'runtime-image',
    image: runtimeImage,
    imagePullPolicy: 'IfNotPresent',
    command: ['/bin/runc', '--version'],
    securityContext: UNPRIVILEGED,
  };
  return { initContainers: [check], containers: [pull] };
}

export function checkPod(action: CheckHost): object {
  const { node, plan, version } = action;
  const { name, uid, spec } = plan;
  return {
    metadata: {
      name: `rke2-upgrade-check-${node.uid}`,
      labels: { [IMAGE_CHECK_LABEL]: version },
      ownerReferences: [{ apiVersion: 'upgrade.cattle.io/v1', kind: 'Plan', name, uid }],
    },
    spec: {
      nodeName: node.name,
      restartPolicy: 'Never',
      // The new version may be the fix for a broken CNI.
      hostNetwork: true,
      automountServiceAccountToken: false,
      serviceAccountName: spec.serviceAccountName,
      priorityClassName: NO_PREEMPTION_CLASS,
      imagePullSecrets: spec.imagePullSecrets,
      tolerations: [{ operator: 'Exists' }],
      volumes: [{ name: 'host', hostPath: { path: '/' } }],
      ...containersOf(action),
    },
  };
}

/** The pod that checks one host. It changes nothing there, and preempts nothing. */
import { checkPodName } from '../rules/hosts/check-pods';
import { taggedAs } from '../rules/versions/version';
import { REPORT_SCRIPT, VERSION_VARIABLE } from '../rules/hosts/script';
import type { Plan } from '../rules/model';
import { HOST_CHECK_CONTAINER, IMAGE_CHECK_LABEL, NO_PREEMPTION_CLASS } from '../rules/names';
import { isWindows } from '../rules/nodes/roles';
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

const HOST_PROCESS = {
  windowsOptions: { hostProcess: true, runAsUserName: 'NT AUTHORITY\\SYSTEM' },
};

const upgradeImage = ({ plan, version, common }: CheckHost) => ({
  name: HOST_CHECK_CONTAINER,
  image: taggedAs(plan.spec.upgrade?.image ?? '', version),
  imagePullPolicy: common.imagePullPolicy,
  resources: common.podResources,
});

/** The Job's own script, told to stop before it changes anything. */
function onWindows(action: CheckHost) {
  const { command, envs = [] } = action.plan.spec.upgrade ?? {};
  const env = [
    ...envs,
    { name: 'SYSTEM_UPGRADE_NODE_NAME', value: action.node.name },
    { name: VERSION_VARIABLE, value: action.version },
    { name: 'RKE2_UPGRADE_CHECK_ONLY', value: 'true' },
  ];
  return { containers: [{ ...upgradeImage(action), command, env, securityContext: HOST_PROCESS }] };
}

function onLinux(action: CheckHost) {
  const { version, runtimeImage } = action;
  const volumes = [{ name: 'host', hostPath: { path: '/' } }];
  const check = {
    ...upgradeImage(action),
    command: ['sh', '-ec', REPORT_SCRIPT],
    env: [{ name: VERSION_VARIABLE, value: version }],
    securityContext: READS_HOST,
    volumeMounts: [{ name: 'host', mountPath: '/host', readOnly: true }],
  };
  if (!runtimeImage) return { volumes, containers: [check] };
  // Only its pull matters. One that came from a tarball is present, and is in no registry.
  const pull = {
    name: 'runtime-image',
    image: runtimeImage,
    imagePullPolicy: 'IfNotPresent',
    command: ['/bin/runc', '--version'],
    resources: action.common.podResources,
    securityContext: UNPRIVILEGED,
  };
  return { volumes, initContainers: [check], containers: [pull] };
}

/** So that an uninstall takes the pod with it. */
export const ownedBy = ({ name, uid }: Plan) => [
  { apiVersion: 'upgrade.cattle.io/v1', kind: 'Plan', name, uid },
];

export function checkPod(action: CheckHost): object {
  const { node, plan, version } = action;
  const { spec } = plan;
  return {
    metadata: {
      name: checkPodName(node),
      labels: { ...action.common.podLabels, [IMAGE_CHECK_LABEL]: version },
      ownerReferences: ownedBy(plan),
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
      ...(isWindows(node) ? onWindows(action) : onLinux(action)),
    },
  };
}

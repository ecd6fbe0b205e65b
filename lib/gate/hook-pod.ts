/** The pod that runs a hook for one node. */
import { HOOK_LABEL, HOOK_NODE_LABEL, NO_PREEMPTION_CLASS } from '../rules/names';
import { isServer } from '../rules/nodes/roles';
import type { Action } from '../rules/rollout/actions';
import { literal } from '../rules/wording';
import { ownedBy } from './check-pod';

type RunHook = Extract<Action, { type: 'run-hook' }>;

const variablesOf = ({ hook, node, plan, from, to }: RunHook): Record<string, string> => ({
  RKE2_UPGRADE_HOOK: hook,
  RKE2_UPGRADE_NODE: node.name,
  RKE2_UPGRADE_ROLE: isServer(node) ? 'server' : 'agent',
  RKE2_UPGRADE_PLAN: plan.name,
  RKE2_UPGRADE_FROM: from,
  RKE2_UPGRADE_TO: to,
});

/** An image with no shell can still be given `$(RKE2_UPGRADE_NODE)`. Everything else stays text. */
const withOurVariables = (word: string): string =>
  literal(word).replace(/\$(\$\(RKE2_UPGRADE_[A-Z]+\))/g, '$1');

function containerOf(action: RunHook): object {
  const { image, command, args, env = {}, envFromSecret } = action.settings;
  const variables = [...Object.entries(variablesOf(action)), ...Object.entries(env)];
  return {
    name: 'hook',
    image,
    imagePullPolicy: action.common.imagePullPolicy,
    resources: action.common.podResources,
    command: command?.map(withOurVariables),
    args: args?.map(withOurVariables),
    env: variables.map(([name, value]) => ({ name, value: withOurVariables(value) })),
    envFrom: envFromSecret && [{ secretRef: { name: envFromSecret } }],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: {
      allowPrivilegeEscalation: false,
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}

export function hookPod(action: RunHook): object {
  const { podName, hook, node, plan, hosts, settings } = action;
  const nodeSelectorTerms = hosts.map((name) => ({
    matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }],
  }));
  return {
    metadata: {
      name: podName,
      labels: { ...action.common.podLabels, [HOOK_LABEL]: hook, [HOOK_NODE_LABEL]: node.uid },
      ownerReferences: ownedBy(plan),
    },
    spec: {
      restartPolicy: 'Never',
      activeDeadlineSeconds: Math.ceil(settings.timeout / 1000),
      serviceAccountName: settings.serviceAccountName,
      automountServiceAccountToken: settings.serviceAccountName !== undefined,
      priorityClassName: NO_PREEMPTION_CLASS,
      imagePullSecrets: plan.spec.imagePullSecrets,
      affinity: {
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
      },
      tolerations: [{ operator: 'Exists' }],
      containers: [containerOf(action)],
    },
  };
}

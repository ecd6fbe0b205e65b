/** A controller and Plans as clusters have them before they adopt ours: with upstream's names, selector and habits. */
const namespace = 'system-upgrade';
const NAME = 'system-upgrade-controller';
const RBAC = 'rbac.authorization.k8s.io';
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

function roleWithBinding(kind: string, metadata: object, boundTo = NAME) {
  const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
  const subjects = [{ kind: 'ServiceAccount', name: 'system-upgrade', namespace }];
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata: { ...metadata, name: NAME }, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata: { ...metadata, name: 'system-upgrade' },
      roleRef: { apiGroup: RBAC, kind, name: boundTo },
      subjects,
    },
  ];
}

export function oldController(clusterRole?: string): any[] {
  const labels = { 'upgrade.cattle.io/controller': NAME };
  const fields = {
    NAME: "metadata.labels['upgrade.cattle.io/controller']",
    NAMESPACE: 'metadata.namespace',
    NODE_NAME: 'spec.nodeName',
  };
  const container = {
    name: NAME,
    image: `rancher/${NAME}:v0.20.1`,
    // With no apiVersion, which matters to a server-side apply.
    env: Object.entries(fields).map(([name, fieldPath]) => ({
      name: `SYSTEM_UPGRADE_CONTROLLER_${name}`,
      valueFrom: { fieldRef: { fieldPath } },
    })),
    envFrom: [{ configMapRef: { name: 'default-controller-env' } }],
  };
  const data = {
    SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE: 'rancher/kubectl:v1.30.3',
    SYSTEM_UPGRADE_JOB_BACKOFF_LIMIT: '99',
  };
  const pod = {
    serviceAccountName: 'system-upgrade',
    tolerations: [{ operator: 'Exists' }],
    containers: [container],
  };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'system-upgrade', namespace } },
    ...roleWithBinding('Role', { namespace }),
    ...roleWithBinding('ClusterRole', {}, clusterRole),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'default-controller-env', namespace },
      data,
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: NAME, namespace },
      spec: {
        selector: { matchLabels: labels },
        strategy: { type: 'Recreate' },
        template: { metadata: { labels }, spec: pod },
      },
    },
  ];
}

export function oldPlans(
  target: object = { channel: 'https://update.rke2.io/v1-release/channels/stable' },
  ...optIn: object[]
): any[] {
  const image = 'rancher/rke2-upgrade';
  const plan = (name: string, role: object, more = {}) => ({
    apiVersion: 'upgrade.cattle.io/v1',
    kind: 'Plan',
    metadata: { name, namespace },
    spec: {
      ...{ concurrency: 1, cordon: true, serviceAccountName: 'system-upgrade', upgrade: { image } },
      nodeSelector: { matchExpressions: [{ key: CONTROL_PLANE, ...role }, ...optIn] },
      ...target,
      ...more,
    },
  });
  return [
    plan('server-plan', { operator: 'In', values: ['true'] }),
    plan(
      'agent-plan',
      { operator: 'DoesNotExist' },
      { prepare: { image, args: ['prepare', 'server-plan'] } },
    ),
  ];
}

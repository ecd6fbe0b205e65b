export interface NodeSpec {
  name: string;
  role: 'server' | 'etcd' | 'control-plane' | 'agent' | 'windows';
  version?: string;
  labels?: Record<string, string>;
  taints?: object[];
  /** What happens when the upgrade container runs there. */
  restart?: 'returns' | 'never-returns' | 'stays-old';
  /** Static pods that its config.yaml turns off. */
  disabled?: string[];
  /** What RKE2 was started with. */
  args?: string[];
  podLimit?: number;
}

const several =
  (role: NodeSpec['role'], prefix: string) =>
  (count: number, extra: Partial<NodeSpec> = {}): NodeSpec[] =>
    Array.from({ length: count }, (_, index) => ({
      name: `${prefix}-${index + 1}`,
      role,
      ...extra,
    }));

export const servers = several('server', 'server');
export const etcdOnly = several('etcd', 'etcd');
export const controlPlaneOnly = several('control-plane', 'control');
export const agents = several('agent', 'agent');
export const windows = several('windows', 'windows');
export const names = (nodes: NodeSpec[]) => nodes.map(({ name }) => name);

export const hasEtcd = ({ role }: NodeSpec) => role === 'server' || role === 'etcd';
export const hasApiServer = ({ role }: NodeSpec) => role === 'server' || role === 'control-plane';
export const podLimitOf = ({ podLimit = 110 }: NodeSpec) => podLimit;
export const componentsOf = (spec: NodeSpec) =>
  [
    ...(hasEtcd(spec) ? ['etcd'] : []),
    ...(hasApiServer(spec) ? ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] : []),
    ...(spec.role === 'windows' ? [] : ['kube-proxy']),
  ].filter((component) => !spec.disabled?.includes(component));

const imageOf = (component: string, release: string) =>
  component === 'etcd'
    ? 'rancher/hardened-etcd:v3.6.7-k3s1-build20260126'
    : `rancher/hardened-kubernetes:${release.replace('+', '-')}-build20260804`;

export const kubeletVersionOf = ({ role }: NodeSpec, release: string) =>
  role === 'windows' ? release.split('+')[0] : release;

/** A Node with the labels that RKE2 gives it. */
export function nodeManifest(spec: NodeSpec, version: string) {
  const labels = {
    'kubernetes.io/hostname': spec.name,
    'kubernetes.io/os': spec.role === 'windows' ? 'windows' : 'linux',
    ...(hasEtcd(spec) && { 'node-role.kubernetes.io/etcd': 'true' }),
    ...(hasApiServer(spec) && { 'node-role.kubernetes.io/control-plane': 'true' }),
    ...spec.labels,
  };
  const command = hasEtcd(spec) || hasApiServer(spec) ? 'server' : 'agent';
  const args = JSON.stringify([command, ...(spec.args ?? [])]);
  const capacity = { cpu: '16', memory: '64Gi', pods: String(podLimitOf(spec)) };
  const status = {
    capacity,
    allocatable: capacity,
    ...nodeStatus(kubeletVersionOf(spec, version), 'True'),
  };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: spec.name, labels, annotations: { 'rke2.io/node-args': args } },
    spec: { taints: spec.taints },
    status,
  };
}

export const nodeStatus = (kubeletVersion: string, ready: string) => ({
  nodeInfo: { kubeletVersion },
  conditions: [{ type: 'Ready', status: ready, lastTransitionTime: new Date().toISOString() }],
});

export function staticPodManifest(node, component: string, release: string) {
  const { name, uid } = node.metadata;
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${component}-${name}`,
      namespace: 'kube-system',
      labels: { component, tier: 'control-plane' },
      annotations: { 'kubernetes.io/config.mirror': component },
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name, uid, controller: true }],
    },
    spec: {
      nodeName: name,
      priorityClassName: 'system-cluster-critical',
      tolerations: [{ operator: 'Exists' }],
      containers: [{ name: component, image: imageOf(component, release) }],
    },
  };
}

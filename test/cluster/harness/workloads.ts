export interface WorkloadSpec {
  name: string;
  kind?: 'StatefulSet' | 'Deployment' | 'ReplicaSet' | 'DaemonSet';
  /** Pods are spread evenly over these nodes and, unless `movable`, can run nowhere else. */
  on?: string[];
  movable?: boolean;
  replicas?: number;
  warmUpMs?: number;
  /** Its containers outlive their node's restart and only blip unready, instead of restarting and warming up. */
  survives?: boolean;
  crashes?: boolean;
  pdb?: object;
  /** How many of its pods the observer lets be down at once. */
  mayLose?: number;
  /** How many become Ready to begin with, if not all. */
  ready?: number;
}

export const replicasOf = ({ replicas, on }: WorkloadSpec) => replicas ?? on?.length;

function placement({ name, on, movable }: WorkloadSpec) {
  if (!on) return {};
  const term = {
    matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: on }],
  };
  const siblings = {
    labelSelector: { matchLabels: { app: name } },
    topologyKey: 'kubernetes.io/hostname',
  };
  if (movable) {
    const nodeAffinity = {
      preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference: term }],
    };
    return {
      affinity: {
        nodeAffinity,
        podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [siblings] },
      },
    };
  }
  return {
    affinity: {
      nodeAffinity: {
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] },
      },
    },
    topologySpreadConstraints: [{ ...siblings, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }],
  };
}

export function podTemplate(spec: WorkloadSpec) {
  const annotations = {
    'test/warm-up-ms': String(spec.warmUpMs ?? 0),
    'test/survives': String(spec.survives ?? false),
    'test/crashes': String(spec.crashes ?? false),
  };
  return {
    metadata: { labels: { app: spec.name }, annotations },
    spec: { containers: [{ name: 'app', image: 'app' }], ...placement(spec) },
  };
}

export const pdbManifest = (name: string, matchLabels: object, spec: object) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name, namespace: 'default' },
  spec: { selector: { matchLabels }, ...spec },
});

export function workloadManifests(spec: WorkloadSpec): any[] {
  const { name, kind = 'StatefulSet' } = spec;
  const byKind = {
    StatefulSet: { replicas: replicasOf(spec), serviceName: name, podManagementPolicy: 'Parallel' },
    Deployment: { replicas: replicasOf(spec) },
    ReplicaSet: { replicas: replicasOf(spec) },
    DaemonSet: { updateStrategy: { type: 'OnDelete' } },
  };
  const workload = {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, namespace: 'default' },
    spec: {
      selector: { matchLabels: { app: name } },
      template: podTemplate(spec),
      ...byKind[kind],
    },
  };
  return [workload, ...(spec.pdb ? [pdbManifest(name, { app: name }, spec.pdb)] : [])];
}

/** A pod of an operator's own kind. Its owner is a kind that does not exist, which the garbage collector leaves alone. */
export function operatorPod(
  owner: { kind: string; name: string },
  name: string,
  node: string,
  labels: object,
  { warmUpMs = 0, restartPolicy = 'Always' } = {},
) {
  const { metadata, spec } = podTemplate({ name: owner.name, warmUpMs });
  const ownerReferences = [
    { apiVersion: 'operator.test/v1', ...owner, uid: `uid-of-${owner.name}`, controller: true },
  ];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      ...metadata,
      name,
      namespace: 'default',
      labels: { ...metadata.labels, ...labels },
      ownerReferences,
    },
    spec: { ...spec, nodeName: node, restartPolicy },
  };
}

export function crdManifest(group: string, version: string, kind: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = {
    openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}

/** Its pods run until the test finishes them. */
export function longJob(name: string, on: string[], annotations = {}) {
  const { metadata, spec } = podTemplate({ name, on });
  Object.assign(metadata.annotations, { 'test/runs-on': 'true' }, annotations);
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name, namespace: 'default' },
    spec: {
      parallelism: on.length,
      template: { metadata, spec: { ...spec, restartPolicy: 'Never' } },
    },
  };
}

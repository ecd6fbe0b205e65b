/** Clusters as `kubectl get -o json` would show them, for tests that need no control plane. */
import {
  componentsOf,
  nodeManifest,
  staticPodManifest,
  type NodeSpec,
} from '../cluster/harness/nodes';
import { pdbManifest, workloadManifests, type WorkloadSpec } from '../cluster/harness/workloads';
import { find, NEW, OLD, synth } from './synth';

export const NOW = Date.parse('2027-01-02T12:00:00Z');
export const TAG = NEW.replace('+', '-');
export const HASH = 'hash';
export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

const readiness = (ready: boolean, since = 3600) => [
  { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: ago(since) },
];
const inNamespace = (name: string, more = {}) => ({ name, namespace: 'system-upgrade', ...more });

export interface NodeState extends NodeSpec {
  /** For how many seconds it has not been Ready. */
  downFor?: number;
  cordoned?: boolean;
  annotations?: Record<string, string>;
}

export function nodeObjects(spec: NodeState): any[] {
  const { name, version = OLD, downFor, cordoned } = spec;
  const node: any = nodeManifest(spec, version);
  node.metadata.uid = `uid-${name}`;
  Object.assign(node.metadata.annotations, spec.annotations);
  node.spec.unschedulable = cordoned;
  node.status.conditions = readiness(downFor === undefined, downFor);
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { name, namespace: 'kube-node-lease' },
    spec: { renewTime: ago(downFor ?? 0), leaseDurationSeconds: 40 },
  };
  return [
    node,
    lease,
    ...componentsOf(spec).map((component) => ({
      ...staticPodManifest(node, component, version),
      status: { phase: 'Running', conditions: readiness(true) },
    })),
  ];
}

export function podObject(
  name: string,
  nodeName: string | undefined,
  { labels = {}, owner = undefined, ready = true, downFor = 30, spec = {}, annotations = {} } = {},
): any {
  const ownerReferences = owner && [{ ...owner, controller: true }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      uid: `uid-${name}`,
      namespace: 'default',
      labels,
      annotations,
      ownerReferences,
      creationTimestamp: ago(3600),
    },
    spec: { nodeName, ...spec },
    status: {
      phase: nodeName ? 'Running' : 'Pending',
      conditions: readiness(ready, ready ? 3600 : downFor),
    },
  };
}

export interface WorkloadState extends Omit<WorkloadSpec, 'kind'> {
  /** Any other than Kubernetes' own is an operator's. */
  kind?: string;
  /** The indexes of its pods that are not Ready. */
  down?: number[];
  /** For how many seconds. */
  downFor?: number;
}

export function workloadObjects(state: WorkloadState): any[] {
  const { name, kind = 'StatefulSet', on, down = [], downFor, pdb } = state;
  const deployed = kind === 'Deployment';
  const pods = on.map((node, index) =>
    podObject(`${name}-${index}`, node, {
      labels: { app: name, ...(deployed && { 'pod-template-hash': 'abc' }) },
      owner: deployed ? { kind: 'ReplicaSet', name: `${name}-abc` } : { kind, name },
      ready: !down.includes(index),
      downFor,
    }),
  );
  const [controller] = workloadManifests(state as WorkloadSpec);
  if (deployed) controller.spec.strategy = { rollingUpdate: { maxUnavailable: '25%' } };
  return [
    {
      ...controller,
      status: { readyReplicas: on.length - down.length, desiredNumberScheduled: on.length },
    },
    ...pods,
    ...(pdb ? [pdbManifest(name, { app: name }, pdb)] : []),
  ];
}

/** Manifests as they stand once the controller has read them. */
export function applied(objects: any[]): any[] {
  const statusOf = ({ kind, spec }) =>
    ({
      Plan: { latestVersion: spec?.version?.replace('+', '-'), latestHash: HASH, applying: [] },
      Deployment: { readyReplicas: 1 },
    })[kind];
  return [
    ...objects.map((object) => ({ ...object, status: statusOf(object) })),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: inNamespace('default') },
  ];
}

/** A Job and its pod. `state` is that of the pod's container. */
export function jobObjects(
  plan: string,
  node: string,
  {
    container = 'upgrade',
    state = { running: {} } as object,
    phase = 'Pending',
    hash = HASH,
    version = NEW,
  } = {},
): any[] {
  const labels = {
    'upgrade.cattle.io/plan': plan,
    'upgrade.cattle.io/node': node,
    'upgrade.cattle.io/version': version.replace('+', '-'),
    [`plan.upgrade.cattle.io/${plan}`]: hash,
  };
  const metadata = () =>
    inNamespace(`${plan}-${node}-${hash}`, { labels, creationTimestamp: ago(120) });
  const initContainerStatuses = [{ name: container, image: 'the-image', state }];
  return [
    { apiVersion: 'batch/v1', kind: 'Job', metadata: metadata(), status: {} },
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: metadata(),
      spec: { nodeName: node, restartPolicy: 'Never' },
      status: { phase, initContainerStatuses },
    },
  ];
}

/** The status of a pod whose host checks have run, and of which these have failed. */
export const reporting = (...failed: string[]) => ({
  phase: 'Succeeded',
  initContainerStatuses: [
    { name: 'check', state: { terminated: { exitCode: 0, message: failed.join('\n') } } },
  ],
});

/** A Node's annotations once these checks have failed there. */
export const findings = (names: string, at = NOW) => ({
  'rke2-upgrade/findings': `${TAG}=${names}@${at}`,
});

/** The pod that checks a node's host. */
export const imageCheckObject = (node: string, status: object, version = TAG) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: inNamespace(`check-${node}`, {
    labels: { 'rke2-upgrade/image-check': version },
    creationTimestamp: ago(5),
  }),
  spec: { nodeName: node, restartPolicy: 'Never' },
  status,
});

export const ADMITTED = {
  'rke2-upgrade/admitted': TAG,
  'rke2-upgrade/admitted-by': 'system-upgrade',
  'rke2-upgrade/admitted-plan': 'agent-plan',
};

/** How a whole workload of one pod stood at admission. */
export const baseline = (kind: string, name: string) => ({
  kind,
  namespace: 'default',
  name,
  readyHere: 1,
  ready: 1,
  desired: 1,
});

/** A claim whose node has been given its Job. `sceneObjects` moves its record to the Node. */
export function claimOf(node: string, plan: string, more: any = {}) {
  const { cordon = true, owners = [], staticPods, lastWords, ...rest } = more;
  const claim = {
    node,
    uid: `uid-${node}`,
    plan,
    version: TAG,
    at: NOW - 60_000,
    step: 'upgrade',
    ...rest,
  };
  const { uid, version, at, alone, snapshotOf } = claim;
  const record = {
    node,
    uid,
    plan,
    version,
    at,
    alone,
    snapshotOf,
    cordon,
    owners,
    staticPods,
    lastWords,
  };
  return { ...claim, record };
}

export const configMapObject = (name: string, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: inNamespace(name),
  data,
});

export function ledgerObject(claims: object[], progress?: object) {
  const whole = progress && {
    version: TAG,
    settledAt: {},
    soaked: [],
    unreadyBefore: [],
    snapshotTaken: false,
    ...progress,
  };
  return configMapObject('rke2-upgrade-ledger', {
    'ledger.json': JSON.stringify({ format: 2, claims, progress: whole }),
  });
}

export interface Scene {
  nodes: NodeState[];
  props?: object;
  workloads?: WorkloadState[];
  more?: any[];
  /** The upgrade image has yet to be tried on the nodes. */
  unchecked?: boolean;
  /** Changes the objects in place. */
  edit?: (objects: any[]) => unknown;
}

function moveRecordsToNodes(objects: any[]): void {
  const stored = find(objects, 'ConfigMap', 'rke2-upgrade-ledger');
  const ledger = JSON.parse(stored?.data['ledger.json'] ?? '{}');
  if (ledger.format !== 2) return;
  for (const claim of ledger.claims.filter(({ record }) => record)) {
    const { annotations = {} } = find(objects, 'Node', claim.node)?.metadata ?? {};
    annotations['rke2-upgrade/claim'] = JSON.stringify({ format: 2, ...claim.record });
    delete claim.record;
  }
  stored.data['ledger.json'] = JSON.stringify(ledger);
}

export function sceneObjects(scene: Scene): any[] {
  const { nodes, props = {}, workloads = [], more = [], unchecked, edit } = scene;
  const { version } = { version: NEW, ...props };
  const checked = (node: NodeState): NodeState => {
    if (unchecked || !version || node.version === version) return node;
    const annotations = { 'rke2-upgrade/checked': version.replace('+', '-'), ...node.annotations };
    return { ...node, annotations };
  };
  const objects = [
    ...applied(synth({ version, ...props })),
    ...nodes.map(checked).flatMap(nodeObjects),
    ...workloads.flatMap(workloadObjects),
    ...JSON.parse(JSON.stringify(more)),
  ];
  moveRecordsToNodes(objects);
  edit?.(objects);
  return objects;
}

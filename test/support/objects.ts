/** Clusters as `kubectl get -o json` would show them, for tests that need no control plane. */
import {
  componentsOf,
  nodeManifest,
  staticPodManifest,
  type NodeSpec,
} from '../cluster/harness/nodes';
import { pdbManifest, workloadManifests, type WorkloadSpec } from '../cluster/harness/workloads';
import { NEW, OLD, synth } from './synth';

export const NOW = Date.parse('2027-01-02T12:00:00Z');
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
}

export function nodeObjects(spec: NodeState): any[] {
  const { name, version = OLD, downFor, cordoned } = spec;
  const node: any = nodeManifest(spec, version);
  node.metadata.uid = `uid-${name}`;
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
  { labels = {}, owner = undefined, ready = true, spec = {} } = {},
): any {
  const ownerReferences = owner && [{ ...owner, controller: true }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'default', labels, ownerReferences, creationTimestamp: ago(3600) },
    spec: { nodeName, ...spec },
    status: { phase: nodeName ? 'Running' : 'Pending', conditions: readiness(ready) },
  };
}

export interface WorkloadState extends Omit<WorkloadSpec, 'kind'> {
  /** Any other than Kubernetes' own is an operator's. */
  kind?: string;
  /** The indexes of its pods that are not Ready. */
  down?: number[];
}

export function workloadObjects(state: WorkloadState): any[] {
  const { name, kind = 'StatefulSet', on, down = [], pdb } = state;
  const deployed = kind === 'Deployment';
  const pods = on.map((node, index) =>
    podObject(`${name}-${index}`, node, {
      labels: { app: name, ...(deployed && { 'pod-template-hash': 'abc' }) },
      owner: deployed ? { kind: 'ReplicaSet', name: `${name}-abc` } : { kind, name },
      ready: !down.includes(index),
    }),
  );
  const [controller] = workloadManifests(state as WorkloadSpec);
  if (deployed) controller.spec.strategy = { rollingUpdate: { maxUnavailable: '25%' } };
  return [
    { ...controller, status: { readyReplicas: on.length - down.length } },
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
    container = 'prepare',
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

/** A gate that is waiting on its node, with the pod that has tried the upgrade image. */
export function gateObjects(
  plan: string,
  node: string,
  check: object = { phase: 'Succeeded' },
): any[] {
  const [job, pod] = jobObjects(plan, node);
  const metadata = inNamespace(`image-check-${node}`, {
    labels: { 'rke2-upgrade/image-check': 'x' },
    ownerReferences: [{ kind: 'Pod', name: pod.metadata.name, controller: true }],
  });
  return [
    job,
    pod,
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { nodeName: node, restartPolicy: 'OnFailure' },
      status: check,
    },
  ];
}

/** How a whole workload of one pod stood at admission. */
export const baseline = (kind: string, name: string) => ({
  kind,
  namespace: 'default',
  name,
  readyHere: 1,
  ready: 1,
  desired: 1,
});

export const claimOf = (node: string, plan: string, more = {}) => ({
  format: 1,
  node,
  uid: `uid-${node}`,
  plan,
  hash: HASH,
  version: NEW.replace('+', '-'),
  at: NOW - 60_000,
  cordon: true,
  alone: false,
  owners: [],
  ...more,
});

export const configMapObject = (name: string, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: inNamespace(name),
  data,
});

export function ledgerObject(claims: object[], progress?: object, settledOwners?: object) {
  const whole = progress && {
    version: NEW.replace('+', '-'),
    settledAt: {},
    soaked: [],
    unreadyBefore: [],
    snapshotTaken: false,
    ...progress,
  };
  return configMapObject('rke2-upgrade-ledger', {
    'ledger.json': JSON.stringify({ format: 1, claims, settledOwners, progress: whole }),
  });
}

export interface Scene {
  nodes: NodeState[];
  props?: object;
  workloads?: WorkloadState[];
  more?: any[];
  /** Changes the objects in place. */
  edit?: (objects: any[]) => unknown;
}

export function sceneObjects({ nodes, props = {}, workloads = [], more = [], edit }: Scene): any[] {
  const objects = [
    ...applied(synth({ version: NEW, ...props })),
    ...nodes.flatMap(nodeObjects),
    ...workloads.flatMap(workloadObjects),
    ...JSON.parse(JSON.stringify(more)),
  ];
  edit?.(objects);
  return objects;
}

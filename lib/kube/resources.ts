import type {
  AnyObject,
  CephCluster,
  Controller,
  ControllerKind,
  DisruptionBudget,
  Job,
  Lease,
  LonghornReplica,
  LonghornVolume,
  Node,
  ObjectEvent,
  Plan,
  Pod,
  ResourceQuery,
} from '../rules/model';
import { CHART_JOB_LABEL } from '../rules/names';
import { formatSelector } from '../rules/selector';
import { toController, toDisruptionBudget } from './controller-shapes';
import { toNode } from './node-shape';
import { toPod } from './pod-shape';
import {
  toConfigMap,
  toEvent,
  toJob,
  toLease,
  toPlan,
  type ConfigMap,
  type RawObject,
} from './shapes';
import { toCephCluster, toLonghornReplica, toLonghornVolume } from './storage-shapes';

/** A set of objects in the API, and how to read one. */
export interface Resource<T> {
  readonly path: string;
  readonly name?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** The objects are kept whole, where the rules may read the same ones cut down. */
  readonly isWhole?: boolean;
  /** `like` is an object with which this one may have much in common. */
  convert(raw: RawObject, like?: T): T;
}

export function pathOf(apiVersion: string, plural: string, namespace?: string): string {
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/${namespace ? `namespaces/${namespace}/` : ''}${plural}`;
}

export const NODE_LEASES = 'kube-node-lease';

export const nodes = (): Resource<Node> => ({ path: pathOf('v1', 'nodes'), convert: toNode });

export const pods = (namespace?: string): Resource<Pod> => ({
  path: pathOf('v1', 'pods', namespace),
  convert: toPod,
});

export const controllers = (kind: ControllerKind): Resource<Controller> => ({
  path: pathOf('apps/v1', `${kind.toLowerCase()}s`),
  // A Deployment's own are never read, and there are ten of them to each Deployment.
  labelSelector: kind === 'ReplicaSet' ? '!pod-template-hash' : undefined,
  convert: (raw) => toController(raw, kind),
});

export const disruptionBudgets = (): Resource<DisruptionBudget> => ({
  path: pathOf('policy/v1', 'poddisruptionbudgets'),
  convert: toDisruptionBudget,
});

export const leases = (): Resource<Lease> => ({
  path: pathOf('coordination.k8s.io/v1', 'leases', NODE_LEASES),
  convert: toLease,
});

export const jobs = (labelSelector: string, namespace?: string): Resource<Job> => ({
  path: pathOf('batch/v1', 'jobs', namespace),
  labelSelector,
  convert: toJob,
});

export const chartJobs = (): Resource<Job> => jobs(CHART_JOB_LABEL, 'kube-system');

export const longhornVolumes = (): Resource<LonghornVolume> => ({
  path: pathOf('longhorn.io/v1beta2', 'volumes'),
  convert: toLonghornVolume,
});

export const longhornReplicas = (): Resource<LonghornReplica> => ({
  path: pathOf('longhorn.io/v1beta2', 'replicas'),
  convert: toLonghornReplica,
});

export const cephClusters = (): Resource<CephCluster> => ({
  path: pathOf('ceph.rook.io/v1', 'cephclusters'),
  convert: toCephCluster,
});

export const plans = (namespace?: string): Resource<Plan> => ({
  path: pathOf('upgrade.cattle.io/v1', 'plans', namespace),
  convert: toPlan,
});

export const events = (reason: string, namespace?: string): Resource<ObjectEvent> => ({
  path: pathOf('v1', 'events', namespace),
  fieldSelector: `reason=${reason}`,
  convert: toEvent,
});

export const configMap = (namespace: string | undefined, name: string): Resource<ConfigMap> => ({
  path: pathOf('v1', 'configmaps', namespace),
  name,
  convert: toConfigMap,
});

export const anyObjects = ({
  apiVersion,
  plural,
  namespace,
  name,
  selector = {},
}: ResourceQuery): Resource<AnyObject> => ({
  path: pathOf(apiVersion, plural, namespace),
  name,
  labelSelector: formatSelector(selector),
  isWhole: true,
  convert: (raw) => ({ ...raw, metadata: { ...raw.metadata, managedFields: undefined } }),
});

import type {
  AnyObject,
  Controller,
  ControllerKind,
  DisruptionBudget,
  Job,
  Lease,
  Node,
  Plan,
  Pod,
  ResourceQuery,
  Selector,
} from '../rules/model';
import { CHART_JOB_LABEL } from '../rules/names';
import { formatSelector } from '../rules/selector';
import {
  toConfigMap,
  toController,
  toDisruptionBudget,
  toJob,
  toLease,
  toNode,
  toPlan,
  toPod,
  type ConfigMap,
  type RawObject,
} from './shapes';

/** A set of objects in the API, and how to read one. */
export interface Resource<T> {
  readonly path: string;
  readonly name?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** List from the API server's watch cache: a selector in etcd means scanning every object of the kind. */
  readonly fromCache?: boolean;
  readonly convert: (raw: RawObject) => T;
}

export function pathOf(apiVersion: string, plural: string, namespace?: string): string {
  return `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/${namespace ? `namespaces/${namespace}/` : ''}${plural}`;
}

export const nodes = (name?: string): Resource<Node> => ({
  path: pathOf('v1', 'nodes'),
  name,
  convert: toNode,
});

export const pods = (namespace?: string): Resource<Pod> => ({
  path: pathOf('v1', 'pods', namespace),
  convert: toPod,
});

export const podsOn = (node: string): Resource<Pod> => ({
  ...pods(),
  fieldSelector: `spec.nodeName=${node}`,
  fromCache: true,
});

export function podsIn(namespace: string, selector: Selector = {}): Resource<Pod> {
  const labelSelector = formatSelector(selector);
  return { ...pods(namespace), labelSelector, fromCache: labelSelector !== '' };
}

export const controllers = (
  kind: ControllerKind,
  namespace?: string,
  name?: string,
): Resource<Controller> => ({
  path: pathOf('apps/v1', `${kind.toLowerCase()}s`, namespace),
  name,
  convert: toController,
});

export const disruptionBudgets = (namespace?: string): Resource<DisruptionBudget> => ({
  path: pathOf('policy/v1', 'poddisruptionbudgets', namespace),
  convert: toDisruptionBudget,
});

export const leases = (name?: string): Resource<Lease> => ({
  path: pathOf('coordination.k8s.io/v1', 'leases', 'kube-node-lease'),
  name,
  convert: toLease,
});

export const jobs = (labelSelector: string, namespace?: string): Resource<Job> => ({
  path: pathOf('batch/v1', 'jobs', namespace),
  labelSelector,
  convert: toJob,
});

export const chartJobs = (): Resource<Job> => jobs(CHART_JOB_LABEL, 'kube-system');

export const plans = (namespace?: string, name?: string): Resource<Plan> => ({
  path: pathOf('upgrade.cattle.io/v1', 'plans', namespace),
  name,
  convert: toPlan,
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
  convert: (raw) => ({ ...raw, metadata: { ...raw.metadata, managedFields: undefined } }),
});

import * as resources from '../../kube/resources';
import { pathOf, type Resource } from '../../kube/resources';
import { identity, type RawEvent, type RawObject } from '../../kube/shapes';
import {
  CHART_JOB_LABEL,
  HISTORY_CONFIG_MAP,
  LEDGER_CONFIG_MAP,
  PAUSE_CONFIG_MAP,
  SETTINGS_CONFIG_MAP,
  SUC_LABEL,
} from '../../rules/names';
import { toVettedPlan } from './plan-shape';

export interface Collection<T> {
  readonly kind: string;
  readonly resource: Resource<T>;
  /** Which objects of the kind in a file belong here, if not all. */
  readonly includes?: (raw: RawObject) => boolean;
}

interface RawBinding extends RawObject {
  readonly roleRef?: { readonly name: string };
  readonly subjects?: readonly {
    readonly kind: string;
    readonly name: string;
    readonly namespace?: string;
  }[];
}

const toBinding = (raw: RawBinding) => ({
  ...identity(raw),
  role: raw.roleRef?.name,
  subjects: raw.subjects ?? [],
});

const of = <T>(
  kind: string,
  resource: Resource<T>,
  includes?: Collection<T>['includes'],
): Collection<T> => ({ kind, resource, includes });
const named = (kind: string, apiVersion: string, plural: string) =>
  of(kind, { path: pathOf(apiVersion, plural), convert: identity });
const configMaps = (name: string) =>
  of('ConfigMap', resources.configMap(undefined, name), ({ metadata }) => metadata.name === name);
const events = (reason: string) =>
  of('Event', resources.events(reason), (raw: RawEvent) => raw.reason === reason);
const labelled =
  (key: string) =>
  ({ metadata }: RawObject): boolean =>
    key in (metadata.labels ?? {});

const inGroup =
  (group: string) =>
  ({ apiVersion = '' }: RawObject): boolean =>
    apiVersion.startsWith(`${group}/`);

/** Everything that the commands read. */
export const COLLECTIONS = {
  plans: of('Plan', { ...resources.plans(), convert: toVettedPlan }, inGroup('upgrade.cattle.io')),
  nodes: of('Node', resources.nodes(), ({ apiVersion }) => apiVersion === 'v1'),
  pods: of('Pod', resources.pods()),
  deployments: of('Deployment', resources.controllers('Deployment')),
  statefulSets: of('StatefulSet', resources.controllers('StatefulSet')),
  daemonSets: of('DaemonSet', resources.controllers('DaemonSet')),
  replicaSets: of('ReplicaSet', resources.controllers('ReplicaSet')),
  disruptionBudgets: of('PodDisruptionBudget', resources.disruptionBudgets()),
  leases: of(
    'Lease',
    resources.leases(),
    ({ metadata }) => metadata.namespace === 'kube-node-lease',
  ),
  jobs: of('Job', resources.jobs(SUC_LABEL.plan), labelled(SUC_LABEL.plan)),
  chartJobs: of('Job', resources.chartJobs(), labelled(CHART_JOB_LABEL)),
  longhornVolumes: of('Volume', resources.longhornVolumes(), inGroup('longhorn.io')),
  longhornReplicas: of('Replica', resources.longhornReplicas(), inGroup('longhorn.io')),
  cephClusters: of('CephCluster', resources.cephClusters()),
  settings: configMaps(SETTINGS_CONFIG_MAP),
  ledgers: configMaps(LEDGER_CONFIG_MAP),
  pauses: configMaps(PAUSE_CONFIG_MAP),
  histories: configMaps(HISTORY_CONFIG_MAP),
  namespaces: named('Namespace', 'v1', 'namespaces'),
  serviceAccounts: named('ServiceAccount', 'v1', 'serviceaccounts'),
  podSecurityPolicies: named('PodSecurityPolicy', 'policy/v1beta1', 'podsecuritypolicies'),
  bindings: of('ClusterRoleBinding', {
    path: pathOf('rbac.authorization.k8s.io/v1', 'clusterrolebindings'),
    convert: toBinding,
  }),
  resolveFailures: events('ResolveFailed'),
  jobRefusals: events('FailedCreate'),
};

export type CollectionName = keyof typeof COLLECTIONS;
export type Collections = {
  readonly [Name in CollectionName]: (typeof COLLECTIONS)[Name] extends Collection<infer T>
    ? readonly T[]
    : never;
};

/** What the gate's rules look at. */
export const READ_BY_GATE: readonly CollectionName[] = [
  'plans',
  'nodes',
  'pods',
  'deployments',
  'statefulSets',
  'daemonSets',
  'replicaSets',
  'disruptionBudgets',
  'leases',
  'jobs',
  'chartJobs',
  'longhornVolumes',
  'longhornReplicas',
  'cephClusters',
  'settings',
  'ledgers',
  'pauses',
];

const BESIDE_THE_PLANS: readonly CollectionName[] = [
  'plans',
  'jobs',
  'settings',
  'ledgers',
  'pauses',
  'histories',
  'serviceAccounts',
  'resolveFailures',
  'jobRefusals',
];

/** With `-n`, a login needs to read these kinds only there. */
export function collectionIn(
  name: CollectionName,
  namespace: string | undefined,
): Collection<unknown> {
  const { resource, ...rest } = COLLECTIONS[name];
  const narrowed = namespace && BESIDE_THE_PLANS.includes(name);
  return {
    ...rest,
    resource: narrowed
      ? {
          ...resource,
          path: resource.path.replace(
            /\w+$/,
            (plural) => `namespaces/${encodeURIComponent(namespace)}/${plural}`,
          ),
        }
      : resource,
  };
}

export function collect<T>(
  { kind, resource, includes }: Collection<T>,
  objects: readonly RawObject[],
): T[] {
  let last: T | undefined;
  return objects
    .filter((raw) => raw.kind === kind && (includes?.(raw) ?? true))
    .map((raw) => (last = resource.convert(raw, last)));
}

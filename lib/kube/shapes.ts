/** Kubernetes objects as the API sends them, cut down to the rules' model. */
import type {
  Condition,
  Controller,
  CountOrPercent,
  DisruptionBudget,
  Job,
  Labels,
  Lease,
  Node,
  Plan,
  PlanSpec,
  Pod,
  PodTrouble,
  Taint,
} from '../rules/model';
import { IGNORE_ANNOTATION, OUR_PREFIX, STAGES_ANNOTATION } from '../rules/names';
import { CRASH_MEMORY_MS } from '../rules/budgets/workloads';

export interface RawObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly creationTimestamp?: string;
    readonly deletionTimestamp?: string;
    readonly managedFields?: readonly { readonly time?: string }[];
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly ownerReferences?: readonly {
      readonly kind: string;
      readonly name: string;
      readonly controller?: boolean;
    }[];
  };
}

type Raw<Spec, Status = unknown> = RawObject & {
  readonly spec?: Partial<Spec>;
  readonly status?: Partial<Status & { conditions: Condition[] }>;
};

interface ContainerState {
  readonly waiting?: { readonly reason?: string; readonly message?: string };
  readonly running?: { readonly startedAt?: string };
  readonly terminated?: {
    readonly exitCode: number;
    readonly reason?: string;
    readonly message?: string;
    readonly startedAt?: string;
    readonly finishedAt?: string;
  };
}

interface ContainerStatus {
  readonly name: string;
  readonly image?: string;
  readonly restartCount?: number;
  readonly state?: ContainerState;
  readonly lastState?: ContainerState;
}

type RawPod = Raw<
  {
    nodeName: string;
    restartPolicy: string;
    containers: { image?: string }[];
    volumes: { emptyDir?: unknown }[];
  },
  {
    phase: string;
    reason: string;
    message: string;
    initContainerStatuses: ContainerStatus[];
    containerStatuses: ContainerStatus[];
  }
>;

const CRASH_LOOP_RESTARTS = 2;
const ORDINARY_WAITS = ['PodInitializing', 'ContainerCreating'];

export const identity = ({
  metadata,
}: RawObject): { namespace: string; name: string; labels: Labels } => ({
  namespace: metadata.namespace ?? '',
  name: metadata.name,
  labels: metadata.labels ?? {},
});
const isIgnored = ({ metadata }: RawObject): boolean =>
  metadata.annotations?.[IGNORE_ANNOTATION] === 'true';
const timeOf = (timestamp: string | undefined): number => (timestamp ? Date.parse(timestamp) : 0);
const conditionOf = ({ status }: Raw<unknown>, type: string): Condition | undefined =>
  status?.conditions?.find((condition) => condition.type === type);

/** RKE2 lists its arguments, with config.yaml's among them, and its variables as JSON. */
function rke2FlagsOf(args: string, variables: string): string[] {
  const flags = args.matchAll(
    /"--(disable-[a-z-]+|[a-z-]+-image|cloud-provider-name)"(?!,"false")/g,
  );
  const fromVariables = variables.matchAll(/"RKE2_([A-Z_]+_IMAGE)"/g);
  return [...flags, ...fromVariables].map(([, name = '']) =>
    name.toLowerCase().replaceAll('_', '-'),
  );
}

export function toNode(
  raw: Raw<{ unschedulable: boolean; taints: Taint[] }, { nodeInfo: { kubeletVersion?: string } }>,
): Node {
  const { name, uid = '', resourceVersion = '', labels = {}, annotations = {} } = raw.metadata;
  const ours = Object.entries(annotations).filter(([key]) => key.startsWith(OUR_PREFIX));
  const args = annotations['rke2.io/node-args'] ?? '';
  return {
    name,
    uid,
    resourceVersion,
    labels,
    annotations: Object.fromEntries(ours),
    kubeletVersion: raw.status?.nodeInfo?.kubeletVersion ?? '',
    ready: conditionOf(raw, 'Ready')?.status === 'True',
    readyChangedAt: timeOf(conditionOf(raw, 'Ready')?.lastTransitionTime),
    cordoned: raw.spec?.unschedulable === true,
    taints: raw.spec?.taints ?? [],
    hardened:
      /"--profile(","|=)cis/.test(args) && !args.includes('--pod-security-admission-config-file'),
    rke2Flags: rke2FlagsOf(args, annotations['rke2.io/node-env'] ?? ''),
  };
}

function troubleOf(raw: RawPod, containers: readonly ContainerStatus[]): PodTrouble | undefined {
  for (const { name: container, image, state: { waiting, terminated } = {} } of containers) {
    if (waiting?.reason && !ORDINARY_WAITS.includes(waiting.reason))
      return { container, image, reason: waiting.reason, message: waiting.message ?? '' };
    if (terminated?.exitCode)
      return {
        container,
        image,
        reason: terminated.reason ?? 'Error',
        message: terminated.message ?? `exit code ${terminated.exitCode}`,
      };
  }
  const scheduled = conditionOf(raw, 'PodScheduled');
  const cause = scheduled?.status === 'False' ? scheduled : raw.status;
  return cause?.reason ? { reason: cause.reason, message: cause.message ?? '' } : undefined;
}

export function toPod(raw: RawPod): Pod {
  const { metadata, spec, status } = raw;
  const containers = [
    ...(status?.initContainerStatuses ?? []),
    ...(status?.containerStatuses ?? []),
  ];
  const owner = metadata.ownerReferences?.find(({ controller }) => controller);
  const readiness = conditionOf(raw, 'Ready');
  const terminating = metadata.deletionTimestamp !== undefined;
  const crashes = containers
    .filter(({ restartCount = 0 }) => restartCount >= CRASH_LOOP_RESTARTS)
    .map(({ lastState }) => ({
      from: timeOf(lastState?.terminated?.startedAt),
      to: timeOf(lastState?.terminated?.finishedAt),
    }))
    // Reboots alone give a long-lived pod several restarts. A container that could not start has no start time.
    .flatMap(({ from, to }) => (from === 0 || to - from < CRASH_MEMORY_MS ? [to] : []));
  // Ready turns False before the first container starts, and changes again only if the pod has been Ready since.
  const neverReady =
    readiness?.status !== 'True' &&
    containers.every(
      ({ restartCount, state }) =>
        !restartCount &&
        (!state?.running ||
          timeOf(readiness?.lastTransitionTime) <= timeOf(state.running.startedAt)),
    );
  return {
    // Spelt out, since an object that is spread takes several times the memory.
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    uid: metadata.uid ?? '',
    labels: metadata.labels ?? {},
    node: spec?.nodeName,
    owner: owner && { kind: owner.kind, name: owner.name },
    image: spec?.containers?.[0]?.image,
    phase: status?.phase ?? 'Pending',
    createdAt: timeOf(metadata.creationTimestamp),
    ready: readiness?.status === 'True' && !terminating,
    readyChangedAt: timeOf(readiness?.lastTransitionTime ?? metadata.creationTimestamp),
    deletedAt: terminating ? timeOf(metadata.deletionTimestamp) : undefined,
    runsOnce: (spec?.restartPolicy ?? 'Always') !== 'Always',
    starting: neverReady,
    lastCrashAt: crashes.length > 0 ? Math.max(...crashes) : undefined,
    ignored: isIgnored(raw),
    usesEmptyDir: spec?.volumes?.some(({ emptyDir }) => emptyDir) ?? false,
    runningContainer: containers.find(({ state }) => state?.running)?.name,
    trouble: troubleOf(raw, containers),
  };
}

type RawController = Raw<
  {
    replicas: number;
    strategy: { rollingUpdate?: { maxUnavailable?: CountOrPercent } };
    template: { spec?: { containers?: { image?: string }[] } };
  },
  { readyReplicas: number; desiredNumberScheduled: number; numberReady: number }
>;

export function toController(raw: RawController): Controller {
  const { spec, status } = raw;
  return {
    namespace: raw.metadata.namespace ?? '',
    name: raw.metadata.name,
    desired: spec?.replicas ?? status?.desiredNumberScheduled ?? 1,
    ready: status?.readyReplicas ?? status?.numberReady ?? 0,
    maxUnavailable: spec?.strategy?.rollingUpdate?.maxUnavailable,
    ignored: isIgnored(raw),
    images: spec?.template?.spec?.containers?.map(({ image = '' }) => image) ?? [],
  };
}

export function toDisruptionBudget(
  raw: Raw<Pick<DisruptionBudget, 'selector' | 'minAvailable' | 'maxUnavailable'>>,
): DisruptionBudget {
  const { selector, minAvailable, maxUnavailable } = raw.spec ?? {};
  return {
    namespace: raw.metadata.namespace ?? '',
    name: raw.metadata.name,
    selector,
    minAvailable,
    maxUnavailable,
    owned: Boolean(raw.metadata.ownerReferences?.length),
    ignored: isIgnored(raw),
  };
}

/** `renewTime` is by the node's own clock, which may be slow; the time of the last write is by the API server's. */
export function toLease({ metadata, spec }: Raw<{ renewTime: string }>): Lease {
  return {
    name: metadata.name,
    renewedAt: Math.max(
      timeOf(spec?.renewTime),
      ...(metadata.managedFields ?? []).map(({ time }) => timeOf(time)),
    ),
  };
}

export function toJob(raw: Raw<unknown>): Job {
  const failed = conditionOf(raw, 'Failed');
  return {
    ...identity(raw),
    uid: raw.metadata.uid ?? '',
    createdAt: timeOf(raw.metadata.creationTimestamp),
    complete: conditionOf(raw, 'Complete')?.status === 'True',
    failure: failed?.status === 'True' ? `${failed.reason}: ${failed.message}` : undefined,
  };
}

export function toPlan(
  raw: Raw<PlanSpec, { latestVersion: string; latestHash: string; applying: string[] }>,
): Plan {
  const { latestVersion, latestHash, applying = [], conditions = [] } = raw.status ?? {};
  return {
    ...identity(raw),
    uid: raw.metadata.uid ?? '',
    resourceVersion: raw.metadata.resourceVersion ?? '',
    // One from a file will be younger than any in the cluster.
    createdAt: timeOf(raw.metadata.creationTimestamp) || Number.MAX_SAFE_INTEGER,
    stagesDigest: raw.metadata.annotations?.[STAGES_ANNOTATION],
    spec: raw.spec ?? {},
    latestVersion,
    latestHash,
    applying,
    conditions,
  };
}

export interface ConfigMap {
  readonly namespace: string;
  readonly name: string;
  readonly data: Readonly<Record<string, string>>;
}

export const toConfigMap = (raw: RawObject & Partial<Pick<ConfigMap, 'data'>>): ConfigMap => ({
  ...identity(raw),
  data: raw.data ?? {},
});

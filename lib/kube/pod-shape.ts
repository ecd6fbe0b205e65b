import { isDeepStrictEqual } from 'node:util';
import { CRASH_MEMORY_MS, workloadLabel, workloadRefOf } from '../rules/budgets/workloads';
import type { Labels, Pod, PodTrouble } from '../rules/model';
import {
  APP_NAME_LABEL,
  GATE_NAME,
  HOOK_LABEL,
  HOST_CHECK_CONTAINER,
  IMAGE_CHECK_LABEL,
  SUC_LABEL,
} from '../rules/names';
import { conditionOf, isIgnored, timeOf, type Raw, type RawObject } from './shapes';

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

const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
const CRASH_LOOP_RESTARTS = 2;
const ORDINARY_WAITS = ['PodInitializing', 'ContainerCreating'];

const isOfRollout = (labels: Labels): boolean =>
  SUC_LABEL.controller in labels ||
  IMAGE_CHECK_LABEL in labels ||
  HOOK_LABEL in labels ||
  labels[APP_NAME_LABEL] === GATE_NAME;

function protectionOf({ metadata: { annotations = {} } }: RawObject): string | undefined {
  if (annotations[SAFE_TO_EVICT] === 'false') return `${SAFE_TO_EVICT}=false`;
  const value = annotations[DO_NOT_DISRUPT] ?? 'false';
  return value === 'false' ? undefined : `${DO_NOT_DISRUPT}=${value}`;
}

function hostReportOf(raw: RawPod, containers: readonly ContainerStatus[]): string | undefined {
  if (raw.metadata.labels?.[IMAGE_CHECK_LABEL] === undefined) return undefined;
  const end = containers.find(({ name }) => name === HOST_CHECK_CONTAINER)?.state?.terminated;
  return end?.exitCode === 0 ? (end.message ?? '') : undefined;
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

/** One copy serves a workload's pods, and a pod through its changes. */
const shared = <T>(value: T, known: T | undefined): T =>
  known !== undefined && isDeepStrictEqual(value, known) ? known : value;

export function toPod(raw: RawPod, like?: Pod): Pod {
  const { metadata, spec, status } = raw;
  const containers = [
    ...(status?.initContainerStatuses ?? []),
    ...(status?.containerStatuses ?? []),
  ];
  const { namespace = '', labels = {} } = metadata;
  const controller = metadata.ownerReferences?.find((one) => one.controller);
  const owner = controller && { kind: controller.kind, name: controller.name };
  const workload = workloadRefOf({ owner, namespace, labels });
  const readiness = conditionOf(raw, 'Ready');
  const terminating = metadata.deletionTimestamp !== undefined;
  const hasEnded = status?.phase === 'Failed' || status?.phase === 'Succeeded';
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
    namespace: shared(namespace, like?.namespace),
    name: metadata.name,
    uid: metadata.uid ?? '',
    labels: shared(labels, like?.labels),
    node: spec?.nodeName,
    owner: shared(owner, like?.owner),
    workload: shared(workload && workloadLabel(workload), like?.workload),
    image: shared(spec?.containers?.[0]?.image, like?.image),
    phase: status?.phase ?? 'Pending',
    createdAt: timeOf(metadata.creationTimestamp),
    ready: readiness?.status === 'True' && !terminating && !hasEnded,
    readyChangedAt: timeOf(readiness?.lastTransitionTime ?? metadata.creationTimestamp),
    deletedAt: terminating ? timeOf(metadata.deletionTimestamp) : undefined,
    runsOnce: (spec?.restartPolicy ?? 'Always') !== 'Always',
    starting: neverReady,
    lastCrashAt: crashes.length > 0 ? Math.max(...crashes) : undefined,
    ignored: isIgnored(raw),
    isOfRollout: isOfRollout(labels),
    usesEmptyDir: spec?.volumes?.some(({ emptyDir }) => emptyDir) ?? false,
    protectedBy: protectionOf(raw),
    hostReport: hostReportOf(raw, containers),
    runningContainer: containers.find(({ state }) => state?.running)?.name,
    trouble: troubleOf(raw, containers),
  };
}

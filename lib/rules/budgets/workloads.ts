import { indexBy, keep } from '../lists';
import {
  isControllerKind,
  isFinished,
  isLive,
  qualified,
  type ClusterView,
  type Pod,
  type WorkloadObjects,
  type WorkloadRef,
} from '../model';

export interface Workload extends WorkloadObjects {
  readonly desired: number;
  /** Without a controller: how many of its members have a pod. */
  readonly present?: number;
  /** Those that are live, and an operator's members that have ended and not been replaced. */
  readonly pods: readonly Pod[];
}

/** See `Ledger.sizes`. */
export type Sizes = Readonly<Record<string, number>>;

export const workloadLabel = (workload: WorkloadRef): string =>
  `${workload.kind} ${qualified(workload)}`;

/** A Deployment names each ReplicaSet after itself and the template hash, which saves reading ReplicaSets. */
export function workloadRefOf(
  pod: Pick<Pod, 'owner' | 'namespace' | 'labels'>,
): WorkloadRef | undefined {
  const { owner, namespace, labels } = pod;
  if (!owner) return undefined;
  const suffix = `-${labels['pod-template-hash']}`;
  const deployed = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return deployed
    ? { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) }
    : { kind: owner.kind, namespace, name: owner.name };
}

/** Their pods are tied to a node or to a task, and Kubernetes knows no scale for them. */
export const isUnscaled = (kind = ''): boolean => ['DaemonSet', 'Job', 'Node'].includes(kind);

/** Unless a PDB says otherwise, those pods go down with their node by design, and so do the rollout's own. */
export const hasNoBudget = (pod: Pod): boolean => isUnscaled(pod.owner?.kind) || pod.isOfRollout;

export const isOperatorKind = (kind: string): boolean =>
  !isControllerKind(kind) && !isUnscaled(kind);

export const isReplicated = ({ kind }: WorkloadRef): boolean =>
  kind === 'Deployment' || kind === 'ReplicaSet';

export const isInstanceManager = ({ owner }: Pod): boolean => owner?.kind === 'InstanceManager';

/** Longhorn's and KubeVirt's pods are never restarted, yet never finish. Their operators make way for a drain. */
export const isMovedByOperator = (pod: Pod): boolean =>
  isInstanceManager(pod) || pod.owner?.kind === 'VirtualMachineInstance';

/** It will finish by itself, so waiting for it always helps. */
export const isBatch = (pod: Pod): boolean => pod.runsOnce && !isMovedByOperator(pod);

/**
 * An operator may leave an evicted pod beside its replacement, as a ReplicaSet does. Such a pod has
 * been replaced if a sibling has been made since, and the group is not `lacking` a member.
 */
function unreplaced(members: readonly Pod[], lacking: number): Pod[] {
  const newestAt = members.reduce((newest, { createdAt }) => Math.max(newest, createdAt), 0);
  const hasSuccessor = ({ createdAt, readyChangedAt: endedAt }: Pod): boolean =>
    newestAt > createdAt && newestAt >= endedAt;
  return members
    .filter((pod) => isFinished(pod) && !pod.runsOnce)
    .sort((a, b) => b.readyChangedAt - a.readyChangedAt)
    .filter((pod, index) => index < lacking || !hasSuccessor(pod));
}

export function readWorkload(objects: WorkloadObjects, sizes: Sizes = {}): Workload {
  const { ref, label, controller, pods: all } = objects;
  if (controller)
    return { ref, label, controller, pods: keep(all, isLive), desired: controller.desired };

  // A backup or a migration beside the members is not one of them.
  const lasting = all.filter(({ runsOnce }) => !runsOnce);
  const members = lasting.length > 0 ? lasting : all;
  const remembered = sizes[label] ?? 0;
  // A member on a dead node is Terminating for as long as the node is away, and is still wanted.
  const unfinished = members.filter((pod) => !isFinished(pod)).length;
  const lost = isOperatorKind(ref.kind) ? unreplaced(members, remembered - unfinished) : [];
  const present = unfinished + lost.length;
  const pods = [...members.filter(isLive), ...lost];
  return { ref, label, pods, present, desired: Math.max(present, remembered) };
}

/** The pods that have an owner, by workload. */
export function groupByWorkload(
  pods: readonly Pod[],
): { readonly ref: WorkloadRef; readonly pods: Pod[] }[] {
  const groups = [];
  for (const alike of indexBy(pods, ({ workload }) => (workload ? [workload] : [])).values()) {
    const ref = workloadRefOf(alike[0]);
    if (ref) groups.push({ ref, pods: alike });
  }
  return groups;
}

export function isInIgnoreList(
  ignore: readonly string[],
  object: { readonly namespace: string; readonly name: string },
): boolean {
  if (ignore.length === 0) return false;
  return ignore.includes(qualified(object)) || ignore.includes(`${object.namespace}/*`);
}

/** Whether the user has told the gate to overlook this pod: on itself, on its workload, or in `gate.ignore`. */
export function isPodIgnored(view: ClusterView, ignore: readonly string[], pod: Pod): boolean {
  if (pod.ignored || view.workloadOf(pod)?.controller?.ignored) return true;
  return ignore.length > 0 && isInIgnoreList(ignore, workloadRefOf(pod) ?? pod);
}

/** Past the kubelet's longest back-off, a container that has not crashed again has recovered. */
export const CRASH_MEMORY_MS = 600_000;

export const isCrashLooping = ({ lastCrashAt = -Infinity, trouble }: Pod, now: number): boolean =>
  trouble?.reason === 'CrashLoopBackOff' || now - lastCrashAt <= CRASH_MEMORY_MS;

/** A crash-looping pod is Ready now and then, and nothing should wait for it to be so again. */
export const isSteady = (pod: Pod, now: number): boolean => pod.ready && !isCrashLooping(pod, now);

/** It has been crash-looping, and has not been Ready for long enough to show that it has stopped. */
export const isBetweenCrashes = (pod: Pod, now: number, momentMs: number): boolean =>
  pod.ready && isCrashLooping(pod, now) && now - pod.readyChangedAt < momentMs;

/** It is not about to come back, so a restart of its node takes nothing away. */
export function isLongBroken(
  pod: Pod,
  { now, timeoutMs }: { now: number; timeoutMs: number },
): boolean {
  return !pod.ready && (isCrashLooping(pod, now) || now - pod.readyChangedAt > timeoutMs);
}

/** Whether the user has told the gate to overlook this object. */
export const isObjectIgnored = (
  ignore: readonly string[],
  object: { readonly namespace: string; readonly name: string; readonly ignored: boolean },
): boolean => object.ignored || isInIgnoreList(ignore, object);

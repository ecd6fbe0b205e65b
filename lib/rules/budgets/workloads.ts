import { indexBy } from '../lists';
import {
  isControllerKind,
  isFinished,
  isLive,
  qualified,
  type ClusterView,
  type Controller,
  type Pod,
  type WorkloadRef,
} from '../model';
import { APP_NAME_LABEL, GATE_NAME, IMAGE_CHECK_LABEL, SUC_LABEL } from '../names';

export interface Workload extends WorkloadRef {
  /** Absent for an operator's own kind, of which only the pods can be read. */
  readonly controller?: Controller;
  readonly desired: number;
  readonly pods: readonly Pod[];
}

export const workloadLabel = (workload: WorkloadRef): string =>
  `${workload.kind} ${qualified(workload)}`;

/** A Deployment names each ReplicaSet after itself and the template hash, which saves reading ReplicaSets. */
export function workloadRefOf({ owner, namespace, labels }: Pod): WorkloadRef | undefined {
  if (!owner) return undefined;
  const suffix = `-${labels['pod-template-hash']}`;
  const deployed = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return deployed
    ? { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) }
    : { ...owner, namespace };
}

export function belongsTo(pod: Pod, workload: WorkloadRef): boolean {
  const ref = workloadRefOf(pod);
  return (
    ref?.name === workload.name &&
    ref.kind === workload.kind &&
    ref.namespace === workload.namespace
  );
}

/** The controller, its Jobs, the gate and its image checks. */
export const isRolloutPod = ({ labels }: Pod): boolean =>
  SUC_LABEL.controller in labels ||
  IMAGE_CHECK_LABEL in labels ||
  labels[APP_NAME_LABEL] === GATE_NAME;

/** DaemonSet, Job and static pods go down with their node by design, and so do the rollout's own. */
export const hasNoBudget = (pod: Pod): boolean =>
  ['DaemonSet', 'Job', 'Node'].includes(pod.owner?.kind ?? '') || isRolloutPod(pod);

export function readWorkload(view: ClusterView, ref: WorkloadRef): Workload {
  const { kind, namespace, name } = ref;
  const controller = isControllerKind(kind) ? view.controller(kind, namespace, name) : undefined;
  // A member on a dead node is Terminating for as long as the node is away, and is still wanted.
  const members = view.podsOf(ref).filter((pod) => !isFinished(pod));
  return {
    kind,
    namespace,
    name,
    controller,
    pods: members.filter(isLive),
    desired: controller?.desired ?? members.length,
  };
}

/** The pods that have an owner, by workload. */
export function groupByWorkload(
  pods: readonly Pod[],
): { readonly ref: WorkloadRef; readonly pods: Pod[] }[] {
  const owned = pods.flatMap((pod) => {
    const ref = workloadRefOf(pod);
    return ref ? [{ ref, pod }] : [];
  });
  return [...indexBy(owned, ({ ref }) => [workloadLabel(ref)]).values()].map((alike) => ({
    ref: alike[0].ref,
    pods: alike.map(({ pod }) => pod),
  }));
}

export function isListed(
  ignore: readonly string[],
  object: { readonly namespace: string; readonly name: string },
): boolean {
  return ignore.includes(qualified(object)) || ignore.includes(`${object.namespace}/*`);
}

/** Whether the user has told the gate to overlook this pod: on itself, on its workload, or in `gate.ignore`. */
export function isExempt(view: ClusterView, ignore: readonly string[], pod: Pod): boolean {
  const ref = workloadRefOf(pod);
  if (pod.ignored || isListed(ignore, ref ?? pod)) return true;
  return (
    ref !== undefined &&
    isControllerKind(ref.kind) &&
    view.controller(ref.kind, ref.namespace, ref.name)?.ignored === true
  );
}

/** Past the kubelet's longest back-off, a container that has not crashed again has recovered. */
export const CRASH_MEMORY_MS = 600_000;

export const isCrashLooping = ({ lastCrashAt = -Infinity, trouble }: Pod, now: number): boolean =>
  trouble?.reason === 'CrashLoopBackOff' || now - lastCrashAt <= CRASH_MEMORY_MS;

/** A crash-looping pod is Ready now and then, and nothing should wait for it to be so again. */
export const isSteady = (pod: Pod, now: number): boolean => pod.ready && !isCrashLooping(pod, now);

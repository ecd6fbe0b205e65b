import { isLive, qualified, type ClusterView, type Controller, type Pod } from './model';

export interface WorkloadRef {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

export interface Workload extends WorkloadRef {
  /** Absent for an operator's own kind, of which only the pods can be read. */
  readonly controller?: Controller;
  readonly desired: number;
  readonly pods: readonly Pod[];
}

export const workloadLabel = (workload: WorkloadRef): string => `${workload.kind} ${qualified(workload)}`;

/** A Deployment names each ReplicaSet after itself and the template hash, which saves reading ReplicaSets. */
export function workloadRefOf({ owner, namespace, labels }: Pod): WorkloadRef | undefined {
  if (!owner) return undefined;
  const suffix = `-${labels['pod-template-hash']}`;
  const deployed = owner.kind === 'ReplicaSet' && owner.name.endsWith(suffix);
  return deployed ? { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) } : { ...owner, namespace };
}

export function belongsTo(pod: Pod, workload: WorkloadRef): boolean {
  const ref = workloadRefOf(pod);
  return ref?.name === workload.name && ref.kind === workload.kind && ref.namespace === workload.namespace;
}

/** DaemonSet, Job and static pods go down with their node by design. */
export const hasNoBudget = ({ owner }: Pod): boolean => owner?.kind === 'DaemonSet' || owner?.kind === 'Job' || owner?.kind === 'Node';

export function readWorkload(view: ClusterView, ref: WorkloadRef): Workload {
  const { kind, namespace, name } = ref;
  const controller = kind === 'Deployment' || kind === 'StatefulSet' || kind === 'ReplicaSet' ? view.controller(kind, namespace, name) : undefined;
  const pods = view.podsIn(namespace, controller?.selector).filter((pod) => isLive(pod) && belongsTo(pod, ref));
  return { kind, namespace, name, controller, pods, desired: controller?.desired ?? pods.length };
}

/** The pods that have an owner, by workload. */
export function groupByWorkload(pods: readonly Pod[]): { readonly ref: WorkloadRef; readonly pods: Pod[] }[] {
  const groups = new Map<string, { ref: WorkloadRef; pods: Pod[] }>();
  for (const pod of pods) {
    const ref = workloadRefOf(pod);
    if (!ref) continue;
    const group = groups.get(workloadLabel(ref)) ?? { ref, pods: [] };
    groups.set(workloadLabel(ref), group);
    group.pods.push(pod);
  }
  return [...groups.values()];
}

export function isListed(ignore: readonly string[], object: { readonly namespace: string; readonly name: string }): boolean {
  return ignore.includes(qualified(object)) || ignore.includes(`${object.namespace}/*`);
}

/** Whether the user has told the gate to overlook this pod: on itself, on its workload, or in `gate.ignore`. */
export function isExempt(view: ClusterView, ignore: readonly string[], pod: Pod): boolean {
  const ref = workloadRefOf(pod);
  if (pod.ignored || isListed(ignore, ref ?? pod)) return true;
  const kind = ref?.kind;
  const annotatable = kind === 'Deployment' || kind === 'StatefulSet' || kind === 'ReplicaSet' || kind === 'DaemonSet';
  return ref !== undefined && annotatable && view.controller(kind, ref.namespace, ref.name)?.ignored === true;
}

/** Past the kubelet's longest back-off, a container that has not crashed again has recovered. */
const CRASH_MEMORY_MS = 600_000;

/** A crash-looping pod is Ready now and then, and nothing should wait for it to be so again. */
export const isSteady = (pod: Pod, now: number): boolean => pod.ready && now - (pod.lastCrashAt ?? -Infinity) > CRASH_MEMORY_MS;

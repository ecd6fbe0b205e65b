/** What the rules know of a cluster: a few fields of each object, so that 30,000 pods stay small. */

export type Labels = Readonly<Record<string, string>>;
export type CountOrPercent = number | string;

export interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values?: readonly string[];
}

export interface Selector {
  readonly matchLabels?: Labels;
  readonly matchExpressions?: readonly Requirement[];
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
  readonly timeAdded?: string;
}

export interface Toleration extends Partial<Taint> {
  readonly operator?: string;
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
  readonly lastUpdateTime?: string;
}

export interface Node {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly labels: Labels;
  /** Only ours. */
  readonly annotations: Labels;
  /** On Windows, with the revision only if its annotation gives one for this version. */
  readonly kubeletVersion: string;
  readonly ready: boolean;
  /** When it last became, or stopped being, Ready. */
  readonly readyChangedAt: number;
  readonly createdAt: number;
  /** A condition under which its kubelet evicts pods, such as DiskPressure. */
  readonly pressure?: { readonly type: string; readonly since: number };
  /** Set if `EtcdIsVoter` is not true. */
  readonly nonVoter?: { readonly reason: string; readonly since?: number };
  readonly cordoned: boolean;
  readonly taints: readonly Taint[];
  /** RKE2 runs there with a CIS profile, and that profile's own Pod Security defaults. */
  readonly hardened: boolean;
  /** The flags that RKE2 last started with, of those that turn off a static pod or pin its image. */
  readonly rke2Flags: readonly string[];
  /** `server` or `agent`. RKE2 says so a moment after the Node appears. */
  readonly rke2Command?: string;
  /** By flag: the values that RKE2 last started with, of those that the host checks need. */
  readonly rke2Values: Readonly<Record<string, readonly string[]>>;
}

export interface Owner {
  readonly kind: string;
  readonly name: string;
}

/** Why a pod, or one of its containers, is not running. */
export interface PodTrouble {
  readonly container?: string;
  readonly image?: string;
  readonly reason: string;
  readonly message: string;
}

export interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  readonly node?: string;
  readonly owner?: Owner;
  /** Its `workloadLabel`, kept because each look asks for every pod's several times. */
  readonly workload?: string;
  /** Of its first container. */
  readonly image?: string;
  readonly phase: string;
  readonly createdAt: number;
  /** False once it has ended or is being deleted, whatever its condition says. */
  readonly ready: boolean;
  readonly readyChangedAt: number;
  /** Set once it is being deleted: the end of its grace period. */
  readonly deletedAt?: number;
  /** Its containers are not restarted when they exit. */
  readonly runsOnce: boolean;
  /** It has been neither Ready nor restarted since it was created. */
  readonly starting: boolean;
  /** Set once a container has restarted several times, the last time soon after it started. */
  readonly lastCrashAt?: number;
  readonly ignored: boolean;
  /** It is the controller, one of its Jobs, the gate, a host check or a hook. */
  readonly isOfRollout: boolean;
  readonly usesEmptyDir: boolean;
  /** The annotation by which it asks not to be evicted. */
  readonly protectedBy?: string;
  /** Of a host check that has run: what it found. */
  readonly hostReport?: string;
  readonly runningContainer?: string;
  readonly trouble?: PodTrouble;
}

export const CONTROLLER_KINDS = ['Deployment', 'StatefulSet', 'ReplicaSet', 'DaemonSet'] as const;
export type ControllerKind = (typeof CONTROLLER_KINDS)[number];

/** Any other owner is an operator's, of which only the pods can be read. */
export const isControllerKind = (kind: string): kind is ControllerKind =>
  CONTROLLER_KINDS.some((known) => known === kind);

export interface WorkloadRef {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

export interface Controller {
  readonly namespace: string;
  readonly name: string;
  readonly desired: number;
  readonly ready: number;
  readonly maxUnavailable?: CountOrPercent;
  readonly ignored: boolean;
  readonly images: readonly string[];
  readonly podLabels: Labels;
  /** The Helm release that it is part of. */
  readonly release?: string;
  /** Some of its pods are still of an earlier template, and it means to replace them. */
  readonly isRolling: boolean;
  /** It never replaces a pod of its own accord. */
  readonly updatesOnDelete: boolean;
  /** Why the API server would not create a Deployment's pod. */
  readonly refusal?: string;
  /** Only on kured's DaemonSet. */
  readonly kuredLock?: KuredLock;
}

/** What the cluster has of one workload. It follows the cluster, so nothing keeps it beyond one look. */
export interface WorkloadObjects {
  readonly ref: WorkloadRef;
  /** Its `workloadLabel`. */
  readonly label: string;
  /** Absent for an operator's own kind, of which only the pods can be read. */
  readonly controller?: Controller;
  readonly pods: readonly Pod[];
}

export interface KuredLock {
  readonly annotation: string;
  readonly value?: string;
  /** How many nodes kured may reboot at once. */
  readonly slots: number;
  readonly resourceVersion: string;
}

export interface DisruptionBudget {
  readonly namespace: string;
  readonly name: string;
  readonly selector?: Selector;
  readonly minAvailable?: CountOrPercent;
  readonly maxUnavailable?: CountOrPercent;
  /** An operator maintains it. */
  readonly owned: boolean;
  readonly ignored: boolean;
  /** Its `unhealthyPodEvictionPolicy` is `AlwaysAllow`. */
  readonly freesUnreadyPods: boolean;
  /** From its status. Kubernetes can read the scale of an operator's own kind, which we cannot. */
  readonly expectedPods: number;
  /** Kubernetes could not work out its status. */
  readonly hasFailedToSync: boolean;
}

export interface LonghornVolume {
  readonly namespace: string;
  readonly name: string;
  readonly ignored: boolean;
  readonly state: string;
  readonly robustness: string;
  readonly degradedAt: number;
  readonly wantedReplicas: number;
  readonly attachedTo?: string;
  /** A pod that has yet to start is waiting for it. */
  readonly isAwaited: boolean;
}

export interface LonghornReplica {
  readonly namespace: string;
  readonly volume: string;
  readonly node: string;
  /** It has been built, and has not failed since. */
  readonly hasData: boolean;
  readonly isRunning: boolean;
  /** The pod that its process runs in. */
  readonly instanceManager?: string;
  /** When Longhorn last wrote it. A saved file does not say. */
  readonly writtenAt?: number;
}

export interface CephCluster {
  readonly namespace: string;
  readonly name: string;
  readonly ignored: boolean;
  readonly isExternal: boolean;
  readonly health: string;
  /** The names of the health checks that fail, such as `OSD_DOWN`. */
  readonly failing: readonly string[];
  readonly checkedAt: number;
  readonly changedAt: number;
}

export interface Lease {
  readonly name: string;
  readonly renewedAt: number;
}

export interface Job {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly labels: Labels;
  readonly createdAt: number;
  readonly complete: boolean;
  readonly failure?: string;
  /** It is that of a `verify-plan`, which only waits. */
  readonly isVerifier: boolean;
}

export interface ObjectEvent {
  readonly namespace: string;
  /** The name of the object that it is about. */
  readonly about?: string;
  readonly message: string;
  readonly at: number;
}

export interface PlanContainer {
  readonly image?: string;
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  readonly envs?: readonly { readonly name: string; readonly value?: string }[];
}

export interface PlanSpec {
  readonly version?: string;
  readonly channel?: string;
  readonly concurrency?: number;
  readonly nodeSelector?: Selector;
  readonly serviceAccountName?: string;
  readonly priorityClassName?: string;
  readonly imagePullSecrets?: readonly { readonly name: string }[];
  readonly tolerations?: readonly Toleration[];
  readonly cordon?: boolean;
  readonly drain?: {
    readonly timeout?: number | string;
    readonly gracePeriod?: number;
    readonly skipWaitForDeleteTimeout?: number;
    readonly force?: boolean;
    readonly disableEviction?: boolean;
    readonly ignoreDaemonSets?: boolean;
    readonly deleteEmptydirData?: boolean;
    readonly deleteLocalData?: boolean;
    readonly podSelector?: Selector;
  };
  readonly window?: {
    readonly days?: readonly string[];
    readonly startTime?: string;
    readonly endTime?: string;
    readonly timeZone?: string;
  };
  readonly prepare?: PlanContainer;
  readonly upgrade?: PlanContainer;
}

export interface Plan {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly createdAt: number;
  readonly labels: Labels;
  readonly stagesDigest?: string;
  readonly approval?: { readonly version: string; readonly by?: string };
  readonly spec: PlanSpec;
  readonly latestVersion?: string;
  readonly latestHash?: string;
  readonly applying: readonly string[];
  readonly conditions: readonly Condition[];
}

export interface ResourceQuery {
  readonly apiVersion: string;
  readonly plural: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly selector?: Selector;
}

export interface AnyObject {
  readonly metadata: { readonly name: string; readonly namespace?: string };
  readonly status?: { readonly conditions?: readonly Condition[] };
}

export type QueryAnswer<T = AnyObject> =
  | { readonly kind: 'objects'; readonly objects: readonly T[] }
  | { readonly kind: 'no-such-kind' }
  | { readonly kind: 'unreadable'; readonly why: string };

export interface ClusterView {
  nodes(): readonly Node[];
  node(name: string): Node | undefined;
  podsOn(node: string): readonly Pod[];
  podsIn(namespace: string): readonly Pod[];
  podsOf(workload: WorkloadRef): readonly Pod[];
  podsUnder(budget: DisruptionBudget): readonly Pod[];
  controller(kind: ControllerKind, namespace: string, name: string): Controller | undefined;
  controllers(kind: ControllerKind): readonly Controller[];
  /** Every owner that has a pod. */
  workloads(): readonly WorkloadObjects[];
  workload(ref: WorkloadRef): WorkloadObjects;
  workloadOf(pod: Pod): WorkloadObjects | undefined;
  /** The controllers that have no pod at all. */
  podless(): readonly WorkloadObjects[];
  budgetsCovering(pod: Pod): readonly DisruptionBudget[];
  /** When the node's kubelet last renewed its Lease, or 0 if it has none. */
  leaseRenewedAt(node: string): number;
  chartJobs(): readonly Job[];
  longhornVolumes(): QueryAnswer<LonghornVolume>;
  longhornReplicas(): QueryAnswer<LonghornReplica>;
  cephClusters(): QueryAnswer<CephCluster>;
  query(query: ResourceQuery): QueryAnswer;
}

export const isFinished = (pod: Pod): boolean =>
  pod.phase === 'Succeeded' || pod.phase === 'Failed';
export const isLive = (pod: Pod): boolean => !isFinished(pod) && pod.deletedAt === undefined;
export const qualified = (object: { readonly namespace: string; readonly name: string }): string =>
  `${object.namespace}/${object.name}`;

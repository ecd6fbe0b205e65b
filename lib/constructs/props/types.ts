// Generated from lib/constructs/props/declarations by `npm run generate`. Do not edit.
import type { Duration } from 'cdk8s';
import type { Day } from '../../rules/schedule/window';

/** A cdk8s `Duration`, or a Go-style string such as `'90s'` or `'1h30m'`. */
export type DurationLike = Duration | string;

export interface RollingRke2UpgradeProps extends InstallationProps {
  /** The RKE2 release to run, such as `v1.34.10+rke2r1`. Give this or `channel`. */
  readonly version?: string;
  /**
   * A release channel to follow: `stable`, `latest`, `testing`, a minor such as `v1.34`, or a
   * URL.
   */
  readonly channel?: string;
  /**
   * The releases to pass through on the way to `version`, oldest first. Each cluster takes the
   * steps that it needs.
   */
  readonly via?: readonly string[];
  /**
   * Narrows the whole rollout.
   * @default every node
   */
  readonly nodeSelector?: LabelSelector;
  /** Control-plane and etcd-only servers. */
  readonly servers?: ServerOptions;
  /** The agents that are in no pool, and the defaults for pools. */
  readonly agents?: AgentOptions;
  /** Groups of agents that go first, in this order. */
  readonly pools?: readonly Pool[];
  /**
   * Upgrade Windows nodes too, as the last stage. This has never run on Windows.
   * @default false
   */
  readonly windowsNodes?: boolean | WindowsOptions;
  /**
   * Holds each node until the cluster can afford its restart. `false` gives stock Plans with a
   * fixed `delay`.
   * @default true
   */
  readonly gate?: boolean | GateOptions;
  /**
   * The pause after each node, with `gate: false` only.
   * @default '2m'
   */
  readonly delay?: DurationLike;
  /**
   * When nodes may be admitted: one window or several.
   * @default at any time
   */
  readonly window?: MaintenanceWindow | readonly MaintenanceWindow[];
  /**
   * Dates with no admissions, as `2027-12-24` or `2027-12-20..2028-01-02`, in each window's
   * time zone or else UTC.
   */
  readonly blackoutDates?: readonly string[];
  /**
   * Admit no further node. Those under way finish.
   * @default false
   */
  readonly paused?: boolean;
  /**
   * Take one etcd snapshot before the first etcd member restarts. A cluster with another
   * datastore goes on without one.
   * @default true, unless `gate` is false
   */
  readonly etcdSnapshot?: boolean | EtcdSnapshotOptions;
  /** Containers of yours to run before and after each node. */
  readonly hooks?: Hooks;
  /**
   * Webhooks to tell of the start, each stage, a wait for approval, a halt, a recovery and the
   * end.
   */
  readonly notify?: readonly Webhook[];
  /**
   * What those messages call the cluster.
   * @default none, or in a fleet its file's name
   */
  readonly clusterName?: string;
  /**
   * A PodMonitor for the gate and a PrometheusRule. Both need the Prometheus Operator's CRDs.
   * @default false
   */
  readonly monitoring?: boolean | MonitoringOptions;
  /**
   * `false` leaves out the controller and its namespace, for a cluster that has them.
   * @default true
   */
  readonly controller?: boolean | ControllerOptions;
  /**
   * Emit the Plan CRD.
   * @default true, unless `controller` is false
   */
  readonly crd?: boolean;
  /** The Plans' names. */
  readonly planNames?: PlanNames;
  /**
   * The Jobs' service account. Without the gate, SUC visits every node again for a new name.
   * @default 'system-upgrade'
   */
  readonly serviceAccountName?: string;
  /**
   * The priority class of an admitted node's Job, which gets it onto a full node.
   * @default 'system-node-critical'
   */
  readonly priorityClassName?: string;
}

export interface InstallationProps {
  /**
   * Where the controller and the Plans live. A Chart's namespace does not apply: this one must
   * admit privileged pods.
   * @default 'system-upgrade'
   */
  readonly namespace?: string;
  /** The proxy through which the controller reaches a channel, and the gate a webhook. */
  readonly proxy?: ProxyOptions;
  /** PEM certificates to trust for a channel or a webhook, up to 4 MiB. */
  readonly caBundle?: string;
  /** A registry, with an optional port and path, that is put before every default image. */
  readonly registry?: string;
  /** Whole image references, used as written. */
  readonly images?: Images;
  /** Labels for every pod that the rollout causes. */
  readonly podLabels?: Readonly<Record<string, string>>;
  /** Requests and limits for those pods. */
  readonly resources?: Resources;
  /** Secrets in `namespace` to pull images with. */
  readonly imagePullSecrets?: readonly string[];
  /**
   * For every image.
   * @default 'IfNotPresent'
   */
  readonly imagePullPolicy?: 'Always' | 'IfNotPresent' | 'Never';
}

export interface SystemUpgradeControllerProps extends InstallationProps, ControllerOptions {}

export interface ControllerOptions {
  /**
   * How often a channel is asked for its version. More than a minute.
   * @default '15m'
   */
  readonly pollingInterval?: DurationLike;
  /**
   * Mount the host's CA certificates, since the controller's image has none.
   * @default true with a `channel`, and for a controller on its own
   */
  readonly hostCertificates?: boolean;
  /**
   * Log every step.
   * @default false
   */
  readonly debug?: boolean;
}

export interface LabelSelector {
  /** Labels that must all be present with these values. */
  readonly matchLabels?: Readonly<Record<string, string>>;
  /** Requirements that must all be met. */
  readonly matchExpressions?: readonly LabelRequirement[];
}

export interface ServerOptions extends StageOptions, CheckpointOptions {
  /**
   * Servers go strictly one at a time.
   * @default 1
   */
  readonly concurrency?: 1;
}

export interface StageOptions {
  /**
   * Cordon each node while it restarts. A drain always cordons.
   * @default true
   */
  readonly cordon?: boolean;
  /**
   * Evict the node's pods first. Containers survive an RKE2 restart, so this is rarely needed
   * for a patch release.
   * @default false
   */
  readonly drain?: boolean | DrainOptions;
}

export interface CheckpointOptions {
  /**
   * How long the stage must stay healthy, without a break, before the next one starts.
   * @default no soak
   */
  readonly soak?: DurationLike;
  /**
   * Hold the next stage until `rke2-rollout approve` has been run for this version.
   * @default false
   */
  readonly approval?: boolean;
}

export interface AgentOptions extends StageOptions {
  /**
   * How many nodes may be restarting or settling at once: a count, or a percentage of the
   * stage, rounded up.
   * @default '10%', or 1 with `gate: false`
   */
  readonly concurrency?: number | `${number}%`;
}

export interface Pool extends CheckpointOptions {
  /** Its Plan is named `<name>-plan`. */
  readonly name: string;
  /** The label that puts an agent in the pool. */
  readonly nodeLabel: PoolNodeLabel;
  /**
   * Cordon each node while it restarts. A drain always cordons.
   * @default that of `agents`
   */
  readonly cordon?: boolean;
  /**
   * Evict the node's pods first. Containers survive an RKE2 restart, so this is rarely needed
   * for a patch release.
   * @default that of `agents`
   */
  readonly drain?: boolean | DrainOptions;
  /**
   * How many nodes may be restarting or settling at once: a count, or a percentage of the
   * stage, rounded up.
   * @default that of `agents`
   */
  readonly concurrency?: number | `${number}%`;
}

export interface WindowsOptions extends StageOptions {
  /**
   * How many nodes may be restarting or settling at once: a count, or a percentage of the
   * stage, rounded up.
   * @default 1
   */
  readonly concurrency?: number | `${number}%`;
}

export interface GateOptions {
  /**
   * How long a restarted node and its workloads must stay healthy before it counts as settled.
   * @default '30s'
   */
  readonly settle?: DurationLike;
  /**
   * An admitted node that has not settled after this long halts the rollout.
   * @default '30m'
   */
  readonly timeout?: DurationLike;
  /**
   * Workloads, PodDisruptionBudgets and storage to overlook, as `namespace/name` or
   * `namespace/*`.
   */
  readonly ignore?: readonly string[];
  /** What must hold before each node: a preset's name, or a test of any resource. */
  readonly waitFor?: readonly ('longhorn' | 'rook-ceph' | WaitFor)[];
  /**
   * A node with such pods takes no new work and waits for them to finish, while other nodes go
   * on.
   */
  readonly waitForPods?: LabelSelector;
  /**
   * The name of kured's DaemonSet, whose lock the gate holds while a node is under way.
   * @default 'kured'
   */
  readonly kuredDaemonSet?: string;
  /** Host checks that you know do not apply, by the name in the refusal. */
  readonly waiveHostChecks?: readonly string[];
  /** Stops on the upgrade path that you know do not apply, by the name in the refusal. */
  readonly waiveStops?: readonly string[];
}

export interface MaintenanceWindow {
  /**
   * The days on which it opens. An overnight window runs on into the next morning.
   * @default every day
   */
  readonly days?: readonly Day[];
  /**
   * When it opens, as `HH:MM` or `HH:MM:SS`.
   * @default '00:00'
   */
  readonly start?: string;
  /**
   * When it closes. A time before `start` is on the next day.
   * @default '24:00'
   */
  readonly end?: string;
  /**
   * An IANA time zone, such as `Europe/Paris`.
   * @default 'UTC'
   */
  readonly timeZone?: string;
}

export interface EtcdSnapshotOptions {
  /**
   * How many of our snapshots a server keeps.
   * @default 5
   */
  readonly retention?: number;
}

export interface Hooks {
  /** Runs after the cordon, and before the drain and the restart. */
  readonly beforeNode?: Hook;
  /** Runs once the node and its workloads have been healthy for `gate.settle`. */
  readonly afterNode?: Hook;
}

export interface Webhook {
  /** The Secret that holds the URL. */
  readonly url: SecretKeyReference;
  /**
   * Slack's incoming-webhook format, or plain JSON.
   * @default 'json'
   */
  readonly format?: 'slack' | 'json';
}

export interface MonitoringOptions {
  /**
   * For the PodMonitor and the PrometheusRule. kube-prometheus-stack wants its Helm release's
   * name.
   * @default {"release":"kube-prometheus-stack"}
   */
  readonly labels?: Readonly<Record<string, string>>;
}

export interface PlanNames {
  /**
   * For etcd-only servers.
   * @default 'etcd-plan'
   */
  readonly etcd?: string;
  /**
   * For control-plane servers.
   * @default 'server-plan'
   */
  readonly server?: string;
  /**
   * For the agents that are in no pool.
   * @default 'agent-plan'
   */
  readonly agent?: string;
  /**
   * For Windows nodes.
   * @default 'windows-plan'
   */
  readonly windows?: string;
  /**
   * For the Plan that completes once every node has settled.
   * @default 'verify-plan'
   */
  readonly verify?: string;
}

export interface ProxyOptions {
  /** The proxy for https URLs: its URL, or a Secret that holds the URL if it has credentials. */
  readonly httpsProxy?: string | SecretKeyReference;
  /** The proxy for http URLs, in the same forms. */
  readonly httpProxy?: string | SecretKeyReference;
  /** Further hosts, domains and CIDRs to reach directly. The API server always is. */
  readonly noProxy?: readonly string[];
  /**
   * RKE2's `cluster-cidr`.
   * @default '10.42.0.0/16'
   */
  readonly clusterCidr?: string;
  /**
   * RKE2's `service-cidr`.
   * @default '10.43.0.0/16'
   */
  readonly serviceCidr?: string;
}

export interface Images {
  /**
   * system-upgrade-controller, v0.16.3 or later.
   * @default 'rancher/system-upgrade-controller:v0.20.1'
   */
  readonly controller?: string;
  /**
   * Cordons and drains for Plans that have no gate. Its entrypoint must be kubectl.
   * @default 'rancher/kubectl:v1.36.2'
   */
  readonly kubectl?: string;
  /**
   * Replaces RKE2. The version is its tag. To pin a digest, give that tag too, and with `via` a
   * list.
   * @default 'rancher/rke2-upgrade'
   */
  readonly upgrade?: string | readonly string[];
  /**
   * Carries RKE2's Windows tarball and its checksum in `/bin`. Like `upgrade`.
   * @default 'rancher/system-agent-installer-rke2'
   */
  readonly windowsUpgrade?: string | readonly string[];
  /**
   * Runs the gate: Node.js 26 or later, as `node` on the PATH.
   * @default 'library/node:26.7.0-alpine3.24'
   */
  readonly gate?: string;
  /**
   * What the host check pulls to prove that the node can get RKE2's runtime. Like `upgrade`.
   * @default `rancher/rke2-runtime`, from RKE2's `system-default-registry`
   */
  readonly runtime?: string | readonly string[];
}

export interface Resources {
  /**
   * For system-upgrade-controller.
   * @default requests of 10m and 64Mi, limits of 1 and 1Gi
   */
  readonly controller?: ResourceOptions;
  /**
   * For the gate.
   * @default requests of 20m and 128Mi, limits of 1 and 512Mi
   */
  readonly gate?: ResourceOptions;
  /**
   * For Jobs, host checks and hooks. By a LimitRange, other Plans' Jobs get them too.
   * @default requests of 0 and 0, limits of 2 and 4Gi
   */
  readonly jobs?: ResourceOptions;
}

export interface LabelRequirement {
  /** The label's key. */
  readonly key: string;
  /** How to test it. */
  readonly operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  /** The values for `In` and `NotIn`. */
  readonly values?: readonly string[];
}

export interface DrainOptions {
  /**
   * With `'minor'`, a node is drained only on its way to another minor version.
   * @default 'always'
   */
  readonly when?: 'always' | 'minor';
  /**
   * How long a node's drain may take. After that the gate halts the rollout until the drain
   * ends; a stock Plan's Job tries again.
   * @default no limit
   */
  readonly timeout?: DurationLike;
  /**
   * The time that each pod gets to stop.
   * @default each pod's own
   */
  readonly gracePeriod?: DurationLike;
  /**
   * Also delete pods that no controller would recreate.
   * @default false
   */
  readonly force?: boolean;
  /**
   * Go on although DaemonSet pods remain.
   * @default true
   */
  readonly ignoreDaemonSets?: boolean;
  /**
   * Also evict pods that have `emptyDir` volumes, whose data is lost.
   * @default true
   */
  readonly deleteEmptyDirData?: boolean;
  /**
   * Delete pods instead of evicting them, which bypasses PodDisruptionBudgets.
   * @default false
   */
  readonly disableEviction?: boolean;
  /**
   * Stop waiting for a pod that has been terminating for this long.
   * @default keep waiting
   */
  readonly skipWaitForDeleteTimeout?: DurationLike;
  /**
   * Drain only these pods.
   * @default all pods
   */
  readonly podSelector?: LabelSelector;
}

export interface PoolNodeLabel {
  /** The label's key. */
  readonly key: string;
  /** An agent with any of these values is in the pool, unless an earlier pool has it. */
  readonly values: readonly string[];
}

export interface WaitFor {
  /** Such as `postgresql.cnpg.io/v1`. */
  readonly apiVersion: string;
  /** Such as `Cluster`. */
  readonly kind: string;
  /**
   * The kind's name in `kubectl api-resources`.
   * @default the kind's English plural, in lower case
   */
  readonly plural?: string;
  /**
   * Where the objects are.
   * @default every namespace
   */
  readonly namespace?: string;
  /**
   * Test the one object of this name.
   * @default every object that `selector` matches
   */
  readonly name?: string;
  /**
   * Test the objects with these labels.
   * @default every object of the kind
   */
  readonly selector?: LabelSelector;
  /** A status condition that each must have. */
  readonly condition?: StatusCondition;
  /** A field's value that each must have. */
  readonly field?: FieldValue;
  /** Test only the objects whose field has one of these values. */
  readonly where?: FieldValue;
  /**
   * Go on if there is no such object.
   * @default false
   */
  readonly allowNone?: boolean;
}

export interface Hook {
  /** Used as written. */
  readonly image: string;
  /**
   * As text, but for our variables, such as `$(RKE2_UPGRADE_NODE)`.
   * @default the image's entrypoint
   */
  readonly command?: readonly string[];
  /** Like `command`. */
  readonly args?: readonly string[];
  /** Variables, beside those for the node and the versions. */
  readonly env?: Readonly<Record<string, string>>;
  /** A Secret in `namespace` whose keys become variables. */
  readonly envFromSecret?: string;
  /**
   * A service account of yours in `namespace`.
   * @default none: the pod gets no token
   */
  readonly serviceAccountName?: string;
  /**
   * A hook that has not succeeded after this long has failed.
   * @default '5m'
   */
  readonly timeout?: DurationLike;
}

export interface SecretKeyReference {
  /** A Secret in the controller's namespace. */
  readonly secretName: string;
  /** The key that holds the whole URL, credentials included. */
  readonly key: string;
}

export interface ResourceOptions {
  /** What is left out keeps its default. */
  readonly requests?: ResourceAmounts;
  /** Likewise. */
  readonly limits?: ResourceAmounts;
}

export interface StatusCondition {
  /** The condition's `type`, such as `Ready`. */
  readonly type: string;
  /**
   * The status that it must have.
   * @default 'True'
   */
  readonly status?: 'True' | 'False';
}

export interface FieldValue {
  /** The field, with dots between its parts: `status.phase`. */
  readonly path: string;
  /** The values that pass. */
  readonly values: readonly (string | number | boolean)[];
}

export interface ResourceAmounts {
  /** Such as `100m`. */
  readonly cpu?: string | number;
  /** Such as `256Mi`. */
  readonly memory?: string | number;
}

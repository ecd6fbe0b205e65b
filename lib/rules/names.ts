/** Names that the construct, the gate and the command must agree on. */

export const DEFAULT_NAMESPACE = 'system-upgrade';
export const SETTINGS_CONFIG_MAP = 'rke2-upgrade-settings';
export const SETTINGS_KEY = 'settings.json';
export const LEDGER_CONFIG_MAP = 'rke2-upgrade-ledger';
export const LEDGER_KEY = 'ledger.json';
export const PAUSE_CONFIG_MAP = 'rke2-upgrade-pause';
/** Of the gate's Deployment, its service account and the ConfigMap with its code. */
export const GATE_NAME = 'rke2-upgrade-gate';
export const APP_NAME_LABEL = 'app.kubernetes.io/name';
/** Set in the container of the Plan that completes once every node has settled. */
export const VERIFIER_VARIABLE = 'RKE2_UPGRADE_VERIFIER';
export const NO_PREEMPTION_CLASS = 'rke2-upgrade-no-preemption';

export const STEP_PLAN_PREFIX = 'via-v';

export const OPT_OUT_LABEL = 'rke2-upgrade';
/** Of all our other labels and annotations. */
export const OUR_PREFIX = 'rke2-upgrade/';
export const IGNORE_ANNOTATION = 'rke2-upgrade/ignore';
export const RETRY_ANNOTATION = 'rke2-upgrade/retry';

/** The version that a node may restart into, the namespace of the gate that says so, and the one Plan that may give it a Job. */
export const ADMITTED_LABEL = 'rke2-upgrade/admitted';
export const ADMITTED_BY_LABEL = 'rke2-upgrade/admitted-by';
export const ADMITTED_PLAN_LABEL = 'rke2-upgrade/admitted-plan';
export const CLAIM_ANNOTATION = 'rke2-upgrade/claim';
export const SNAPSHOT_ANNOTATION = 'rke2-upgrade/snapshot';
/** The versions that a host has been checked for, and what that found. */
export const CHECKED_ANNOTATION = 'rke2-upgrade/checked';
export const FINDINGS_ANNOTATION = 'rke2-upgrade/findings';
/** The host checks that a node's Job is to overlook. */
export const WAIVED_ANNOTATION = 'rke2-upgrade/waived';
/** The release that a Windows node runs, whose kubelet leaves out the revision. Our script there writes it. */
export const RELEASE_ANNOTATION = 'rke2-upgrade/release';
/** On a pod that checks a host, and the name of the container that does so. */
export const IMAGE_CHECK_LABEL = 'rke2-upgrade/image-check';
export const HOST_CHECK_CONTAINER = 'check';
/** The node's cordon is the gate's own, which is waiting for pods to finish there. */
export const WAITING_ANNOTATION = 'rke2-upgrade/waiting';

/** On a Plan: which division of the nodes into stages it belongs to. SUC keeps such keys off its Jobs, so a change replaces none. */
export const STAGES_ANNOTATION = 'rke2-upgrade.cattle.io/stages';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';
export const ETCD_LABEL = 'node-role.kubernetes.io/etcd';
export const OS_LABEL = 'kubernetes.io/os';
export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const CHART_JOB_LABEL = 'helmcharts.helm.cattle.io/chart';

/** Labels that SUC puts on its Jobs and their pods. */
export const SUC_LABEL = {
  controller: 'upgrade.cattle.io/controller',
  plan: 'upgrade.cattle.io/plan',
  node: 'upgrade.cattle.io/node',
  version: 'upgrade.cattle.io/version',
} as const;

/** On a node: the hash of the Plan that it has finished, or `disabled`. On a Job: the hash that it applies. */
export const planLabel = (plan: string): string => `plan.upgrade.cattle.io/${plan}`;

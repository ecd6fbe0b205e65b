/** Names that the construct, the gate and the command must agree on. */

export const DEFAULT_NAMESPACE = 'system-upgrade';
export const SETTINGS_CONFIG_MAP = 'rke2-upgrade-settings';
export const SETTINGS_KEY = 'settings.json';
export const LEDGER_CONFIG_MAP = 'rke2-upgrade-ledger';
export const LEDGER_KEY = 'ledger.json';
export const HISTORY_CONFIG_MAP = 'rke2-upgrade-history';
export const HISTORY_KEY = 'history.json';
export const PAUSE_CONFIG_MAP = 'rke2-upgrade-pause';
/** In the pause's data: who paused, and why. */
export const PAUSED_BY_KEY = 'by';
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
/** A person's requests, which the gate removes once it has taken them up. The value says who asked. */
export const RETRY_ANNOTATION = 'rke2-upgrade/retry';
export const ACCEPT_ANNOTATION = 'rke2-upgrade/accept';

/** The version that a node may restart into, the namespace of the gate that says so, and the one Plan that may give it a Job. */
export const ADMITTED_LABEL = 'rke2-upgrade/admitted';
export const ADMITTED_BY_LABEL = 'rke2-upgrade/admitted-by';
export const ADMITTED_PLAN_LABEL = 'rke2-upgrade/admitted-plan';
export const CLAIM_ANNOTATION = 'rke2-upgrade/claim';
export const SNAPSHOT_ANNOTATION = 'rke2-upgrade/snapshot';
/** The name of the snapshot that was saved. The Job writes it. */
export const SNAPSHOT_NAME_ANNOTATION = 'rke2-upgrade/snapshot-name';
/** The versions that a host has been checked for, and what that found. */
export const CHECKED_ANNOTATION = 'rke2-upgrade/checked';
export const FINDINGS_ANNOTATION = 'rke2-upgrade/findings';
/** Why the API server would not create the pod that checks this host. */
export const REFUSED_ANNOTATION = 'rke2-upgrade/refused';
/** The host checks that a node's Job is to overlook. */
export const WAIVED_ANNOTATION = 'rke2-upgrade/waived';
/** The release that a Windows node runs, whose kubelet leaves out the revision. Our script there writes it. */
export const RELEASE_ANNOTATION = 'rke2-upgrade/release';
/** On a pod that checks a host, and the name of the container that does so. */
export const IMAGE_CHECK_LABEL = 'rke2-upgrade/image-check';
export const HOST_CHECK_CONTAINER = 'check';
/** On a hook's pod: which hook it is, and the UID of the node that it is for. */
export const HOOK_LABEL = 'rke2-upgrade/hook';
export const HOOK_NODE_LABEL = 'rke2-upgrade/hook-node';
/** The node's cordon is the gate's own, which is waiting for pods to finish there. */
export const WAITING_ANNOTATION = 'rke2-upgrade/waiting';

/** On a Plan: which division of the nodes into stages it belongs to. SUC keeps such keys off its Jobs, so a change replaces none. */
export const STAGES_ANNOTATION = 'rke2-upgrade.cattle.io/stages';
/** On a stage's Plan: the version at which a person has approved it, and who that was. */
export const APPROVED_ANNOTATION = 'rke2-upgrade.cattle.io/approved';
export const APPROVED_BY_ANNOTATION = 'rke2-upgrade.cattle.io/approved-by';

/** What the gate's pod is given. These do not come by the settings, so that it can report trouble with those. */
export const GATE_VARIABLE = {
  cluster: 'RKE2_UPGRADE_CLUSTER',
  webhookFormats: 'RKE2_UPGRADE_WEBHOOK_FORMATS',
  podAddress: 'RKE2_UPGRADE_POD_IP',
} as const;
/** It has a file for each webhook, named after its place in the list. */
export const WEBHOOK_FOLDER = '/run/webhooks';
export const CA_BUNDLE_FOLDER = '/run/ca-bundle';
export const METRICS_PORT = 9090;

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

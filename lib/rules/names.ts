/** Names that the construct, the gate and the command must agree on. */

export const DEFAULT_NAMESPACE = 'system-upgrade';
export const SETTINGS_CONFIG_MAP = 'rke2-upgrade-settings';
export const SETTINGS_KEY = 'settings.json';
export const LEDGER_CONFIG_MAP = 'rke2-upgrade-ledger';
export const LEDGER_KEY = 'ledger.json';
export const PAUSE_CONFIG_MAP = 'rke2-upgrade-pause';
export const GATE_CODE_VARIABLE = 'RKE2_UPGRADE_GATE';

export const OPT_OUT_LABEL = 'rke2-upgrade';
export const IGNORE_ANNOTATION = 'rke2-upgrade/ignore';
export const CLAIM_ANNOTATION = 'rke2-upgrade/claim';
export const SNAPSHOT_ANNOTATION = 'rke2-upgrade/snapshot';
export const IMAGE_CHECK_LABEL = 'rke2-upgrade/image-check';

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

import type * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { indexBy } from '../rules/lists';
import {
  GATE_NAME,
  HISTORY_CONFIG_MAP,
  LEDGER_CONFIG_MAP,
  PAUSE_CONFIG_MAP,
  SETTINGS_CONFIG_MAP,
} from '../rules/names';
import type { Precondition } from '../rules/state/settings';
import type { GateConfig } from './props/schema';
import { READ, rule, WATCH, type Grant } from './rbac';
import type { PlannedStage } from './stage-list';

const IN_CLUSTER = [
  rule('', ['nodes'], [...WATCH, 'patch']),
  rule('', ['pods'], WATCH),
  rule('apps', ['daemonsets', 'deployments', 'replicasets', 'statefulsets'], WATCH),
  rule('policy', ['poddisruptionbudgets'], WATCH),
  rule('coordination.k8s.io', ['leases'], WATCH),
  rule('batch', ['jobs'], WATCH),
  rule('upgrade.cattle.io', ['plans'], WATCH),
  rule('longhorn.io', ['replicas', 'volumes'], WATCH),
  rule('ceph.rook.io', ['cephclusters'], WATCH),
];

const OWN_CONFIG_MAPS = [LEDGER_CONFIG_MAP, HISTORY_CONFIG_MAP];

const IN_NAMESPACE = [
  rule('upgrade.cattle.io', ['plans/status'], ['patch']),
  rule('', ['configmaps'], READ, [SETTINGS_CONFIG_MAP, PAUSE_CONFIG_MAP, ...OWN_CONFIG_MAPS]),
  rule('', ['configmaps'], ['create', 'patch', 'update'], OWN_CONFIG_MAPS),
  rule('', ['pods'], ['create', 'delete']),
  rule('', ['events'], [...WATCH, 'create']),
  rule('batch', ['jobs'], ['delete']),
];

/** What the stages' drains need in order to remove pods. */
export function evictionRules(stages: readonly PlannedStage[]): k8s.PolicyRule[] {
  const drains = stages.flatMap(({ drain }) => drain || []);
  const deletes = drains.some(({ disableEviction }) => disableEviction);
  const evicts = drains.some(({ disableEviction }) => !disableEviction);
  return [
    ...(deletes ? [rule('', ['pods'], ['delete'])] : []),
    ...(evicts ? [rule('', ['pods/eviction'], ['create'])] : []),
  ];
}

function waitForRule({ apiVersion, plural, name }: Precondition): k8s.PolicyRule {
  const group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
  return rule(group, [plural], WATCH, name ? [name] : undefined);
}

export function gateGrant(
  namespace: string,
  { waitFor, kuredDaemonSet }: GateConfig,
  stages: readonly PlannedStage[],
): Grant {
  const everywhere = waitFor.filter((entry) => !entry.namespace);
  const byNamespace = indexBy(waitFor, (entry) => (entry.namespace ? [entry.namespace] : []));
  const elsewhere = [...byNamespace].map(([name, entries]) => ({
    name: `${GATE_NAME}-wait-for`,
    namespace: name,
    rules: entries.map(waitForRule),
  }));
  return {
    name: GATE_NAME,
    namespace,
    serviceAccountName: GATE_NAME,
    inCluster: [
      ...IN_CLUSTER,
      rule('apps', ['daemonsets'], ['patch'], [kuredDaemonSet]),
      ...evictionRules(stages),
      ...everywhere.map(waitForRule),
    ],
    inNamespace: IN_NAMESPACE,
    elsewhere,
  };
}

import type * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { LEDGER_CONFIG_MAP, PAUSE_CONFIG_MAP, SETTINGS_CONFIG_MAP } from '../rules/names';
import type { Precondition } from '../rules/state/settings';
import { KEEP_ON_UNINSTALL } from './emit';
import type { RolloutConfig } from './props/schema';
import { READ, rule, WATCH, type Grant } from './rbac';
import type { PlannedStage } from './stage-list';

const GATE_IN_CLUSTER = [
  rule('', ['nodes'], [...READ, 'patch']),
  rule('', ['pods'], WATCH),
  rule('apps', ['daemonsets', 'deployments', 'replicasets', 'statefulsets'], WATCH),
  rule('policy', ['poddisruptionbudgets'], WATCH),
  rule('coordination.k8s.io', ['leases'], WATCH),
  rule('batch', ['jobs'], WATCH),
];

const GATE_IN_NAMESPACE = [
  rule('upgrade.cattle.io', ['plans'], READ),
  rule('', ['configmaps'], READ, [SETTINGS_CONFIG_MAP, PAUSE_CONFIG_MAP, LEDGER_CONFIG_MAP]),
  rule('', ['configmaps'], ['create', 'patch', 'update'], [LEDGER_CONFIG_MAP]),
  rule('', ['pods', 'events'], ['create']),
];

/** What rke2-upgrade's `prepare` and `kubectl cordon` call. */
const STOCK_IN_CLUSTER = [rule('', ['nodes'], ['get', 'list', 'patch'])];
const STOCK_IN_NAMESPACE = [rule('upgrade.cattle.io', ['plans'], ['get'])];

function drainRules(stages: readonly PlannedStage[]): k8s.PolicyRule[] {
  const deletes = stages.flatMap(({ drain }) => (drain ? [drain.disableEviction] : []));
  return deletes.length === 0
    ? []
    : [
        rule('', ['pods'], ['get', 'list', ...(deletes.includes(true) ? ['delete'] : [])]),
        ...(deletes.includes(false) ? [rule('', ['pods/eviction'], ['create'])] : []),
        rule('apps', ['daemonsets'], ['get']),
      ];
}

function waitForRule({ apiVersion, plural, name }: Precondition): k8s.PolicyRule {
  return rule(
    apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/'))),
    [plural],
    WATCH,
    name ? [name] : undefined,
  );
}

export function jobGrant(
  { gate, namespace, serviceAccountName }: RolloutConfig,
  stages: readonly PlannedStage[],
): Grant {
  return {
    name: 'rke2-upgrade-jobs',
    namespace,
    serviceAccountName,
    accountAnnotations: KEEP_ON_UNINSTALL,
    inCluster: [
      ...(gate ? [...GATE_IN_CLUSTER, ...gate.waitFor.map(waitForRule)] : STOCK_IN_CLUSTER),
      ...drainRules(stages),
    ],
    inNamespace: gate ? GATE_IN_NAMESPACE : STOCK_IN_NAMESPACE,
  };
}

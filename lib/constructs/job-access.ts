import { KEEP_ON_UNINSTALL } from './emit';
import { evictionRules } from './gate-access';
import type { RolloutConfig } from './props/schema';
import { rule, type Grant } from './rbac';
import type { PlannedStage } from './stage-list';

/** What `kubectl drain` reads. */
const FOR_DRAIN = [rule('', ['pods'], ['get', 'list']), rule('apps', ['daemonsets'], ['get'])];

export function jobGrant(
  { gate, namespace, serviceAccountName }: RolloutConfig,
  stages: readonly PlannedStage[],
): Grant {
  const drains = !gate && stages.some(({ drain }) => drain);
  return {
    name: 'rke2-upgrade-jobs',
    namespace,
    serviceAccountName,
    accountAnnotations: KEEP_ON_UNINSTALL,
    // What rke2-upgrade's `prepare` and `kubectl cordon` call, for other people's Plans too.
    inCluster: [
      rule('', ['nodes'], ['get', 'list', 'patch']),
      ...(drains ? [...FOR_DRAIN, ...evictionRules(stages)] : []),
    ],
    inNamespace: [rule('upgrade.cattle.io', ['plans'], ['get'])],
  };
}

import { isObjectIgnored } from '../budgets/workloads';
import type { CephCluster, Pod } from '../model';
import type { Rollout } from '../rollout/rollout';
import { progressTowards } from '../state/ledger';
import { namesOf, someOf } from '../wording';
import { objectsIn } from './longhorn';
import type { Store, StoreTrouble } from './store';

/** The daemons that hold Ceph's data and its quorum. Each one's Deployment is named after this. */
const DAEMONS = ['rook-ceph-osd', 'rook-ceph-mon'];

function nodesOf({ view, claims }: Rollout, ceph: CephCluster, daemons: readonly Pod[]): string[] {
  if (ceph.isExternal) return [];
  if (daemons.length === 0) return namesOf(view.nodes());
  // A drain has taken the daemons off these.
  const drained = [...claims].filter(([, { record }]) =>
    record?.owners.some(
      ({ namespace, name }) =>
        namespace === ceph.namespace && DAEMONS.some((daemon) => name.startsWith(daemon)),
    ),
  );
  return [...daemons.flatMap(({ node }) => node ?? []), ...drained.map(([name]) => name)];
}

function troubleOf(ceph: CephCluster, mustBeAfter: number): StoreTrouble | undefined {
  const { health, failing, checkedAt, changedAt } = ceph;
  if (health !== 'HEALTH_OK') {
    return {
      what: failing.length > 0 ? `is ${health} (${someOf(failing)})` : `is ${health}`,
      advice:
        "Waiting for HEALTH_OK. A warning that you accept can be silenced with 'ceph health mute'.",
      since: changedAt || undefined,
    };
  }
  if (checkedAt > mustBeAfter) return undefined;
  return {
    what: 'has no recent reading of its health',
    advice: "Waiting for Rook's operator to take one, as it does every minute.",
    since: checkedAt,
    isOnlyStale: true,
  };
}

export function cephStores(rollout: Rollout, version: string): Store[] {
  const { view, settings, ledger, now } = rollout;
  const { cephBackAt = 0 } = progressTowards(ledger, version);
  return objectsIn(view.cephClusters())
    .filter((ceph) => !isObjectIgnored(settings.ignore, ceph))
    .map((ceph) => {
      const { namespace, name } = ceph;
      const daemons = view
        .podsIn(namespace)
        .filter(({ labels }) => DAEMONS.includes(labels.app ?? ''));
      const mustBeAfter = daemons
        .filter(({ ready }) => ready)
        .reduce((latest, pod) => Math.max(latest, pod.readyChangedAt), cephBackAt);
      return {
        subject: { kind: 'CephCluster', namespace, name },
        nodes: new Set(nodesOf(rollout, ceph, daemons)),
        trouble: troubleOf(ceph, Math.max(mustBeAfter, now - settings.timeoutMs)),
      };
    });
}

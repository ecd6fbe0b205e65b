import type { CephCluster, LonghornReplica, LonghornVolume } from '../rules/model';
import { isIgnored, timeOf, writtenAt, type Raw } from './shapes';

type RawVolume = Raw<
  { numberOfReplicas: number; nodeID: string },
  {
    state: string;
    robustness: string;
    lastDegradedAt: string;
    currentNodeID: string;
    kubernetesStatus: { lastPodRefAt?: string; workloadsStatus?: { podStatus?: string }[] | null };
  }
>;

/** Longhorn writes an empty string for what is not set. */
export function toLonghornVolume(raw: RawVolume): LonghornVolume {
  const { metadata, spec, status } = raw;
  const { lastPodRefAt: unusedSince, workloadsStatus } = status?.kubernetesStatus ?? {};
  const hasPendingPod = workloadsStatus?.some(({ podStatus }) => podStatus === 'Pending') ?? false;
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    ignored: isIgnored(raw),
    state: status?.state || 'detached',
    robustness: status?.robustness || 'unknown',
    degradedAt: timeOf(status?.lastDegradedAt),
    wantedReplicas: spec?.numberOfReplicas ?? 0,
    attachedTo: status?.currentNodeID || spec?.nodeID || undefined,
    isAwaited: hasPendingPod && !unusedSince,
  };
}

type RawReplica = Raw<
  { volumeName: string; nodeID: string; healthyAt: string; failedAt: string },
  { currentState: string; instanceManagerName: string }
>;

export function toLonghornReplica(raw: RawReplica): LonghornReplica {
  const { metadata, spec, status } = raw;
  return {
    namespace: metadata.namespace ?? '',
    volume: spec?.volumeName ?? '',
    node: spec?.nodeID ?? '',
    hasData: spec?.healthyAt !== '' && !spec?.failedAt,
    isRunning: (status?.currentState ?? 'running') === 'running',
    instanceManager: status?.instanceManagerName || undefined,
    writtenAt: writtenAt(raw),
  };
}

type RawCephCluster = Raw<
  { external: { enable?: boolean } },
  { ceph: { health?: string; details?: object; lastChecked?: string; lastChanged?: string } }
>;

export function toCephCluster(raw: RawCephCluster): CephCluster {
  const { metadata, spec, status } = raw;
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    ignored: isIgnored(raw),
    isExternal: spec?.external?.enable === true,
    health: status?.ceph?.health ?? 'of unknown health',
    failing: Object.keys(status?.ceph?.details ?? {}),
    checkedAt: timeOf(status?.ceph?.lastChecked),
    changedAt: timeOf(status?.ceph?.lastChanged ?? metadata.creationTimestamp),
  };
}

import { WorkloadIndex } from '../../kube/workload-index';
import type { ClusterView, Job, Node, QueryAnswer, ResourceQuery } from '../../rules/model';
import type { Snapshot } from './snapshot';

/** What could not be read is reported as skipped. */
const found = <T>(objects: readonly T[]): QueryAnswer<T> =>
  objects.length > 0 ? { kind: 'objects', objects } : { kind: 'no-such-kind' };

/** A whole cluster in memory. */
export class SnapshotView extends WorkloadIndex implements ClusterView {
  private readonly nodesByName;
  private readonly renewals;

  constructor(private readonly snapshot: Snapshot) {
    super();
    this.nodesByName = new Map(snapshot.nodes.map((node) => [node.name, node]));
    this.renewals = new Map(snapshot.leases.map(({ name, renewedAt }) => [name, renewedAt]));
    for (const pod of snapshot.pods) this.replacePod(undefined, pod);
    for (const pdb of snapshot.disruptionBudgets) this.replaceBudget(undefined, pdb);
    for (const [kind, controllers] of [
      ['Deployment', snapshot.deployments],
      ['StatefulSet', snapshot.statefulSets],
      ['ReplicaSet', snapshot.replicaSets],
      ['DaemonSet', snapshot.daemonSets],
    ] as const) {
      for (const controller of controllers) this.replaceController(kind, undefined, controller);
    }
  }

  nodes(): readonly Node[] {
    return this.snapshot.nodes;
  }

  node(name: string): Node | undefined {
    return this.nodesByName.get(name);
  }

  /** Leases that could not be read are reported as skipped, and are not taken for stale. */
  leaseRenewedAt(node: string): number {
    return this.snapshot.unread.has('leases') ? this.snapshot.now : (this.renewals.get(node) ?? 0);
  }

  chartJobs(): readonly Job[] {
    return this.snapshot.chartJobs;
  }

  longhornVolumes = () => found(this.snapshot.longhornVolumes);
  longhornReplicas = () => found(this.snapshot.longhornReplicas);
  cephClusters = () => found(this.snapshot.cephClusters);

  query(query: ResourceQuery): QueryAnswer {
    return (
      this.snapshot.awaited.get(JSON.stringify(query)) ?? { kind: 'unreadable', why: 'not read' }
    );
  }
}

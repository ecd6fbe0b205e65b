import { indexBy } from '../../rules/lists';
import {
  qualified,
  type AnyObject,
  type ClusterView,
  type Controller,
  type ControllerKind,
  type DisruptionBudget,
  type Job,
  type Lease,
  type Node,
  type Pod,
  type ResourceQuery,
  type Selector,
} from '../../rules/model';
import { matches, requirementsOf } from '../../rules/selector';
import type { Snapshot } from './snapshot';

const bucketsOf = ({ namespace, labels }: Pod): string[] => [
  namespace,
  ...Object.entries(labels).map(([key, value]) => `${namespace} ${key}=${value}`),
];

/** A whole cluster in memory, indexed so that judging every node costs no more than reading it did. */
export class SnapshotView implements ClusterView {
  private readonly nodesByName;
  private readonly podsByNode;
  private readonly podsByBucket;
  private readonly budgetsByBucket;
  private readonly controllers: Record<ControllerKind, Map<string, Controller>>;
  private readonly selected = new WeakMap<Selector, readonly Pod[]>();

  constructor(private readonly snapshot: Snapshot) {
    const byName = (items: readonly Controller[]) =>
      new Map(items.map((item) => [qualified(item), item]));
    this.nodesByName = new Map(snapshot.nodes.map((node) => [node.name, node]));
    this.podsByNode = indexBy(snapshot.pods, ({ node }) => (node ? [node] : []));
    this.podsByBucket = indexBy(snapshot.pods, bucketsOf);
    this.budgetsByBucket = indexBy(snapshot.disruptionBudgets, ({ namespace, selector = {} }) =>
      this.narrowestBuckets(namespace, selector),
    );
    this.controllers = {
      Deployment: byName(snapshot.deployments),
      StatefulSet: byName(snapshot.statefulSets),
      ReplicaSet: byName(snapshot.replicaSets),
      DaemonSet: byName(snapshot.daemonSets),
    };
  }

  /** The smallest set of buckets that holds every pod which the selector can match. */
  private narrowestBuckets(namespace: string, selector: Selector): string[] {
    const size = (buckets: readonly string[]): number =>
      buckets.reduce((sum, bucket) => sum + (this.podsByBucket.get(bucket)?.length ?? 0), 0);
    return requirementsOf(selector)
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values }) => [...new Set(values)].map((value) => `${namespace} ${key}=${value}`))
      .reduce((best, buckets) => (size(buckets) < size(best) ? buckets : best), [namespace]);
  }

  nodes(): readonly Node[] {
    return this.snapshot.nodes;
  }

  node(name: string): Node | undefined {
    return this.nodesByName.get(name);
  }

  podsOn(node: string): readonly Pod[] {
    return this.podsByNode.get(node) ?? [];
  }

  podsIn(namespace: string, selector?: Selector): readonly Pod[] {
    if (!selector) return this.podsByBucket.get(namespace) ?? [];
    const pods =
      this.selected.get(selector) ??
      this.narrowestBuckets(namespace, selector)
        .flatMap((bucket) => this.podsByBucket.get(bucket) ?? [])
        .filter(({ labels }) => matches(selector, labels));
    this.selected.set(selector, pods);
    return pods;
  }

  controller(kind: ControllerKind, namespace: string, name: string): Controller | undefined {
    return this.controllers[kind].get(qualified({ namespace, name }));
  }

  deployments(): readonly Controller[] {
    return this.snapshot.deployments;
  }

  budgetsCovering(pod: Pod): readonly DisruptionBudget[] {
    return bucketsOf(pod)
      .flatMap((bucket) => this.budgetsByBucket.get(bucket) ?? [])
      .filter(({ selector }) => matches(selector, pod.labels));
  }

  lease(node: string): Lease | undefined {
    return this.snapshot.leases.find(({ name }) => name === node);
  }

  chartJobs(): readonly Job[] {
    return this.snapshot.chartJobs;
  }

  objects(query: ResourceQuery): readonly AnyObject[] | undefined {
    return this.snapshot.awaited.get(JSON.stringify(query));
  }
}

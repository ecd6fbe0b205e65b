import { workloadLabel, workloadRefOf } from '../rules/budgets/workloads';
import { indexBy, sum } from '../rules/lists';
import {
  type Controller,
  type ControllerKind,
  type DisruptionBudget,
  type Pod,
  type Selector,
  type WorkloadRef,
} from '../rules/model';
import { matches, requirementsOf } from '../rules/selector';

const EVERY_POD = '';

const bucketsOf = ({ labels }: Pod): string[] => [
  EVERY_POD,
  ...Object.entries(labels).map(([key, value]) => `${key}=${value}`),
];

/** One namespace's PDBs as they are now. It is built when it is first asked about, and dropped when it changes. */
class NamespaceIndex {
  private readonly podsByBudget = new Map<Selector, Pod[]>();
  private readonly budgetsByPod = new Map<Pod, DisruptionBudget[]>();

  constructor(pods: readonly Pod[], budgets: readonly DisruptionBudget[]) {
    const podsByBucket = indexBy(budgets.length > 0 ? pods : [], bucketsOf);
    for (const budget of budgets) {
      const { selector } = budget;
      if (!selector) continue;
      const selected = NamespaceIndex.select(selector, podsByBucket);
      this.podsByBudget.set(selector, selected);
      for (const pod of selected) this.budgetsByPod.getOrInsertComputed(pod, () => []).push(budget);
    }
  }

  /** Looks only in the smallest set of buckets that holds every pod which the selector can match. */
  private static select(selector: Selector, podsByBucket: ReadonlyMap<string, Pod[]>): Pod[] {
    const size = (buckets: readonly string[]): number =>
      sum(buckets.map((bucket) => podsByBucket.get(bucket)?.length ?? 0));
    return requirementsOf(selector)
      .filter(({ operator }) => operator === 'In')
      .map(({ key, values }) => [...new Set(values)].map((value) => `${key}=${value}`))
      .reduce((best, buckets) => (size(buckets) < size(best) ? buckets : best), [EVERY_POD])
      .flatMap((bucket) => podsByBucket.get(bucket) ?? [])
      .filter(({ labels }) => matches(selector, labels));
  }

  selectedBy({ selector }: DisruptionBudget): readonly Pod[] {
    return (selector && this.podsByBudget.get(selector)) ?? [];
  }

  covering(pod: Pod): readonly DisruptionBudget[] {
    return this.budgetsByPod.get(pod) ?? [];
  }
}

/** Sets by key, of which none is ever empty. */
class Groups<Item> extends Map<string, Set<Item>> {
  add(key: string, item: Item): void {
    this.getOrInsertComputed(key, () => new Set<Item>()).add(item);
  }

  remove(key: string, item: Item): void {
    this.get(key)?.delete(item);
    if (this.get(key)?.size === 0) this.delete(key);
  }

  list(key: string): Item[] {
    return [...(this.get(key) ?? [])];
  }
}

/** Pods, their controllers and their PDBs, indexed so that judging every node costs no more than reading it did. */
export class WorkloadIndex {
  private readonly podsByNode = new Groups<Pod>();
  private readonly podsByNamespace = new Groups<Pod>();
  private readonly budgetsByNamespace = new Groups<DisruptionBudget>();
  private readonly podsByWorkload = new Groups<Pod>();
  private readonly workloadRefs = new Map<string, WorkloadRef>();
  private readonly controllersByKind = new Groups<Controller>();
  private readonly controllersByLabel = new Map<string, Controller>();
  private readonly namespaces = new Map<string, NamespaceIndex>();

  podsOn(node: string): readonly Pod[] {
    return this.podsByNode.list(node);
  }

  podsIn(namespace: string): readonly Pod[] {
    return this.podsByNamespace.list(namespace);
  }

  podsOf(workload: WorkloadRef): readonly Pod[] {
    return this.podsByWorkload.list(workloadLabel(workload));
  }

  workloads(): readonly WorkloadRef[] {
    return [...this.workloadRefs.values()];
  }

  podsUnder(budget: DisruptionBudget): readonly Pod[] {
    return this.namespace(budget.namespace).selectedBy(budget);
  }

  budgetsCovering(pod: Pod): readonly DisruptionBudget[] {
    return this.namespace(pod.namespace).covering(pod);
  }

  controller(kind: ControllerKind, namespace: string, name: string): Controller | undefined {
    return this.controllersByLabel.get(workloadLabel({ kind, namespace, name }));
  }

  controllerOf({ workload = '' }: Pod): Controller | undefined {
    return this.controllersByLabel.get(workload);
  }

  controllers(kind: ControllerKind): readonly Controller[] {
    return this.controllersByKind.list(kind);
  }

  protected replacePod(before?: Pod, after?: Pod): void {
    if (before) this.podsByNode.remove(before.node ?? '', before);
    if (after) this.podsByNode.add(after.node ?? '', after);
    this.replaceIn(this.podsByNamespace, before, after);
    if (before) this.leaveWorkload(before);
    if (after) this.joinWorkload(after);
  }

  private joinWorkload(pod: Pod): void {
    const ref = workloadRefOf(pod);
    if (!ref || !pod.workload) return;
    this.podsByWorkload.add(pod.workload, pod);
    this.workloadRefs.set(pod.workload, ref);
  }

  private leaveWorkload(pod: Pod): void {
    const { workload = '' } = pod;
    this.podsByWorkload.remove(workload, pod);
    if (!this.podsByWorkload.has(workload)) this.workloadRefs.delete(workload);
  }

  protected replaceBudget(before?: DisruptionBudget, after?: DisruptionBudget): void {
    this.replaceIn(this.budgetsByNamespace, before, after);
  }

  protected replaceController(kind: ControllerKind, before?: Controller, after?: Controller): void {
    const labelOf = ({ namespace, name }: Controller) => workloadLabel({ kind, namespace, name });
    if (before) {
      this.controllersByKind.remove(kind, before);
      this.controllersByLabel.delete(labelOf(before));
    }
    if (after) {
      this.controllersByKind.add(kind, after);
      this.controllersByLabel.set(labelOf(after), after);
    }
  }

  private replaceIn<Item extends { readonly namespace: string }>(
    groups: Groups<Item>,
    before?: Item,
    after?: Item,
  ): void {
    if (before) groups.remove(before.namespace, before);
    if (after) groups.add(after.namespace, after);
    this.namespaces.delete((after ?? before)?.namespace ?? '');
  }

  private namespace(name: string): NamespaceIndex {
    const build = () =>
      new NamespaceIndex(this.podsByNamespace.list(name), this.budgetsByNamespace.list(name));
    return this.namespaces.getOrInsertComputed(name, build);
  }
}

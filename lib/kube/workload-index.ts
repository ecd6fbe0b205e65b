import { workloadLabel, workloadRefOf } from '../rules/budgets/workloads';
import {
  type Controller,
  type ControllerKind,
  type DisruptionBudget,
  type Pod,
  type WorkloadObjects,
  type WorkloadRef,
} from '../rules/model';
import { PdbIndex } from './pdb-index';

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

interface Entry extends WorkloadObjects {
  controller?: Controller;
  readonly pods: Pod[];
}

/** Pods, their controllers and their PDBs, indexed so that judging every node costs no more than reading it did. */
export class WorkloadIndex {
  private readonly podsByNode = new Groups<Pod>();
  private readonly podsByNamespace = new Groups<Pod>();
  private readonly budgetsByNamespace = new Groups<DisruptionBudget>();
  private readonly controllersByKind = new Groups<Controller>();
  /** By `workloadLabel`. */
  private readonly entries = new Map<string, Entry>();
  /** By namespace. Each is built when it is first asked about, and dropped when it changes. */
  private readonly pdbIndexes = new Map<string, PdbIndex>();

  podsOn(node: string): readonly Pod[] {
    return this.podsByNode.list(node);
  }

  podsIn(namespace: string): readonly Pod[] {
    return this.podsByNamespace.list(namespace);
  }

  podsOf(workload: WorkloadRef): readonly Pod[] {
    return [...this.workload(workload).pods];
  }

  workloads(): readonly WorkloadObjects[] {
    return [...this.entries.values()].filter(({ pods }) => pods.length > 0);
  }

  podless(): readonly WorkloadObjects[] {
    return [...this.entries.values()].filter(({ pods }) => pods.length === 0);
  }

  workload(ref: WorkloadRef): WorkloadObjects {
    return this.entries.get(workloadLabel(ref)) ?? emptyEntry(ref);
  }

  workloadOf({ workload = '' }: Pod): WorkloadObjects | undefined {
    return this.entries.get(workload);
  }

  podsUnder(budget: DisruptionBudget): readonly Pod[] {
    return this.pdbIndex(budget.namespace).selectedBy(budget);
  }

  budgetsCovering(pod: Pod): readonly DisruptionBudget[] {
    return this.pdbIndex(pod.namespace).covering(pod);
  }

  controller(kind: ControllerKind, namespace: string, name: string): Controller | undefined {
    return this.workload({ kind, namespace, name }).controller;
  }

  controllers(kind: ControllerKind): readonly Controller[] {
    return this.controllersByKind.list(kind);
  }

  protected replacePod(before?: Pod, after?: Pod): void {
    if (before) this.podsByNode.remove(before.node ?? '', before);
    if (after) this.podsByNode.add(after.node ?? '', after);
    this.replaceIn(this.podsByNamespace, before, after);
    if (before) this.change(workloadRefOf(before), ({ pods }) => remove(pods, before));
    if (after) this.change(workloadRefOf(after), ({ pods }) => pods.push(after));
  }

  protected replaceBudget(before?: DisruptionBudget, after?: DisruptionBudget): void {
    this.replaceIn(this.budgetsByNamespace, before, after);
  }

  protected replaceController(kind: ControllerKind, before?: Controller, after?: Controller): void {
    if (before) this.controllersByKind.remove(kind, before);
    if (after) this.controllersByKind.add(kind, after);
    const either = after ?? before;
    const ref = either && { kind, namespace: either.namespace, name: either.name };
    this.change(ref, (entry) => (entry.controller = after));
  }

  /** A workload has an entry for as long as it has a pod or a controller. */
  private change(ref: WorkloadRef | undefined, edit: (entry: Entry) => void): void {
    if (!ref) return;
    const entry = this.entries.get(workloadLabel(ref)) ?? emptyEntry(ref);
    edit(entry);
    if (entry.controller || entry.pods.length > 0) this.entries.set(entry.label, entry);
    else this.entries.delete(entry.label);
  }

  private replaceIn<Item extends { readonly namespace: string }>(
    groups: Groups<Item>,
    before?: Item,
    after?: Item,
  ): void {
    if (before) groups.remove(before.namespace, before);
    if (after) groups.add(after.namespace, after);
    this.pdbIndexes.delete((after ?? before)?.namespace ?? '');
  }

  private pdbIndex(namespace: string): PdbIndex {
    return this.pdbIndexes.getOrInsertComputed(namespace, this.buildPdbIndex);
  }

  private readonly buildPdbIndex = (namespace: string): PdbIndex =>
    new PdbIndex(this.podsByNamespace.list(namespace), this.budgetsByNamespace.list(namespace));
}

function emptyEntry(given: WorkloadRef): Entry {
  const ref = { kind: given.kind, namespace: given.namespace, name: given.name };
  return { ref, label: workloadLabel(ref), controller: undefined, pods: [] };
}

function remove(pods: Pod[], pod: Pod): void {
  if (pods.includes(pod)) pods.splice(pods.indexOf(pod), 1);
}

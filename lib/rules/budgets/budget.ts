import { count } from '../lists';
import type { Pod, WorkloadRef } from '../model';

export interface Terms {
  /** `members` may form a quorum; `replicas` are interchangeable. */
  readonly type: 'pdb' | 'members' | 'replicas';
  /** How many pods it would cover if their workloads were whole. */
  readonly desired: number;
  readonly needs: number;
  /** Replicas that were missing before the rollout began, and still are. */
  readonly excused: number;
  /** Set if a PDB means to allow no disruption: how it says so. */
  readonly forbids?: string;
  /** A PDB goes by its pods' scale, and they have none. Kubernetes then refuses every eviction. */
  readonly isUncountable?: boolean;
}

/** How many of a set of pods must stay Ready. */
export interface Budget extends Terms {
  readonly subject: WorkloadRef;
  readonly label: string;
  readonly pods: readonly Pod[];
  /** Those of `pods` that cannot be counted on. */
  readonly down: readonly Pod[];
}

/** Up to so many pods are sooner searched than indexed. */
const FEW_PODS = 16;

const indexes = new WeakMap<Budget, Map<string | undefined, Pod[]>>();

/** Those of its pods that are on the node. */
export function podsOn(budget: Budget, node: string): readonly Pod[] {
  const { pods } = budget;
  if (pods.length <= FEW_PODS) return pods.filter((pod) => pod.node === node);
  const byNode = indexes.getOrInsertComputed(budget, () => Map.groupBy(pods, (pod) => pod.node));
  return byNode.get(node) ?? [];
}

export function upElsewhere(budget: Budget, node: string): number {
  const elsewhere = budget.pods.length - podsOn(budget, node).length;
  return elsewhere - count(budget.down, (pod) => pod.node !== node);
}

export const hasQuorum = ({ type, desired }: Budget): boolean => type === 'members' && desired >= 3;

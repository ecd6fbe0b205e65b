/** What a PodDisruptionBudget asks for, as Kubernetes' disruption controller works it out. */
import { scaled } from '../amounts';
import { isLive, type DisruptionBudget, type Pod, type WorkloadRef } from '../model';
import { groupByWorkload, isUnscaled, type Workload } from './workloads';

export interface PdbTerms {
  /** How many pods it would select if their workloads were whole. */
  readonly desired: number;
  readonly needs: number;
  /** Set if it means to allow no disruption: how it says so. */
  readonly forbids?: string;
  /** It goes by its pods' scale, and they have none. Kubernetes then refuses every eviction. */
  readonly isUncountable: boolean;
}

interface Coverage {
  readonly covered: number;
  /** The whole of each workload, even where the PDB selects only a part. */
  readonly scale: number;
}

function coverageOf(
  selected: readonly Pod[],
  workloadOf: (ref: WorkloadRef) => Workload,
): Coverage {
  const bare = selected.filter((pod) => !pod.owner && isLive(pod)).length;
  let [covered, scale] = [bare, bare];
  for (const { ref, pods } of groupByWorkload(selected)) {
    const workload = workloadOf(ref);
    const own = new Set(pods);
    const notSelected = workload.pods.filter((pod) => !own.has(pod)).length;
    const atLeast = workload.controller ? 0 : pods.filter(isLive).length;
    covered += Math.max(atLeast, workload.desired - notSelected);
    scale += Math.max(atLeast, workload.desired);
  }
  return { covered, scale };
}

function needsOf({ minAvailable = 0, maxUnavailable }: DisruptionBudget, total: number): number {
  if (maxUnavailable === undefined) return scaled(minAvailable, total, Math.ceil);
  return Math.max(0, total - scaled(maxUnavailable, total, Math.ceil));
}

function prohibition(pdb: DisruptionBudget, needs: number, desired: number): string | undefined {
  const { minAvailable, maxUnavailable, owned } = pdb;
  if (minAvailable === undefined && maxUnavailable === undefined)
    return 'has neither minAvailable nor maxUnavailable, which allows no disruption';
  if (maxUnavailable === 0 || maxUnavailable === '0%') return 'has maxUnavailable: 0';
  // The other way in which an operator says that its members are recovering, although they are Ready.
  const needsEveryPod = owned && desired > 1 && needs >= desired;
  return needsEveryPod ? `is set by its operator to need all ${desired} pods` : undefined;
}

/**
 * `selected` includes the pods that have finished, whose owners Kubernetes counts too. `podless` is the
 * scale of the workloads that would be selected if they had a pod at all, which Kubernetes overlooks.
 */
export function pdbTerms(
  pdb: DisruptionBudget,
  selected: readonly Pod[],
  podless: number,
  workloadOf: (ref: WorkloadRef) => Workload,
): PdbTerms {
  const { covered, scale } = coverageOf(selected, workloadOf);
  const goesByScale = pdb.maxUnavailable !== undefined || typeof pdb.minAvailable === 'string';
  const hasNoScale =
    pdb.hasFailedToSync ||
    selected.some(({ owner }) => isUnscaled(owner?.kind)) ||
    selected.every(({ owner }) => !owner);
  const usesScale = goesByScale && !hasNoScale;

  const unseen = podless + (usesScale ? Math.max(0, pdb.expectedPods - scale) : 0);
  const desired = covered + unseen;
  const needs = needsOf(pdb, usesScale ? scale + unseen : desired);
  const forbids = prohibition(pdb, needs, desired);
  return { desired, needs, forbids, isUncountable: goesByScale && hasNoScale };
}

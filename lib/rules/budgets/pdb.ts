/** What a PodDisruptionBudget asks for, as Kubernetes' disruption controller works it out. */
import { scaled } from '../amounts';
import { count } from '../lists';
import { isLive, type DisruptionBudget, type Pod } from '../model';
import type { Terms } from './budget';
import { isUnscaled, type Workload } from './workloads';

interface Coverage {
  readonly covered: number;
  /** The whole of each workload, even where the PDB selects only a part. */
  readonly scale: number;
}

type WorkloadOf = (pod: Pod) => Workload | undefined;

function coverageOf(selected: readonly Pod[], workloadOf: WorkloadOf): Coverage {
  const bare = count(selected, (pod) => !pod.owner && isLive(pod));
  let [covered, scale] = [bare, bare];
  for (const [workload, pods] of Map.groupBy(selected, workloadOf)) {
    if (!workload) continue;
    const own = new Set(pods);
    const notSelected = count(workload.pods, (pod) => !own.has(pod));
    const atLeast = workload.controller ? 0 : count(pods, isLive);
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
  workloadOf: WorkloadOf,
): Terms {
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
  const isUncountable = goesByScale && hasNoScale;
  return { type: 'pdb', desired, needs, excused: 0, forbids, isUncountable };
}

import { scaled } from '../amounts';
import {
  isFinished,
  isLive,
  qualified,
  type ClusterView,
  type DisruptionBudget,
  type Pod,
} from '../model';
import type { OpenClaim } from '../rollout/rollout';
import { matches } from '../selector';
import {
  groupByWorkload,
  hasNoBudget,
  isExempt,
  isListed,
  readWorkload,
  workloadLabel,
  type Workload,
  type WorkloadRef,
} from './workloads';

export interface BudgetContext {
  readonly view: ClusterView;
  readonly ignore: readonly string[];
  readonly claims: ReadonlyMap<string, OpenClaim>;
  /** See `Progress.shortfalls`. */
  readonly shortfalls: Readonly<Record<string, number>>;
}

/** How many of a set of pods must stay Ready. */
export interface Budget {
  /** `members` may form a quorum; `replicas` are interchangeable. */
  readonly type: 'pdb' | 'members' | 'replicas';
  readonly subject: WorkloadRef;
  readonly pods: readonly Pod[];
  readonly desired: number;
  readonly needs: number;
  /** Replicas that were missing before the rollout began, and still are. */
  readonly excused: number;
  /** Set if a PDB means to allow no disruption: how it says so. */
  readonly forbids?: string;
}

export function currentShortfalls(view: ClusterView): Record<string, number> {
  return Object.fromEntries(
    view
      .deployments()
      .filter(({ desired, ready }) => ready < desired)
      .map((short) => [qualified(short), short.desired - short.ready]),
  );
}

/** An operator's kind has no replica count to read, so the claims remember a pod that a drain has removed. */
function sizeOf(workload: Workload, { claims }: BudgetContext): number {
  if (workload.controller) return workload.desired;
  const remembered = [...claims.values()]
    .flatMap(({ claim }) => claim.owners)
    .filter((owner) => workloadLabel(owner) === workloadLabel(workload));
  return Math.max(workload.desired, ...remembered.map(({ desired }) => desired));
}

function prohibition(
  { maxUnavailable, owned }: DisruptionBudget,
  needs: number,
  desired: number,
): string | undefined {
  if (maxUnavailable === 0 || maxUnavailable === '0%') return 'has maxUnavailable: 0';
  // The other way in which an operator says that its members are recovering, although they are Ready.
  return owned && desired > 1 && needs >= desired
    ? `is set by its operator to need all ${desired} pods`
    : undefined;
}

export function pdbBudget(pdb: DisruptionBudget, context: BudgetContext): Budget {
  const { view } = context;
  const selected = view.podsIn(pdb.namespace, pdb.selector).filter((pod) => !isFinished(pod));
  const pods = selected.filter(isLive);
  let desired = pods.filter((pod) => !pod.owner || hasNoBudget(pod)).length;
  for (const group of groupByWorkload(selected.filter((pod) => !hasNoBudget(pod)))) {
    const workload = readWorkload(view, group.ref);
    const uncovered = workload.pods.length - group.pods.filter(isLive).length;
    desired += Math.max(0, sizeOf(workload, context) - Math.max(0, uncovered));
  }
  const { minAvailable = 0, maxUnavailable } = pdb;
  const needs =
    maxUnavailable === undefined
      ? scaled(minAvailable, desired, Math.ceil)
      : desired - scaled(maxUnavailable, desired, Math.ceil);
  const subject = { kind: 'PodDisruptionBudget', namespace: pdb.namespace, name: pdb.name };
  return {
    type: 'pdb',
    subject,
    pods,
    desired,
    needs,
    excused: 0,
    forbids: prohibition(pdb, needs, desired),
  };
}

/** The budget that a workload has without asking for one. */
function impliedBudget(
  workload: Workload,
  pdbs: ReadonlyMap<DisruptionBudget, Budget>,
  context: BudgetContext,
): Budget | undefined {
  const { pods, controller } = workload;
  const desired = sizeOf(workload, context);
  const common = { subject: workload, pods, desired, excused: 0 };
  const overAll = [...pdbs].filter(
    ([pdb]) =>
      pdb.namespace === workload.namespace &&
      pods.every((pod) => matches(pdb.selector, pod.labels)),
  );
  if (workload.kind !== 'Deployment' && workload.kind !== 'ReplicaSet') {
    const allowed = Math.max(1, ...overAll.map(([, budget]) => budget.desired - budget.needs));
    return { ...common, type: 'members', needs: desired - allowed };
  }
  if (overAll.length > 0) return undefined;
  const accountedFor = pods.filter((pod) => pod.ready || context.claims.has(pod.node ?? '')).length;
  const excused = Math.min(
    context.shortfalls[qualified(workload)] ?? 0,
    Math.max(0, desired - accountedFor),
  );
  const allowed = Math.max(1, scaled(controller?.maxUnavailable ?? 1, desired, Math.floor));
  return { ...common, type: 'replicas', excused, needs: desired - excused - allowed };
}

/** Every budget that restarting the node would spend. */
export function budgetsOn(node: string, context: BudgetContext): Budget[] {
  const { view, ignore } = context;
  const atStake = view
    .podsOn(node)
    .filter((pod) => pod.ready && !hasNoBudget(pod) && !isExempt(view, ignore, pod));
  const covering = new Set(
    atStake
      .flatMap((pod) => view.budgetsCovering(pod))
      .filter((pdb) => !pdb.ignored && !isListed(ignore, pdb)),
  );
  const pdbs = new Map([...covering].map((pdb) => [pdb, pdbBudget(pdb, context)]));
  // A pod that runs once is an operator's version of a Job.
  const implied = groupByWorkload(atStake.filter((pod) => !pod.runsOnce)).flatMap(
    ({ ref }) => impliedBudget(readWorkload(view, ref), pdbs, context) ?? [],
  );
  return [...implied, ...pdbs.values()];
}

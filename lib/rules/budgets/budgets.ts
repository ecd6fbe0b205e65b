/** Which budgets a node's restart would spend. */
import { scaled } from '../amounts';
import { count, indexBy, keep, sum } from '../lists';
import {
  isLive,
  type ClusterView,
  type DisruptionBudget,
  type Pod,
  type WorkloadObjects,
  type WorkloadRef,
} from '../model';
import { hostTrouble } from '../nodes/node-health';
import type { TakenAway } from '../nodes/other-actors';
import type { OpenClaim } from '../rollout/rollout';
import { matches } from '../selector';
import type { OwnerBaseline } from '../state/claim';
import type { Budget, Terms } from './budget';
import { shortfallKey, type Shortfalls } from './memory';
import { pdbTerms } from './pdb';
import {
  hasNoBudget,
  isBetweenCrashes,
  isCrashLooping,
  isPodIgnored,
  isInstanceManager,
  isLongBroken,
  isObjectIgnored,
  isReplicated,
  readWorkload,
  workloadLabel,
  type Sizes,
  type Workload,
} from './workloads';

export interface BudgetContext {
  readonly now: number;
  readonly view: ClusterView;
  readonly ignore: readonly string[];
  readonly claims: ReadonlyMap<string, OpenClaim>;
  readonly takenAway: TakenAway;
  readonly shortfalls: Shortfalls;
  readonly sizes: Sizes;
  /** Pods that were created since then may have been put where they are by our own drains. */
  readonly firstDrainAt?: number;
  /** A pod that has been down for no longer may be back at once. */
  readonly momentMs: number;
  /** A pod that has been down for longer is not coming back by itself. */
  readonly timeoutMs: number;
}

/** A PDB's or a workload's budget, kept until a claim changes it. */
export interface Slot {
  readonly subject: WorkloadRef;
  readonly label: string;
  readonly pods: readonly Pod[];
  /** Those of a Deployment depend on the claims, and are worked out from it each time. */
  readonly terms: Terms | Workload;
  budget?: Budget;
}

/** The Eviction API asks no PDB about a pod that has not started. */
export const isGuardedBy = (pdb: DisruptionBudget, pod: Pod): boolean =>
  pod.ready || (isLive(pod) && pod.phase !== 'Pending' && !pdb.freesUnreadyPods);

/** The cluster's budgets at one moment. Each is worked out once, however many nodes share it. */
export class Budgets {
  private readonly workloads = new Map<WorkloadObjects, Workload>();
  private readonly pdbSlots = new Map<DisruptionBudget, Slot>();
  /** By workload. */
  private readonly impliedSlots = new Map<string, Slot | undefined>();
  private readonly slotsByNode = new Map<string, readonly Slot[]>();
  private podless?: ReadonlyMap<string, readonly WorkloadObjects[]>;
  private readonly nodeTroubles = new Map<string, string | undefined>();
  /** By workload: how it stood on each claimed node at admission. */
  private readonly baselines: ReadonlyMap<string, readonly (OwnerBaseline & { node: string })[]>;

  constructor(public context: BudgetContext) {
    const all = [...context.claims].flatMap(
      ([node, { record }]) => record?.owners.map((owner) => ({ ...owner, node })) ?? [],
    );
    this.baselines = indexBy(all, (owner) => [workloadLabel(owner)]);
  }

  /** Every budget that restarting the node would spend. */
  on(node: string): Budget[] {
    return this.slotsOn(node).map((slot) => this.in(slot));
  }

  /** The same, for a caller that may not need them all worked out. */
  slotsOn(node: string): readonly Slot[] {
    return this.slotsByNode.getOrInsertComputed(node, () => {
      const atStake = this.context.view.podsOn(node).filter((pod) => this.isAtStake(pod));
      const slots = new Set<Slot | undefined>();
      // A pod that runs once is an operator's version of a Job.
      for (const pod of atStake)
        if (!hasNoBudget(pod) && !pod.runsOnce) slots.add(this.impliedSlot(pod));
      for (const pod of atStake)
        for (const pdb of this.pdbsOver(pod))
          if (isGuardedBy(pdb, pod)) slots.add(this.pdbSlot(pdb));
      return [...slots].filter((slot) => slot !== undefined);
    });
  }

  in(slot: Slot): Budget {
    return (slot.budget ??= this.workOut(slot));
  }

  /** One that has failed a probe, or is starting, would be back sooner without the restart. */
  isAtStake(pod: Pod): boolean {
    const { view, ignore } = this.context;
    if (!isLive(pod) || pod.isOfRollout || isLongBroken(pod, this.context)) return false;
    return !isPodIgnored(view, ignore, pod);
  }

  /** To be called when the node's claim changes, which takes its pods out of their budgets or puts them back. */
  nodeClaimed(node: string, claims: BudgetContext['claims']): void {
    this.context = { ...this.context, claims };
    const { view } = this.context;
    for (const pod of view.podsOn(node)) {
      const ofPdbs = view.budgetsCovering(pod).map((pdb) => this.pdbSlots.get(pdb));
      for (const slot of [this.impliedSlots.get(pod.workload ?? ''), ...ofPdbs])
        if (slot) slot.budget = undefined;
    }
  }

  ofPdb(pdb: DisruptionBudget): Budget {
    return this.in(this.pdbSlot(pdb));
  }

  private pdbSlot(pdb: DisruptionBudget): Slot {
    return this.pdbSlots.getOrInsertComputed(pdb, () => {
      const subject = { kind: 'PodDisruptionBudget', namespace: pdb.namespace, name: pdb.name };
      const selected = this.context.view.podsUnder(pdb);
      const terms = pdbTerms(pdb, selected, this.podlessUnder(pdb), this.workloadOf);
      const [label, pods] = [workloadLabel(subject), keep(selected, isLive)];
      return { subject, label, pods, terms, budget: undefined };
    });
  }

  /** Why the Ready pods on a node cannot be believed, phrased to follow its name. */
  troubleOn(name: string): string | undefined {
    const { view, takenAway } = this.context;
    return this.nodeTroubles.getOrInsertComputed(name, () => {
      const node = view.node(name);
      if (!node) return 'is not in the cluster';
      return takenAway.get(name)?.why ?? hostTrouble(this.context, node);
    });
  }

  readonly workloadOf = (pod: Pod): Workload | undefined => {
    const { view, sizes } = this.context;
    const objects = view.workloadOf(pod);
    return (
      objects && this.workloads.getOrInsertComputed(objects, () => readWorkload(objects, sizes))
    );
  };

  private podlessUnder({ namespace, selector }: DisruptionBudget): number {
    this.podless ??= indexBy(this.context.view.podless(), ({ ref }) =>
      ref.kind === 'StatefulSet' || ref.kind === 'Deployment' ? [ref.namespace] : [],
    );
    const controllers = this.podless.get(namespace)?.flatMap(({ controller }) => controller ?? []);
    const covered = controllers?.filter(({ podLabels }) => matches(selector, podLabels));
    return sum(covered?.map(({ desired }) => desired) ?? []);
  }

  /** The budget that a workload has without asking for one. */
  private impliedSlot(member: Pod): Slot | undefined {
    return this.impliedSlots.getOrInsertComputed(member.workload ?? '', () => {
      const workload = this.workloadOf(member);
      if (!workload) return undefined;
      const { ref: subject, label, pods } = workload;
      const ownPdbs = this.exactPdbs(workload);
      if (isReplicated(subject) && ownPdbs.length > 0) return undefined;
      const terms = isReplicated(subject) ? workload : ofMembers(workload, ownPdbs);
      return { subject, label, pods, terms, budget: undefined };
    });
  }

  /** Those over all of its pods and no others. What a wider one allows may be meant for a neighbour. */
  private exactPdbs(workload: Workload): Budget[] {
    const live = keep(workload.pods, isLive);
    const [member] = live;
    if (!member) return [];
    const isExact = ({ pods }: Budget): boolean =>
      pods.length === live.length && pods.every((pod) => pod.workload === member.workload);
    return this.pdbsOver(member)
      .map((pdb) => this.ofPdb(pdb))
      .filter(isExact);
  }

  /** What a rolling update may take, on top of what was missing before we began. */
  private ofReplicas(workload: Workload): Terms {
    const { desired, controller } = workload;
    const excused = this.excusedOf(workload);
    const maxUnavailable = scaled(controller?.maxUnavailable ?? 1, desired, Math.floor);
    const mayBeDown = Math.max(1, maxUnavailable);
    return { type: 'replicas', desired, needs: desired - excused - mayBeDown, excused };
  }

  private excusedOf(workload: Workload): number {
    const { ref, desired, pods } = workload;
    const missing = desired - count(pods, ({ ready }) => ready);
    if (missing <= 0) return 0;
    // Neither our own restarts nor a failed probe can use up the excuse.
    const passing = this.takenDownByUs(workload) + count(pods, (pod) => this.isBlip(pod));
    const shortfall = this.context.shortfalls[shortfallKey(ref)] ?? 0;
    return Math.min(shortfall, Math.max(0, missing - passing));
  }

  private isBlip(pod: Pod): boolean {
    const { claims, now, momentMs } = this.context;
    if (pod.ready || claims.has(pod.node ?? '') || isCrashLooping(pod, now)) return false;
    return now - pod.readyChangedAt < momentMs;
  }

  private takenDownByUs(workload: Workload): number {
    const onEachNode = (this.baselines.get(workload.label) ?? []).map(({ node, readyHere }) => {
      const here = workload.pods.filter((pod) => pod.node === node);
      const readyNow = here.filter((pod) => pod.ready).length;
      return Math.max(0, Math.min(readyHere, here.length) - readyNow);
    });
    return sum(onEachNode);
  }

  private workOut({ subject, label, pods, terms }: Slot): Budget {
    const { type, desired, needs, excused, forbids, isUncountable } =
      'type' in terms ? terms : this.ofReplicas(terms);
    const { now, momentMs } = this.context;
    // One more crash could cost the quorum. Replicas and PDBs go by Kubernetes' own count.
    const mayCrash = (pod: Pod) => type === 'members' && isBetweenCrashes(pod, now, momentMs);
    const down = pods.filter((pod) => this.isDown(pod) || mayCrash(pod));
    // Spelt out, since an object that is spread takes several times the memory.
    return { subject, label, pods, down, type, desired, needs, excused, forbids, isUncountable };
  }

  /** A pod's status stays Ready while its kubelet is away, so its node has to vouch for it. */
  private isDown(pod: Pod): boolean {
    if (!pod.ready || this.troubleOn(pod.node ?? '')) return true;
    const open = this.context.claims.get(pod.node ?? '');
    if (!open) return false;
    const hasSettledThere = pod.workload !== undefined && open.settledOwners.has(pod.workload);
    return !hasSettledThere;
  }

  private pdbsOver(pod: Pod): readonly DisruptionBudget[] {
    const { view, ignore } = this.context;
    // Longhorn's PDBs stand for its volumes, which are counted one by one.
    if (isInstanceManager(pod) && view.longhornVolumes().kind === 'objects') return [];
    return keep(view.budgetsCovering(pod), (pdb) => !isObjectIgnored(ignore, pdb));
  }
}

/** One member at a time. Its own PDB may allow more, but never half, which would cost the quorum. */
function ofMembers({ desired }: Workload, ownPdbs: readonly Budget[]): Terms {
  const allowed = Math.max(0, ...ownPdbs.map((pdb) => pdb.desired - pdb.needs));
  const minority = Math.ceil(desired / 2) - 1;
  const mayBeDown = Math.max(1, Math.min(allowed, minority));
  return { type: 'members', desired, needs: desired - mayBeDown, excused: 0 };
}

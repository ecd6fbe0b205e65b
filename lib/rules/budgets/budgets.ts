/** Which budgets a node's restart would spend. */
import { scaled } from '../amounts';
import { indexBy, sum } from '../lists';
import {
  isLive,
  type ClusterView,
  type Controller,
  type ControllerKind,
  type DisruptionBudget,
  type Pod,
  type WorkloadRef,
} from '../model';
import { hostTrouble } from '../nodes/node-health';
import type { TakenAway } from '../nodes/other-actors';
import type { OpenClaim } from '../rollout/rollout';
import { matches } from '../selector';
import type { OwnerBaseline } from '../state/claim';
import { shortfallKey, type Shortfalls } from './memory';
import { pdbTerms, type PdbTerms } from './pdb';
import {
  hasNoBudget,
  isCrashLooping,
  isExempt,
  isInstanceManager,
  isLongBroken,
  isOverlooked,
  isReplicated,
  isRolloutPod,
  readWorkload,
  workloadLabel,
  workloadRefOf,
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

/** How many of a set of pods must stay Ready. */
export interface Budget extends Partial<PdbTerms> {
  /** `members` may form a quorum; `replicas` are interchangeable. */
  readonly type: 'pdb' | 'members' | 'replicas';
  readonly subject: WorkloadRef;
  readonly label: string;
  readonly pods: readonly Pod[];
  readonly podsByNode: ReadonlyMap<string, readonly Pod[]>;
  /** Those of `pods` that cannot be counted on. */
  readonly down: readonly Pod[];
  readonly desired: number;
  readonly needs: number;
  /** Replicas that were missing before the rollout began, and still are. */
  readonly excused: number;
}

/** Where a budget is kept until a claim changes it. */
export interface Slot {
  readonly workOut: () => Budget;
  budget?: Budget;
}

type Terms = Omit<Budget, 'subject' | 'label' | 'pods' | 'podsByNode' | 'down'>;

export const budgetIn = (slot: Slot): Budget => (slot.budget ??= slot.workOut());

/** The Eviction API asks no PDB about a pod that has not started. */
export const isGuardedBy = (pdb: DisruptionBudget, pod: Pod): boolean =>
  pod.ready || (isLive(pod) && pod.phase !== 'Pending' && !pdb.freesUnreadyPods);

/** The cluster's budgets at one moment. Each is worked out once, however many nodes share it. */
export class Budgets {
  private readonly workloads = new Map<string, Workload>();
  private readonly pdbSlots = new Map<DisruptionBudget, Slot>();
  private readonly impliedSlots = new Map<string | undefined, Slot | undefined>();
  private readonly slotsByNode = new Map<string, readonly Slot[]>();
  /** By node: every budget with a pod there, at stake or not. */
  private readonly countingOn = new Map<string, Slot[]>();
  private podless?: ReadonlyMap<string, readonly Controller[]>;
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
    return this.slotsOn(node).map(budgetIn);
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

  /** One that has failed a probe, or is starting, would be back sooner without the restart. */
  isAtStake(pod: Pod): boolean {
    const { view, ignore } = this.context;
    if (!isLive(pod) || isRolloutPod(pod) || isLongBroken(pod, this.context)) return false;
    return !isExempt(view, ignore, pod);
  }

  /** To be called when the node's claim changes, which takes its pods out of their budgets or puts them back. */
  nodeClaimed(node: string, claims: BudgetContext['claims']): void {
    this.context = { ...this.context, claims };
    for (const slot of this.countingOn.get(node) ?? []) slot.budget = undefined;
  }

  ofPdb(pdb: DisruptionBudget): Budget {
    return budgetIn(this.pdbSlot(pdb));
  }

  private pdbSlot(pdb: DisruptionBudget): Slot {
    return this.pdbSlots.getOrInsertComputed(pdb, () => {
      const subject = { kind: 'PodDisruptionBudget', namespace: pdb.namespace, name: pdb.name };
      const selected = this.context.view.podsUnder(pdb);
      const terms = pdbTerms(pdb, selected, this.podlessUnder(pdb), (ref) => this.workload(ref));
      return this.newSlot(subject, selected.filter(isLive), () => ({
        type: 'pdb',
        excused: 0,
        ...terms,
      }));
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

  workload(ref: WorkloadRef): Workload {
    const { view, sizes } = this.context;
    return this.workloads.getOrInsertComputed(workloadLabel(ref), () =>
      readWorkload(view, ref, sizes),
    );
  }

  private podlessUnder({ namespace, selector }: DisruptionBudget): number {
    const { view } = this.context;
    const withoutPods = (kind: ControllerKind): Controller[] =>
      view
        .controllers(kind)
        .filter(({ namespace, name }) => view.podsOf({ kind, namespace, name }).length === 0);
    this.podless ??= indexBy(
      [...withoutPods('StatefulSet'), ...withoutPods('Deployment')],
      (one) => [one.namespace],
    );
    const covered = this.podless.get(namespace)?.filter((one) => matches(selector, one.podLabels));
    return sum(covered?.map(({ desired }) => desired) ?? []);
  }

  /** The budget that a workload has without asking for one. */
  private impliedSlot(member: Pod): Slot | undefined {
    return this.impliedSlots.getOrInsertComputed(member.workload, () => {
      const subject = workloadRefOf(member);
      if (!subject) return undefined;
      const workload = this.workload(subject);
      const ownPdbs = this.exactPdbs(workload);
      if (!isReplicated(subject))
        return this.newSlot(subject, workload.pods, () => ofMembers(workload, ownPdbs));
      if (ownPdbs.length > 0) return undefined;
      return this.newSlot(subject, workload.pods, () => this.ofReplicas(workload));
    });
  }

  /** Those over all of its pods and no others. What a wider one allows may be meant for a neighbour. */
  private exactPdbs(workload: Workload): Budget[] {
    const live = workload.pods.filter(isLive);
    const [member] = live;
    if (!member) return [];
    const isExact = ({ pods }: Budget): boolean =>
      pods.length === live.length && pods.every((pod) => pod.workload === member.workload);
    return this.pdbsOver(member)
      .map((pdb) => this.ofPdb(pdb))
      .filter(isExact);
  }

  /** What a rolling update may take, on top of what was missing before we began. */
  private ofReplicas(workload: Workload) {
    const { desired, pods, controller } = workload;
    const missing = desired - pods.filter(({ ready }) => ready).length;
    // Neither our own restarts nor a failed probe can use up the excuse.
    const passing = this.takenDownByUs(workload) + pods.filter((pod) => this.isBlip(pod)).length;
    const shortfall = this.context.shortfalls[shortfallKey(workload)] ?? 0;
    const excused = Math.min(shortfall, Math.max(0, missing - passing));
    const maxUnavailable = scaled(controller?.maxUnavailable ?? 1, desired, Math.floor);
    const mayBeDown = Math.max(1, maxUnavailable);
    return { type: 'replicas', desired, needs: desired - excused - mayBeDown, excused } as const;
  }

  private isBlip(pod: Pod): boolean {
    const { claims, now, momentMs } = this.context;
    if (pod.ready || claims.has(pod.node ?? '') || isCrashLooping(pod, now)) return false;
    return now - pod.readyChangedAt < momentMs;
  }

  private takenDownByUs(workload: Workload): number {
    const onEachNode = (this.baselines.get(workloadLabel(workload)) ?? []).map(
      ({ node, readyHere }) => {
        const here = workload.pods.filter((pod) => pod.node === node);
        const readyNow = here.filter((pod) => pod.ready).length;
        return Math.max(0, Math.min(readyHere, here.length) - readyNow);
      },
    );
    return sum(onEachNode);
  }

  private newSlot(subject: WorkloadRef, pods: readonly Pod[], terms: () => Terms): Slot {
    const label = workloadLabel(subject);
    const podsByNode = indexBy(pods, ({ node }) => (node ? [node] : []));
    const workOut = (): Budget => {
      const down = pods.filter((pod) => this.isDown(pod));
      return { subject, label, pods, podsByNode, down, ...terms() };
    };
    const slot = { workOut, budget: undefined };
    for (const node of podsByNode.keys())
      this.countingOn.getOrInsertComputed(node, () => []).push(slot);
    return slot;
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
    return view.budgetsCovering(pod).filter((pdb) => !isOverlooked(ignore, pdb));
  }
}

/** One member at a time. Its own PDB may allow more, but never half, which would cost the quorum. */
function ofMembers({ desired }: Workload, ownPdbs: readonly Budget[]) {
  const allowed = Math.max(0, ...ownPdbs.map((pdb) => pdb.desired - pdb.needs));
  const minority = Math.ceil(desired / 2) - 1;
  const mayBeDown = Math.max(1, Math.min(allowed, minority));
  return { type: 'members', desired, needs: desired - mayBeDown, excused: 0 } as const;
}

/** Which budgets a node's restart would spend. */
import { scaled } from '../amounts';
import { cached, indexBy, sum } from '../lists';
import {
  isFinished,
  isLive,
  qualified,
  type ClusterView,
  type DisruptionBudget,
  type Pod,
  type WorkloadRef,
} from '../model';
import type { OpenClaim } from '../rollout/rollout';
import type { OwnerBaseline } from '../state/claim';
import { matches } from '../selector';
import {
  groupByWorkload,
  hasNoBudget,
  isExempt,
  isListed,
  readWorkload,
  workloadLabel,
  workloadRefOf,
  type Workload,
} from './workloads';

export interface BudgetContext {
  readonly now: number;
  readonly view: ClusterView;
  readonly ignore: readonly string[];
  readonly claims: ReadonlyMap<string, OpenClaim>;
  /** See `Progress.shortfalls`. */
  readonly shortfalls: Readonly<Record<string, number>>;
  /** A pod that has been down for longer is not coming back by itself. */
  readonly timeoutMs: number;
}

/** How many of a set of pods must stay Ready. */
export interface Budget {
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
  /** Set if a PDB means to allow no disruption: how it says so. */
  readonly forbids?: string;
}

type Terms = Omit<Budget, 'label' | 'podsByNode' | 'down'>;

export function currentShortfalls(view: ClusterView): Record<string, number> {
  return Object.fromEntries(
    view
      .deployments()
      .filter(({ desired, ready }) => ready < desired)
      .map((short) => [qualified(short), short.desired - short.ready]),
  );
}

function prohibition(
  { maxUnavailable, owned }: DisruptionBudget,
  needs: number,
  desired: number,
): string | undefined {
  if (maxUnavailable === 0 || maxUnavailable === '0%') return 'has maxUnavailable: 0';
  // The other way in which an operator says that its members are recovering, although they are Ready.
  const needsEveryPod = owned && desired > 1 && needs >= desired;
  return needsEveryPod ? `is set by its operator to need all ${desired} pods` : undefined;
}

/** The cluster's budgets at one moment. Each is worked out once, however many nodes share it. */
export class Budgets {
  private readonly known = new Map<string, Budget>();
  private readonly workloads = new Map<string, Workload>();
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
    const { view, ignore } = this.context;
    const atStake = view
      .podsOn(node)
      .filter((pod) => pod.ready && !hasNoBudget(pod) && !isExempt(view, ignore, pod));
    // A pod that runs once is an operator's version of a Job.
    const workloads = groupByWorkload(atStake.filter((pod) => !pod.runsOnce));
    return [
      ...workloads.flatMap(({ ref }) => this.implied(ref) ?? []),
      ...this.pdbsOver(atStake).map((pdb) => this.ofPdb(pdb)),
    ];
  }

  /** To be called when the node gets a claim, which takes its pods out of their budgets. */
  nodeClaimed(node: string, claims: BudgetContext['claims']): void {
    this.context = { ...this.context, claims };
    for (const [label, { podsByNode }] of this.known) {
      if (podsByNode.has(node)) this.known.delete(label);
    }
  }

  ofPdb(pdb: DisruptionBudget): Budget {
    const subject = { kind: 'PodDisruptionBudget', namespace: pdb.namespace, name: pdb.name };
    return cached(this.known, workloadLabel(subject), () => {
      const { view } = this.context;
      const selected = view.podsUnder(pdb).filter((pod) => !isFinished(pod));
      const desired = this.expectedPods(selected);
      const { minAvailable = 0, maxUnavailable } = pdb;
      const needs =
        maxUnavailable === undefined
          ? scaled(minAvailable, desired, Math.ceil)
          : desired - scaled(maxUnavailable, desired, Math.ceil);
      const pods = selected.filter(isLive);
      const forbids = prohibition(pdb, needs, desired);
      return this.tally({ type: 'pdb', subject, pods, desired, needs, excused: 0, forbids });
    });
  }

  /** How many pods a PDB would select if their workloads were whole. */
  private expectedPods(selected: readonly Pod[]): number {
    const standAlone = (pod: Pod): boolean => !pod.owner || hasNoBudget(pod);
    let expected = selected.filter((pod) => isLive(pod) && standAlone(pod)).length;
    for (const { ref, pods } of groupByWorkload(selected.filter((pod) => !standAlone(pod)))) {
      const workload = this.workload(ref);
      const notSelected = Math.max(0, workload.pods.length - pods.filter(isLive).length);
      expected += Math.max(0, this.sizeOf(workload) - notSelected);
    }
    return expected;
  }

  /** The budget that a workload has without asking for one. */
  private implied(subject: WorkloadRef): Budget | undefined {
    const known = this.known.get(workloadLabel(subject));
    if (known) return known;

    const workload = this.workload(subject);
    const { pods } = workload;
    const overAllPods = this.pdbsOver(pods.slice(0, 1)).filter(({ selector }) =>
      pods.every(({ labels }) => matches(selector, labels)),
    );
    const isReplicated = subject.kind === 'Deployment' || subject.kind === 'ReplicaSet';
    if (isReplicated && overAllPods.length > 0) return undefined;

    const terms = isReplicated ? this.ofReplicas(workload) : this.ofMembers(workload, overAllPods);
    const budget = this.tally({ ...terms, subject, pods });
    this.known.set(budget.label, budget);
    return budget;
  }

  /** One member at a time, unless a PDB over all of them allows more. */
  private ofMembers(workload: Workload, overAllPods: readonly DisruptionBudget[]) {
    const desired = this.sizeOf(workload);
    const allowances = overAllPods
      .map((pdb) => this.ofPdb(pdb))
      .map((budget) => budget.desired - budget.needs);
    const mayBeDown = Math.max(1, ...allowances);
    return { type: 'members', desired, needs: desired - mayBeDown, excused: 0 } as const;
  }

  /** What a rolling update may take, on top of what was missing before we began. */
  private ofReplicas(workload: Workload) {
    const { shortfalls } = this.context;
    const desired = this.sizeOf(workload);
    const ready = workload.pods.filter((pod) => pod.ready).length;
    // What our own restarts have taken down cannot use up the excuse.
    const stillMissing = Math.max(0, desired - ready - this.takenDownByUs(workload));
    const excused = Math.min(shortfalls[qualified(workload)] ?? 0, stillMissing);
    const maxUnavailable = scaled(workload.controller?.maxUnavailable ?? 1, desired, Math.floor);
    const mayBeDown = Math.max(1, maxUnavailable);
    return { type: 'replicas', desired, needs: desired - excused - mayBeDown, excused } as const;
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

  private tally(terms: Terms): Budget {
    return {
      ...terms,
      label: workloadLabel(terms.subject),
      podsByNode: indexBy(terms.pods, ({ node }) => (node ? [node] : [])),
      down: terms.pods.filter((pod) => this.isDown(pod)),
    };
  }

  /** A pod's status stays Ready while its kubelet is away, so its node has to vouch for it. */
  private isDown(pod: Pod): boolean {
    const { view, claims } = this.context;
    if (!pod.ready || !view.node(pod.node ?? '')?.ready) return true;
    const open = claims.get(pod.node ?? '');
    if (!open) return false;
    const owner = workloadRefOf(pod);
    const hasSettledThere = owner !== undefined && open.settledOwners.has(workloadLabel(owner));
    return !hasSettledThere;
  }

  private pdbsOver(pods: readonly Pod[]): DisruptionBudget[] {
    const { view, ignore } = this.context;
    const covering = new Set(pods.flatMap((pod) => view.budgetsCovering(pod)));
    return [...covering].filter((pdb) => !pdb.ignored && !isListed(ignore, pdb));
  }

  private workload(ref: WorkloadRef): Workload {
    return cached(this.workloads, workloadLabel(ref), () => readWorkload(this.context.view, ref));
  }

  /** An operator's kind has no replica count to read, so the claims remember a pod that a drain has removed. */
  private sizeOf(workload: Workload): number {
    if (workload.controller) return workload.desired;
    const remembered = this.baselines.get(workloadLabel(workload)) ?? [];
    return Math.max(workload.desired, ...remembered.map(({ desired }) => desired));
  }
}

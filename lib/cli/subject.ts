import type { Hold } from '../rules/hold';
import { qualified, type ClusterView, type Node, type Plan } from '../rules/model';
import { LEDGER_KEY, SETTINGS_KEY } from '../rules/names';
import { isServer } from '../rules/nodes/roles';
import { survey, type Rollout } from '../rules/rollout/rollout';
import { isGated, isStepPlan, isVerifier, nodesOf } from '../rules/rollout/stages';
import { standstillHold } from '../rules/rollout/standstill';
import { readLedger, rebuildLedger } from '../rules/state/ledger';
import { readSettings } from '../rules/state/settings';
import type { CollectionName } from './cluster/collections';
import type { VettedPlan } from './cluster/plan-shape';
import type { Snapshot } from './cluster/snapshot';
import { SnapshotView } from './cluster/snapshot-view';

function upgradesRke2(plan: VettedPlan): boolean {
  const { upgrade, version, channel } = plan.spec;
  return (
    isGated(plan) ||
    /rke2-upgrade/.test(upgrade?.image ?? '') ||
    /rke2r\d/.test(version ?? '') ||
    /\.rke2\./.test(channel ?? '')
  );
}

/** The Plans that a command is about, and the cluster that they act on. */
export class Subject {
  readonly view: ClusterView;
  /** Those that upgrade RKE2, in the order in which they run. Those for the steps of `via` only lend them their Jobs. */
  readonly plans: readonly VettedPlan[];
  readonly verifiers: readonly VettedPlan[];
  /** OS patching, k3s and the like: listed, never judged. */
  readonly otherPlans: readonly Plan[];
  /** By name, with servers first. */
  readonly nodes: readonly Node[];
  /** By namespace, why its gate does nothing at all. */
  readonly standstills = new Map<string, Hold>();
  private readonly covered: ReadonlyMap<Plan, ReadonlySet<Node>>;
  private readonly rollouts = new Map<string, Rollout>();

  constructor(
    readonly snapshot: Snapshot,
    chosen: readonly VettedPlan[],
  ) {
    this.view = new SnapshotView(snapshot);
    const byName = new Intl.Collator('en', { numeric: true });
    this.nodes = snapshot.nodes.toSorted(
      (a, b) => Number(isServer(b)) - Number(isServer(a)) || byName.compare(a.name, b.name),
    );
    this.covered = new Map(chosen.map((plan) => [plan, new Set(nodesOf(plan, this.nodes))]));
    for (const namespace of new Set(chosen.map((plan) => plan.namespace)))
      this.survey(namespace, chosen);

    const verifies = (plan: Plan): boolean =>
      isVerifier(plan) || plan.name === this.rollouts.get(plan.namespace)?.settings.verifyPlan;
    const position = (plan: Plan): number =>
      this.rolloutOf(plan)?.stages.findIndex((stage) => stage.plan === plan.name) ??
      (this.nodesOf(plan).some(isServer) ? 0 : 1);
    this.plans = chosen
      .filter((plan) => upgradesRke2(plan) && !verifies(plan) && !isStepPlan(plan))
      .sort((a, b) => position(a) - position(b));
    this.verifiers = chosen.filter(verifies);
    this.otherPlans = chosen.filter((plan) => !upgradesRke2(plan) && !verifies(plan));
  }

  private survey(namespace: string, chosen: readonly Plan[]): void {
    const { snapshot, view } = this;
    const here = <T extends { namespace: string }>(objects: readonly T[]): T[] =>
      objects.filter((object) => object.namespace === namespace);
    const settings = readSettings(here(snapshot.settings)[0]?.data[SETTINGS_KEY]);
    const ledger = readLedger(here(snapshot.ledgers)[0]?.data[LEDGER_KEY]);
    const standstill = standstillHold(namespace, snapshot.plans, settings, ledger);
    // A file may hold the Plans alone, and a login may not be allowed to read the settings.
    const isKnown = standstill?.id !== 'settings' || here(snapshot.settings).length > 0;
    if (standstill && isKnown && here(chosen).some(isGated))
      this.standstills.set(namespace, standstill);
    if (settings.kind !== 'read') return;

    const observed = {
      now: snapshot.now,
      namespace,
      view,
      settings: settings.value,
      plans: here(chosen),
      allJobs: snapshot.jobs,
      jobRefusals: snapshot.jobRefusals,
      pausedByHand: here(snapshot.pauses).length > 0,
    };
    const claims = ledger.kind === 'read' ? ledger.value : rebuildLedger(snapshot.nodes);
    this.rollouts.set(namespace, survey(observed, claims));
  }

  has(...collections: readonly CollectionName[]): boolean {
    return collections.every((name) => !this.snapshot.unread.has(name));
  }

  nodesOf(plan: Plan): Node[] {
    return [...(this.covered.get(plan) ?? [])];
  }

  plansOf(node: Node): VettedPlan[] {
    return this.plans.filter((plan) => this.covered.get(plan)?.has(node));
  }

  /** What the gate sees, if there is one. */
  get rollout(): Rollout | undefined {
    const working = this.plans.filter(({ namespace }) => !this.standstills.has(namespace));
    return working.map((plan) => this.rolloutOf(plan)).find(Boolean);
  }

  /** What this Plan's gate sees, if it has one and its settings could be read. */
  rolloutOf(plan: Plan): Rollout | undefined {
    return isGated(plan) ? this.rollouts.get(plan.namespace) : undefined;
  }
}

/** Given files, the Plans in the cluster count too, since they stay: all but our own that the files replace as a whole. */
export function choosePlans(
  snapshot: Snapshot,
  namespace: string | undefined,
  inFiles?: readonly string[],
): VettedPlan[] {
  const plans = snapshot.plans.filter((plan) => (namespace ?? plan.namespace) === plan.namespace);
  if (!inFiles) return plans;
  const given = plans.filter((plan) => inFiles.includes(qualified(plan)));
  const pruned = (plan: Plan): boolean =>
    (isGated(plan) || isVerifier(plan)) &&
    given.some((one) => isVerifier(one) && one.namespace === plan.namespace);
  return given.length === 0 ? [] : plans.filter((plan) => given.includes(plan) || !pruned(plan));
}

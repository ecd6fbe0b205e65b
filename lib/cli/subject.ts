import { parseLedger, rebuildLedger } from '../rules/state/ledger';
import { qualified, type ClusterView, type Node, type Plan } from '../rules/model';
import { GATE_CODE_VARIABLE, LEDGER_KEY, SETTINGS_KEY } from '../rules/names';
import { isServer } from '../rules/nodes/roles';
import { survey, type Rollout } from '../rules/rollout/rollout';
import { parseSettings } from '../rules/state/settings';
import { covers } from '../rules/rollout/stages';
import type { CollectionName } from './cluster/collections';
import type { VettedPlan } from './cluster/plan-shape';
import type { Snapshot } from './cluster/snapshot';
import { SnapshotView } from './cluster/snapshot-view';

export const isGated = ({ spec }: Plan): boolean =>
  spec.prepare?.command?.some((word) => word.includes(GATE_CODE_VARIABLE)) ?? false;
const isVerifier = (plan: Plan): boolean =>
  isGated(plan) && plan.spec.upgrade?.image === plan.spec.prepare?.image;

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
  /** Those that upgrade RKE2, in the order in which they run. */
  readonly plans: readonly VettedPlan[];
  readonly verifiers: readonly VettedPlan[];
  /** OS patching, k3s and the like: listed, never judged. */
  readonly otherPlans: readonly Plan[];
  /** By name, with servers first. */
  readonly nodes: readonly Node[];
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
    this.covered = new Map(
      chosen.map((plan) => [plan, new Set(this.nodes.filter((node) => covers(plan, node)))]),
    );
    for (const { namespace, data } of snapshot.settings) this.survey(namespace, data[SETTINGS_KEY]);

    const position = (plan: Plan): number =>
      this.rolloutOf(plan)?.stages.findIndex((stage) => stage.plan === plan.name) ??
      (this.nodesOf(plan).some(isServer) ? 0 : 1);
    this.plans = chosen
      .filter((plan) => upgradesRke2(plan) && !isVerifier(plan))
      .sort((a, b) => position(a) - position(b));
    this.verifiers = chosen.filter(isVerifier);
    this.otherPlans = chosen.filter((plan) => !upgradesRke2(plan));
  }

  private survey(namespace: string, settingsText: string | undefined): void {
    const { snapshot, view } = this;
    const settings = parseSettings(settingsText);
    if (!settings) return;
    const here = <T extends { namespace: string }>(objects: readonly T[]): T[] =>
      objects.filter((object) => object.namespace === namespace);
    const stored = parseLedger(here(snapshot.ledgers)[0]?.data[LEDGER_KEY]);
    const ledger = typeof stored === 'object' ? stored : rebuildLedger(snapshot.nodes);
    this.rollouts.set(
      namespace,
      survey({
        now: snapshot.now,
        namespace,
        view,
        settings,
        ledger,
        plans: here(snapshot.plans),
        pausedByHand: here(snapshot.pauses).length > 0,
      }),
    );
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

  /** What the gates see, if there are any. */
  get rollout(): Rollout | undefined {
    return this.plans.map((plan) => this.rolloutOf(plan)).find(Boolean);
  }

  /** What this Plan's gates see, if it has gates and their settings could be read. */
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
    isGated(plan) && given.some((one) => isVerifier(one) && one.namespace === plan.namespace);
  return given.length === 0 ? [] : plans.filter((plan) => given.includes(plan) || !pruned(plan));
}

import { affordability } from '../../rules/budgets/affordability';
import { upElsewhere } from '../../rules/budgets/budget';
import type { Slot } from '../../rules/budgets/budgets';
import type { Hold } from '../../rules/hold';
import type { Node } from '../../rules/model';
import { drainFor } from '../../rules/nodes/drain';
import type { Admission } from '../../rules/rollout/admission';
import { plannedOrder } from '../../rules/schedule/order';

/** In a long line, one admission hardly changes the order. */
const REORDER_AFTER_SHARE = 0.2;
/** These are about the stage, so they hold all the nodes behind too. */
const OF_THE_STAGE = [
  'window',
  'earlier-stage',
  'soak',
  'approval',
  'charts',
  'first-node',
  'concurrency',
];

/**
 * One stage's nodes, tried in the gate's order and by the gate's rules. It only spares the work of
 * asking again about a node whose obstacle has not changed.
 */
export class WaitingLine {
  /** By node name, what it last had to wait for. */
  readonly holds = new Map<string, Hold>();
  /** By node name: the budget that holds it, until fewer of its pods are down. */
  private readonly spentBudgets = new Map<string, { slot: Slot; down: number }>();
  private admittedSinceOrdering = Infinity;

  constructor(public nodes: readonly Node[]) {}

  admitWhatMayGo(admission: Admission, admit: (node: Node, waitedFor?: Hold) => void): void {
    const { rollout, version, spending } = admission;
    if (this.admittedSinceOrdering > this.nodes.length * REORDER_AFTER_SHARE) {
      this.nodes = plannedOrder(rollout, this.nodes, spending.budgets, version);
      this.admittedSinceOrdering = 0;
    }
    let ofStage: Hold | undefined;
    this.nodes = this.nodes.filter((node) => {
      const spent = this.spentBudgets.get(node.name);
      if (spent && spending.budgets.in(spent.slot).down.length >= spent.down) return true;
      const holdBeforeBudgets = ofStage ?? admission.holdBeforeBudgets(node);
      if (holdBeforeBudgets && OF_THE_STAGE.includes(holdBeforeBudgets.id))
        ofStage = holdBeforeBudgets;
      const hold = holdBeforeBudgets ?? this.budgetHold(admission, node) ?? admission.hold(node);
      if (hold) {
        this.holds.set(node.name, hold);
        return true;
      }
      admit(node, this.holds.get(node.name));
      this.admittedSinceOrdering++;
      return false;
    });
  }

  private budgetHold(
    { rollout, version, spending: { budgets } }: Admission,
    node: Node,
  ): Hold | undefined {
    const isDrained = drainFor(rollout, node, version) !== undefined;
    for (const slot of budgets.slotsOn(node.name)) {
      const budget = budgets.in(slot);
      if (upElsewhere(budget, node.name) >= budget.needs) continue;
      const verdict = affordability(budget, node.name, budgets, isDrained);
      if (verdict.kind !== 'hold') continue;
      this.spentBudgets.set(node.name, { slot, down: budget.down.length });
      return verdict.hold;
    }
    return undefined;
  }
}

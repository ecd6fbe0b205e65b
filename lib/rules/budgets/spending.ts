/** What one node's restart would cost its workloads and its storage. */
import { gravest, type Hold } from '../hold';
import type { LonghornVolume, Node } from '../model';
import { drainFor, drainOf } from '../nodes/drain';
import type { TakenAway } from '../nodes/other-actors';
import { waitForPodsHold } from '../nodes/wait-for-pods';
import type { Rollout } from '../rollout/rollout';
import { progressTowards } from '../state/ledger';
import { momentMs } from '../state/settings';
import { lastReplicaHold, lastReplicas } from '../storage/longhorn';
import { Storage } from '../storage/storage';
import { affordability } from './affordability';
import type { Budget } from './budget';
import { Budgets } from './budgets';
import { evictionHolds } from './eviction';
import { knownSizes, shortfallsOf } from './memory';
import { isInstanceManager } from './workloads';

/** A budget that has more pods on the node than it can spare, however long we waited. */
export interface Excess {
  readonly budget: Budget;
  readonly note: string;
  /** False if the drain moves its pods one after another. */
  readonly goesDown: boolean;
}

export interface Cost {
  readonly holds: readonly Hold[];
  readonly exceeded: readonly Excess[];
}

export class Spending {
  readonly budgets: Budgets;
  private storage?: Storage;
  private lastReplicas?: ReadonlyMap<string, LonghornVolume>;

  constructor(
    private rollout: Rollout,
    private readonly version: string,
    private readonly takenAway: TakenAway,
  ) {
    const { view, claims, settings, ledger, now } = rollout;
    this.budgets = new Budgets({
      now,
      view,
      claims,
      takenAway,
      ignore: settings.ignore,
      timeoutMs: settings.timeoutMs,
      momentMs: momentMs(settings),
      shortfalls: shortfallsOf(rollout, version) ?? {},
      sizes: knownSizes(rollout),
      firstDrainAt: progressTowards(ledger, version).firstDrainAt,
    });
  }

  noteClaim(node: Node, rollout: Rollout): void {
    this.rollout = rollout;
    this.budgets.nodeClaimed(node.name, rollout.claims);
  }

  onWorkloads(node: Node): Cost {
    const isDrained = drainFor(this.rollout, node, this.version) !== undefined;
    const holds: Hold[] = [];
    const exceeded: Excess[] = [];
    for (const budget of this.budgets.on(node.name)) {
      const verdict = affordability(budget, node.name, this.budgets, isDrained);
      if (verdict.kind === 'hold') holds.push(verdict.hold);
      else if (verdict.kind !== 'within')
        exceeded.push({ budget, note: verdict.note, goesDown: verdict.kind === 'unavoidable' });
    }
    return { holds, exceeded };
  }

  /** What has to be so again just before the node's Job. */
  lastHolds(node: Node): Hold[] {
    const { rollout, version, takenAway } = this;
    this.storage ??= new Storage(rollout, version);
    const others = [
      waitForPodsHold(rollout, node, version),
      this.storage.hold(node, rollout.claims, takenAway),
    ];
    return [...this.onWorkloads(node).holds, ...others.filter((hold) => hold !== undefined)];
  }

  /** Those, and what would keep its drain from ever finishing. */
  holds(node: Node): Hold[] {
    const holds = this.lastHolds(node);
    // A PDB that forbids everything may do so only while its workload recovers.
    const isNamed = ({ blocker }: Hold): boolean =>
      holds.some(
        (other) =>
          other.id === 'budget-forbids' &&
          other.blocker?.name === blocker?.name &&
          other.blocker?.namespace === blocker?.namespace,
      );
    return [...this.drainHolds(node).filter((hold) => !isNamed(hold)), ...holds];
  }

  hold(node: Node): Hold | undefined {
    return gravest(this.holds(node));
  }

  private drainHolds(node: Node): Hold[] {
    const { rollout, budgets } = this;
    const drain = drainFor(rollout, node, this.version);
    if (!drain) return [];
    const { pods, refusal } = drainOf(node.name, drain, rollout);
    if (refusal) return [refusal];
    if (drain.disableEviction) return [];
    const holds = evictionHolds(pods, budgets);
    if (!pods.some(isInstanceManager)) return holds;
    const volume = (this.lastReplicas ??= lastReplicas(rollout)).get(node.name);
    return volume ? [...holds, lastReplicaHold(volume)] : holds;
  }
}

/** How long each node and workload will take, from the record where there is one. */
import { formatDuration, roughDuration } from '../../rules/amounts';
import { groupByWorkload, hasNoBudget, workloadLabel } from '../../rules/budgets/workloads';
import type { History, RecordedRollout, Restart } from '../../rules/history/history';
import { median } from '../../rules/lists';
import type { Node, WorkloadRef } from '../../rules/model';
import { isServer } from '../../rules/nodes/roles';
import type { Rollout } from '../../rules/rollout/rollout';
import { counted } from '../../rules/wording';
import { JobQueue } from './job-queue';

/** From admission until the node and its workloads are back. */
const GUESS_MS = { server: 150_000, agent: 90_000 };
/** Pods are stamped in whole seconds, so each was Ready about this much later than it says. */
const STAMP_MS = 500;

interface Seen {
  readonly backMs: number;
  /** Without `settle`, which may have changed since. */
  readonly healthyMs: number;
  /** Its wait for other nodes' Jobs, which those two leave out. */
  readonly queuedMs: number;
  readonly endedAt: number;
}

export interface NodeTimes {
  readonly settledMs: number;
  /** By label: when each workload that settles ahead of the node is free for the next. */
  readonly workloadsMs: ReadonlyMap<string, number>;
}

function seenIn(restart: Restart, settleMs: number, queue: JobQueue): Seen | undefined {
  const { admittedAt, backAt, endedAt, outcome, halted } = restart;
  if (outcome !== 'settled' || halted || !endedAt) return undefined;
  const queuedMs = queue.queuedMsOf(restart);
  const healthyMs = Math.max(0, endedAt - admittedAt - queuedMs - settleMs);
  const backMs = Math.min(healthyMs, (backAt ?? endedAt) - admittedAt - queuedMs);
  return { healthyMs, backMs, queuedMs, endedAt };
}

function longestWait(rollout: RecordedRollout | undefined, hold: string): number {
  const waits = rollout?.restarts.flatMap(({ waited }) => waited) ?? [];
  return Math.max(0, ...waits.filter((wait) => wait.hold === hold).map(({ ms }) => ms));
}

export class Timings {
  /** The host checks before the first node, and the packaged charts after the last server. */
  readonly checksMs: number;
  readonly chartsMs: number;
  readonly jobQueue: JobQueue;
  private readonly record?: RecordedRollout;
  private readonly byNode = new Map<string, Seen>();
  private readonly queuedMs = new Map<string, number>();
  private readonly typical: Readonly<Record<keyof typeof GUESS_MS, Seen | undefined>>;

  constructor(
    private readonly rollout: Rollout,
    history: History,
  ) {
    this.jobQueue = new JobQueue(history.rollouts.flatMap(({ restarts }) => restarts));
    const byRole = { server: new Map<string, Seen>(), agent: new Map<string, Seen>() };
    const serverPlans = rollout.stages
      .filter(({ nodes }) => nodes.some(isServer))
      .map(({ plan }) => plan);
    for (const recorded of history.rollouts) {
      for (const restart of recorded.restarts) {
        const seen = seenIn(restart, recorded.settleMs, this.jobQueue);
        if (!seen) continue;
        this.record = recorded;
        this.byNode.set(restart.node, seen);
        byRole[serverPlans.includes(restart.plan) ? 'server' : 'agent'].set(restart.node, seen);
      }
    }
    const middleOf = (all: ReadonlyMap<string, Seen>): Seen | undefined => {
      const healthyMs = median([...all.values()].map((seen) => seen.healthyMs));
      return [...all.values()].find((seen) => seen.healthyMs === healthyMs);
    };
    this.typical = { server: middleOf(byRole.server), agent: middleOf(byRole.agent) };
    const first = this.record && { ...this.record, restarts: this.record.restarts.slice(0, 1) };
    this.checksMs = longestWait(first, 'image');
    this.chartsMs = longestWait(this.record, 'charts');
  }

  of(node: Node): NodeTimes {
    const { view, ledger, settings } = this.rollout;
    const role = isServer(node) ? 'server' : 'agent';
    const own = this.byNode.get(node.name);
    const guess = { backMs: GUESS_MS[role], healthyMs: GUESS_MS[role] };
    const { backMs, healthyMs } = own ?? this.typical[role] ?? guess;

    const pods = view.podsOn(node.name).filter((pod) => !hasNoBudget(pod));
    const comeBacks = groupByWorkload(pods).flatMap(({ ref }) => {
      const ms = ledger.comeBackMs?.[workloadLabel(ref)];
      return ms === undefined
        ? []
        : { label: workloadLabel(ref), ms: Math.max(backMs, ms + STAMP_MS - this.queuedMsIn(ref)) };
    });
    const wholeMs = own ? healthyMs : Math.max(healthyMs, ...comeBacks.map(({ ms }) => ms));
    const early = comeBacks.filter(({ ms }) => ms < wholeMs);
    return {
      settledMs: wholeMs + settings.settleMs,
      workloadsMs: new Map(early.map(({ label, ms }) => [label, ms + settings.settleMs])),
    };
  }

  /** The ledger has a workload's time on the last of its nodes. */
  private queuedMsIn(workload: WorkloadRef): number {
    return this.queuedMs.getOrInsertComputed(workloadLabel(workload), () => {
      const seen = this.rollout.view
        .podsOf(workload)
        .flatMap(({ node = '' }) => this.byNode.get(node) ?? []);
      return seen.sort((a, b) => b.endedAt - a.endedAt)[0]?.queuedMs ?? 0;
    });
  }

  /** In words, for these nodes. */
  assumptions(nodes: readonly Node[]): string[] {
    const settle = `plus gate.settle (${formatDuration(this.rollout.settings.settleMs)})`;
    const known = nodes.filter(({ name }) => this.byNode.has(name)).length;
    const ofRole = (['server', 'agent'] as const).flatMap((role) => {
      const others = nodes.filter(
        (node) => !this.byNode.has(node.name) && isServer(node) === (role === 'server'),
      );
      if (others.length === 0) return [];
      const typical = this.typical[role];
      const each = `${roughDuration(typical?.healthyMs ?? GUESS_MS[role])} each, ${settle}`;
      return typical
        ? `${counted(others.length, role)} not on record: ${each}, as the others typically did.`
        : `No ${role}'s restart is on record, so ${each}, is a guess.`;
    });
    const recorded = `${counted(known, 'node')}: as long as last time, up to the rollout of ${this.record?.version}.`;
    return known > 0 ? [recorded, ...ofRole] : ofRole;
  }
}

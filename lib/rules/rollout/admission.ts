/** Whether one node may restart now. docs/gate.md walks through the same order. */
import { affordability } from '../budgets/affordability';
import { Budgets, currentShortfalls, type Budget } from '../budgets/budgets';
import type { Hold } from '../hold';
import { cached } from '../lists';
import type { Node } from '../model';
import { cordonHold, kubeletHold } from '../nodes/availability';
import { drainOf } from '../nodes/drain';
import { imageFailures, imageHold, uncheckedNodes } from '../nodes/image-check';
import { nodeNameHold } from '../nodes/jobs';
import { isServer } from '../nodes/roles';
import * as room from '../schedule/concurrency';
import { scheduleHold } from '../schedule/pause';
import { unmetPrecondition } from '../schedule/preconditions';
import { chartsHold, serverStages, stagesHold } from '../schedule/stage-order';
import { hasNoTriesLeft } from '../state/claim';
import { progressTowards } from '../state/ledger';
import { invalidTarget, notRke2, serverLeftBehind } from '../versions/refusals';
import { pathRefusal } from '../versions/upgrade-path';
import { haltedBy, lateHold } from './halt';
import {
  awaitsMending,
  brokenFirstHold,
  isUrgentServer,
  mayStillRestart,
  previousTurnHold,
  serversHaveMinorOf,
} from './mending';
import { claimsUnderWay, hasRestarted, type OpenClaim, type Rollout, type Stage } from './rollout';

export interface Spending {
  readonly holds: readonly Hold[];
  /** The budgets that the node exceeds because no waiting could satisfy them. */
  readonly exceeded: readonly { readonly budget: Budget; readonly note: string }[];
}

/** While a node is under way, what a Deployment lacks may be our doing. */
export function shortfallsOf(rollout: Rollout, version: string) {
  const recorded = progressTowards(rollout.ledger, version).shortfalls;
  if (recorded || claimsUnderWay(rollout).length > 0) return recorded;
  return currentShortfalls(rollout.view);
}

/** The rules for admission to one version. What many nodes share is worked out once. */
export class Admission {
  private readonly shared = new Map<string, unknown>();
  private allBudgets?: Budgets;

  constructor(
    public rollout: Rollout,
    readonly version: string,
  ) {}

  /** The first reason why the node may not go, short of its workloads. */
  turnHold(node: Node): Hold | undefined {
    return (
      this.versionHold(node) ??
      nodeNameHold(node) ??
      this.haltHold(node) ??
      this.imageFailure(node) ??
      this.once('schedule', () => scheduleHold(this.rollout)) ??
      this.ownStateHold(node) ??
      this.imagePending(node) ??
      this.orderHold(node) ??
      room.otherServersHold(this.rollout, node) ??
      this.roomHold(node) ??
      this.preconditionHolds()[0]
    );
  }

  /** The first reason why the node may not go. */
  hold(node: Node): Hold | undefined {
    return (
      this.turnHold(node) ??
      this.drainHold(node) ??
      this.budgetHold(node) ??
      room.namesakeHold(this.othersUnderWay(node), node) ??
      kubeletHold(this.rollout, node)
    );
  }

  /** Every hold that the node would meet when its turn came. This is what `check` reports. */
  obstacles(node: Node): Hold[] {
    const holds = [
      this.versionHold(node),
      nodeNameHold(node),
      this.haltHold(node),
      room.otherServersHold(this.rollout, node),
      ...this.preconditionHolds(),
      this.drainHold(node),
      ...this.spending(node).holds,
    ];
    return holds.filter((hold) => hold !== undefined);
  }

  /** What keeps a claimed node from its next step. The gate may have been away since it was admitted. */
  readonly recheck = ({ node, claim, overdue }: OpenClaim): Hold | undefined => {
    const { rollout } = this;
    const isUntouched = claim.step === 'cordon';
    return (
      rollout.disagreement ??
      this.versionHold(node) ??
      // A node under way finishes in spite of a pause, but not days later.
      (isUntouched || overdue ? scheduleHold(rollout) : undefined) ??
      (isUntouched ? this.lateStartHold(node) : undefined) ??
      room.otherServersHold(rollout, node) ??
      this.spending(node).holds[0] ??
      kubeletHold(rollout, node)
    );
  };

  private lateStartHold(node: Node): Hold | undefined {
    return (
      cordonHold(this.rollout, node) ?? this.stuckNodeHold(node) ?? this.preconditionHolds()[0]
    );
  }

  /** Goes on with a rollout in which this node has a claim as well. */
  noteClaim(node: Node, rollout: Rollout): void {
    this.rollout = rollout;
    this.shared.clear();
    this.allBudgets?.nodeClaimed(node.name, rollout.claims);
  }

  get budgets(): Budgets {
    const { view, claims, settings, now } = this.rollout;
    const { ignore, timeoutMs } = settings;
    return (this.allBudgets ??= new Budgets({
      now,
      view,
      claims,
      ignore,
      timeoutMs,
      shortfalls: shortfallsOf(this.rollout, this.version) ?? {},
    }));
  }

  spending(node: Node): Spending {
    const holds: Hold[] = [];
    const exceeded = [];
    for (const budget of this.budgets.on(node.name)) {
      const verdict = affordability(budget, node.name, this.budgets.context);
      if (verdict.kind === 'hold') holds.push(verdict.hold);
      if (verdict.kind === 'unavoidable') exceeded.push({ budget, note: verdict.note });
    }
    return { holds, exceeded };
  }

  /** By node name, what halts the rollout. */
  get halts(): ReadonlyMap<string, Hold> {
    return this.once('halts', () => {
      const halts = new Map<string, Hold>();
      for (const open of this.underWay) {
        const halt = haltedBy(this.rollout, open, this.recheck);
        if (halt) halts.set(open.node.name, halt);
      }
      return halts;
    });
  }

  /** The nodes that an earlier version has broken. They go first, and hold no room meanwhile. */
  private get toMend(): OpenClaim[] {
    return this.once('to mend', () =>
      claimsUnderWay(this.rollout).filter((open) => awaitsMending(this.rollout, open)),
    );
  }

  private get underWay(): OpenClaim[] {
    return this.once('under way', () =>
      claimsUnderWay(this.rollout).filter((open) => !this.toMend.includes(open)),
    );
  }

  private othersUnderWay(node: Node): OpenClaim[] {
    if (!this.rollout.claims.has(node.name)) return this.underWay;
    return this.underWay.filter((open) => open.node !== node);
  }

  private versionHold(node: Node): Hold | undefined {
    const { rollout, version } = this;
    const nodes = rollout.view.nodes();
    const ofServers = () => pathRefusal(nodes, version, rollout.settings.waiveStops);
    const ofAgents = () =>
      serverLeftBehind(nodes, version, ({ name }) => rollout.stageOf.has(name));
    return (
      this.once('target', () => invalidTarget(version)) ??
      notRke2(node) ??
      (isServer(node) ? this.once('path', ofServers) : this.once('servers left', ofAgents))
    );
  }

  private haltHold(node: Node): Hold | undefined {
    for (const [name, halt] of this.halts) if (name !== node.name) return halt;
    return this.stuckNodeHold(node);
  }

  private stuckNodeHold(node: Node): Hold | undefined {
    const stuck = this.once('stuck', () =>
      this.underWay.filter(({ overdue, claim }) => overdue || hasNoTriesLeft(claim)),
    );
    const other = stuck.find((open) => open.node !== node);
    return other && lateHold(other);
  }

  /** Until the first node has gone, every node's check counts for all of them. */
  private get hasBegun(): boolean {
    return this.rollout.ledger.progress?.version === this.version;
  }

  private imageFailure(node: Node): Hold | undefined {
    const failures = this.once('failures', () => imageFailures(this.rollout, this.version));
    const [anyFailure] = failures.values();
    return this.hasBegun ? failures.get(node.name) : anyFailure;
  }

  private imagePending(node: Node): Hold | undefined {
    const { rollout, version } = this;
    if (this.hasBegun) return imageHold(node, version);
    const [unchecked] = this.once('unchecked', () => uncheckedNodes(rollout, version));
    return unchecked && imageHold(unchecked, version, 'every node');
  }

  private ownStateHold(node: Node): Hold | undefined {
    const open = this.rollout.claims.get(node.name);
    const own = node.ready ? cordonHold(this.rollout, node) : kubeletHold(this.rollout, node);
    if (own || !open || this.mayReplace(open)) return own;
    return this.halts.get(node.name) ?? previousTurnHold(open);
  }

  /** Whether a claim that is no longer wanted may give way to a new one before it has settled. */
  private mayReplace(open: OpenClaim): boolean {
    if (mayStillRestart(this.rollout, open, this.version)) return false;
    return this.toMend.includes(open) || (!hasRestarted(open) && !this.halts.has(open.node.name));
  }

  private orderHold(node: Node): Hold | undefined {
    const { rollout, version } = this;
    if (isUrgentServer(rollout, node, version)) return undefined;
    // A broken agent that needs the servers on its new minor has to wait for them, so they cannot wait for it.
    const first = this.once('first', () => {
      const servers = this.toMend.filter((open) => isServer(open.node));
      return servers.length === 0 && serversHaveMinorOf(rollout, version) ? this.toMend : servers;
    });
    if (first.some((open) => open.node === node)) return undefined;
    if (this.toMend.some((open) => open.node === node))
      return this.waitForStages(node, serverStages(rollout));

    const earlier = rollout.stages.slice(0, rollout.stages.indexOf(this.stageOf(node)));
    return (
      brokenFirstHold(isServer(node) ? first : this.toMend) ?? this.waitForStages(node, earlier)
    );
  }

  private waitForStages(node: Node, stages: readonly Stage[]): Hold | undefined {
    const { rollout, version } = this;
    const key = `after ${stages.map(({ plan }) => plan).join()}`;
    return (
      this.once(key, () => stagesHold(rollout, stages, version)) ??
      (isServer(node) ? undefined : this.once('charts', () => chartsHold(rollout, version)))
    );
  }

  private roomHold(node: Node): Hold | undefined {
    const { rollout, version } = this;
    const stage = this.stageOf(node);
    const judge = (): Hold | undefined => {
      const others = this.othersUnderWay(node);
      // A server that has left the rollout may be restarting all the same.
      const leftServers = [...rollout.claims.values()].filter(
        (open) => open.state === 'left' && isServer(open.node),
      );
      const byRole = isServer(node)
        ? room.serverRoomHold(rollout, [...others, ...leftServers])
        : room.agentRoomHold(rollout, others, stage, version);
      return (
        room.vanishedNodeHold(rollout) ??
        byRole ??
        room.zoneHold(others, node) ??
        room.aloneHold(rollout, others)
      );
    };
    if (rollout.claims.has(node.name)) return judge();
    return this.once(`room ${stage.plan} ${room.zoneOf(node)}`, judge);
  }

  private preconditionHolds(): Hold[] {
    const { view, settings } = this.rollout;
    return this.once('preconditions', () =>
      settings.waitFor.flatMap((entry) => unmetPrecondition(view, entry) ?? []),
    );
  }

  private drainHold(node: Node): Hold | undefined {
    const { drain } = this.stageOf(node);
    return drain && drainOf(node.name, drain, this.rollout).refusal;
  }

  private budgetHold(node: Node): Hold | undefined {
    const { holds, exceeded } = this.spending(node);
    // One that needs a person comes before one that time will clear.
    const hold =
      holds.find(({ needsPerson }) => needsPerson) ??
      holds.find(({ id }) => id !== 'budget') ??
      holds[0];
    const pdb = exceeded.find(({ budget }) => budget.type === 'pdb')?.budget;
    if (hold || !pdb || this.othersUnderWay(node).length === 0) return hold;
    return {
      id: 'alone',
      reason: `it exceeds ${pdb.label}, so it goes alone.`,
      advice: 'Waiting for the nodes under way to settle.',
    };
  }

  stageOf({ name }: Node): Stage {
    const stage = this.rollout.stageOf.get(name);
    if (!stage) throw new Error(`${name} is in no stage`);
    return stage;
  }

  private once<T>(key: string, workOut: () => T): T {
    return cached(this.shared, key, workOut) as T;
  }
}

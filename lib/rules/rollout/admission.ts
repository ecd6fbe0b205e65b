/** Whether one node may restart now. docs/gate.md walks through the same order. */
import { Spending } from '../budgets/spending';
import type { Hold } from '../hold';
import { checkFailures, uncheckedHold, uncheckedNodes } from '../hosts/check-pods';
import type { Node } from '../model';
import { cordonHold, joiningHold, kubeletHold, pressureHold } from '../nodes/availability';
import { nodeNameHold } from '../nodes/jobs';
import { kuredHold } from '../nodes/kured';
import { nodesTakenAway, otherActorHold, type TakenAway } from '../nodes/other-actors';
import { brokenServerHold, otherServersHold } from '../nodes/other-servers';
import { isServer } from '../nodes/roles';
import { chartsHold, lastStepChartsHold } from '../schedule/charts';
import { holdAt, lastStepCheckpoint } from '../schedule/checkpoints';
import * as room from '../schedule/concurrency';
import { scheduleHold } from '../schedule/pause';
import { unmetPrecondition } from '../schedule/preconditions';
import { serverStages, stagesHold } from '../schedule/stage-order';
import { hasNoTriesLeft } from '../state/claim';
import { statefulSetsAtRisk } from '../versions/harmful-release';
import { invalidTarget, notRke2, serverLeftBehind } from '../versions/refusals';
import { pathRefusal } from '../versions/path-refusal';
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
import { lastOpenNodeHold } from './waiting-cordons';

/** The rules for admission to one version. What many nodes share is worked out once. */
export class Admission {
  private readonly shared = new Map<string, unknown>();
  private knownSpending?: Spending;
  private knownTakenAway?: TakenAway;

  constructor(
    public rollout: Rollout,
    readonly version: string,
  ) {}

  /** The first reason why the node may not go, short of its workloads. */
  holdBeforeBudgets(node: Node): Hold | undefined {
    return (
      this.versionHold(node) ??
      nodeNameHold(node) ??
      this.haltHold(node) ??
      this.checkFailure(node) ??
      this.once('schedule', () => scheduleHold(this.rollout)) ??
      this.ownStateHold(node) ??
      this.checkPending(node) ??
      this.orderHold(node) ??
      otherServersHold(this.rollout, node) ??
      this.otherActorHold(node) ??
      this.roomHold(node) ??
      this.preconditionHolds()[0]
    );
  }

  /** The first reason why the node may not go. */
  hold(node: Node): Hold | undefined {
    return (
      this.holdBeforeBudgets(node) ??
      this.spending.hold(node) ??
      this.aloneHold(node) ??
      lastOpenNodeHold(this.rollout, node, this.version) ??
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
      otherServersHold(this.rollout, node),
      pressureHold(this.rollout, node),
      this.otherActorHold(node),
      isServer(node)
        ? undefined
        : room.otherPlansHold(this.rollout, this.takenAway, [], this.stageOf(node)),
      ...this.preconditionHolds(),
      ...this.spending.holds(node),
    ];
    return holds.filter((hold) => hold !== undefined);
  }

  /** Whether the node's stage has begun. */
  isInLine(node: Node): boolean {
    return !(this.checkFailure(node) ?? this.checkPending(node) ?? this.orderHold(node));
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
      otherServersHold(rollout, node) ??
      otherActorHold(rollout, this.takenAway, node) ??
      this.spending.lastHolds(node)[0] ??
      kubeletHold(rollout, node)
    );
  };

  private lateStartHold(node: Node): Hold | undefined {
    return this.availabilityHold(node) ?? this.stuckNodeHold(node) ?? this.preconditionHolds()[0];
  }

  /** For a rollout with the same cluster and the same claims. */
  goOnWith(rollout: Rollout): void {
    this.rollout = rollout;
    this.shared.clear();
  }

  /** Goes on with a rollout in which this node's claim has changed. */
  noteClaim(node: Node, rollout: Rollout): void {
    this.goOnWith(rollout);
    this.knownSpending?.noteClaim(node, rollout);
  }

  get spending(): Spending {
    return (this.knownSpending ??= new Spending(this.rollout, this.version, this.takenAway));
  }

  private get takenAway(): TakenAway {
    return (this.knownTakenAway ??= nodesTakenAway(this.rollout));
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
    const isInRollout = ({ name }: Node): boolean => rollout.stageOf.has(name);
    const ofServers = () =>
      pathRefusal({
        nodes,
        route: rollout.route.steps,
        waived: rollout.settings.waiveStops,
        isInRollout,
        statefulSetsAtRisk: () => statefulSetsAtRisk(rollout.view, rollout.settings.ignore),
      });
    const ofAgents = () => serverLeftBehind(nodes, version, isInRollout);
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

  /** Until a step's first node has gone, every node's check counts for all of them. */
  private get hasBegun(): boolean {
    return this.rollout.ledger.progress?.version === this.version;
  }

  private checkFailure(node: Node): Hold | undefined {
    const failures = this.once('failures', () => checkFailures(this.rollout));
    const [anyFailure] = failures.values();
    return this.hasBegun ? failures.get(node.name) : anyFailure;
  }

  private checkPending(node: Node): Hold | undefined {
    const { rollout } = this;
    if (this.hasBegun) return uncheckedHold(rollout, node);
    const [unchecked] = this.once('unchecked', () => uncheckedNodes(rollout));
    return unchecked && uncheckedHold(rollout, unchecked, 'every node');
  }

  private availabilityHold(node: Node): Hold | undefined {
    return cordonHold(this.rollout, node) ?? pressureHold(this.rollout, node);
  }

  private ownStateHold(node: Node): Hold | undefined {
    const open = this.rollout.claims.get(node.name);
    const own = node.ready ? this.availabilityHold(node) : kubeletHold(this.rollout, node);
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
    const afterTheServers = () =>
      brokenServerHold(rollout, version) ?? chartsHold(rollout, version);
    const key = `after ${stages.map(({ plan }) => plan).join()}`;
    return (
      this.once(key, () => stagesHold(rollout, stages, version)) ??
      this.once('checkpoint', () => holdAt(rollout, lastStepCheckpoint(rollout))) ??
      (isServer(node)
        ? this.once('last step', () => lastStepChartsHold(rollout, version))
        : this.once('after the servers', afterTheServers))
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
        : (room.agentRoomHold(rollout, others, stage, version) ??
          room.otherPlansHold(rollout, this.takenAway, others, stage));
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

  private otherActorHold(node: Node): Hold | undefined {
    const { rollout } = this;
    return (
      this.once('joining or kured', () => joiningHold(rollout) ?? kuredHold(rollout)) ??
      otherActorHold(rollout, this.takenAway, node)
    );
  }

  private aloneHold(node: Node): Hold | undefined {
    if (this.othersUnderWay(node).length === 0) return undefined;
    const { exceeded } = this.spending.onWorkloads(node);
    const pdb = exceeded.find(({ budget }) => budget.type === 'pdb')?.budget;
    return (
      pdb && {
        id: 'alone',
        reason: `it exceeds ${pdb.label}, so it goes alone.`,
        advice: 'Waiting for the nodes under way to settle.',
      }
    );
  }

  stageOf({ name }: Node): Stage {
    const stage = this.rollout.stageOf.get(name);
    if (!stage) throw new Error(`${name} is in no stage`);
    return stage;
  }

  private once<T>(key: string, workOut: () => T): T {
    return this.shared.getOrInsertComputed(key, workOut) as T;
  }
}

/** The gate's whole mind: from the cluster, the state and the time to the next state and what to do. */
import { remember } from '../budgets/memory';
import type { Hold } from '../hold';
import type { Condition } from '../model';
import { runHostChecks } from '../hosts/check-pods';
import { cleanUpHooks } from '../nodes/hooks';
import { keepKuredOff } from '../nodes/kured';
import { chartsBefore, withRecoveredCharts } from '../schedule/charts';
import { withComeBackTimes } from '../schedule/order';
import { advanceSoaks } from '../schedule/checkpoints';
import { claimFromNode, claimId, type Claim } from '../state/claim';
import { progressTowards, type Ledger } from '../state/ledger';
import { Timers, type TimerState } from '../state/timers';
import { cephStores } from '../storage/rook';
import { Agenda, type Action, type Notice } from './actions';
import { Admission } from './admission';
import { admitNodes } from './admit';
import { cleanUpJobs, cleanUpNodes } from './clean-up';
import { withLastingTrouble } from './lasting-trouble';
import { NodeSteps } from './node-steps';
import { conditionFor, progressCondition, updatePlans } from './plan-status';
import {
  claimsUnderWay,
  isAdmitted,
  survey,
  withLedger,
  type Observed,
  type OpenClaim,
  type Rollout,
} from './rollout';
import { verificationHold, verify } from './verify';
import { cordonWaitingNodes } from './waiting-cordons';

/** A node that this gate has not seen may just have joined. */
const VANISHED_MS = 10_000;

export interface GateState {
  readonly ledger: Ledger;
  readonly timers: TimerState;
}

export interface Outcome {
  /** Its ledger has to be stored, by compare-and-swap, before any of the actions is taken. */
  readonly state: GateState;
  readonly actions: readonly Action[];
  readonly notices: readonly Notice[];
  /** By node name: why it waits, or for a node under way, why it halts the rollout. */
  readonly holds: ReadonlyMap<string, Hold>;
  /** Undefined once every node has settled. */
  readonly unverified?: Hold;
  /** The rollout once the claims have been brought up to date. */
  readonly rollout: Rollout;
  /** When the next timer runs out. */
  readonly dueAt: number;
}

/** A node that carries an admission may be restarting, whatever has become of the ledger. */
function adoptAdmittedNodes(rollout: Rollout): Rollout {
  const adopted = rollout.view
    .nodes()
    .filter((node) => isAdmitted(node) && !rollout.claims.has(node.name))
    .flatMap((node) => claimFromNode(node) ?? []);
  if (adopted.length === 0) return rollout;
  const { ledger } = rollout;
  return withLedger(rollout, { ...ledger, claims: [...ledger.claims, ...adopted] });
}

function withSettled(rollout: Rollout, ledger: Ledger, open: OpenClaim): Ledger {
  const { claim, node } = open;
  const before = progressTowards(ledger, claim.version);
  const plan = rollout.stageOf.get(node.name)?.plan ?? claim.plan;
  const hasCeph = cephStores(rollout, claim.version).some(({ nodes }) => nodes.has(node.name));
  const others = before.doubted?.filter((one) => one !== plan) ?? [];
  const doubted = claim.accepted ? [...others, plan] : others;
  const progress = {
    ...before,
    cephBackAt: hasCeph ? rollout.now - rollout.settings.settleMs : before.cephBackAt,
    settledAt: { ...before.settledAt, [plan]: rollout.now },
    doubted: doubted.length > 0 ? doubted : undefined,
    snapshotTaken: before.snapshotTaken || claim.snapshotOf !== undefined,
  };
  const settled = { ...ledger, progress, chartsBefore: chartsBefore(rollout) };
  return claim.accepted ? settled : withComeBackTimes(rollout, settled, open);
}

function advanceClaims(rollout: Rollout, timers: Timers, agenda: Agenda): Rollout {
  const admission = new Admission(rollout, rollout.target ?? '');
  const claims: Claim[] = [];
  let { ledger } = rollout;
  for (const claim of ledger.claims) {
    const open = rollout.claims.get(claim.node);
    if (open?.claim !== claim) {
      if (!timers.hasHeld(`vanished ${claimId(claim)}`, VANISHED_MS)) claims.push(claim);
      continue;
    }
    const next = new NodeSteps(open, admission, timers, agenda).advance();
    if (next) claims.push(next);
    else if (open.state === 'current') ledger = withSettled(rollout, ledger, open);
  }
  return withLedger(rollout, { ...ledger, claims });
}

/** The rollout in one line. It leaves out the routine waits, which change at every node. */
function summary(rollout: Rollout, holds: readonly Hold[], unverified?: Hold): Condition {
  const all = unverified ? [...holds, unverified] : holds;
  const isAtRest = claimsUnderWay(rollout).length === 0;
  const halt = all.find(({ needsPerson }) => needsPerson);
  // The later stages only wait for the node that is really held.
  const cause = holds.find(({ id }) => id !== 'earlier-stage') ?? all[0];
  const hold = halt ?? rollout.failure ?? (isAtRest ? cause : undefined);
  const { route, target } = rollout;
  const condition =
    hold && hold.id !== 'image'
      ? conditionFor(hold)
      : progressCondition(unverified === undefined, route.destination ?? '');
  const step = unverified && route.describe(target);
  return step ? { ...condition, message: `${step}: ${condition.message}` } : condition;
}

/** A node that joins next month is judged by how things stand next month. */
const withoutBaselines = (ledger: Ledger): Ledger => ({
  ...ledger,
  chartsBefore: undefined,
  progress: ledger.progress && {
    ...ledger.progress,
    shortfalls: undefined,
    firstDrainAt: undefined,
    earlierSnapshots: undefined,
  },
});

export function reconcile(observed: Observed, state: GateState): Outcome {
  const timers = new Timers(state.timers, observed.now);
  const agenda = new Agenda();

  const surveyed = withRecoveredCharts(
    remember(adoptAdmittedNodes(survey(observed, state.ledger)), timers),
  );
  const version = surveyed.target ?? '';
  const advanced = advanceSoaks(advanceClaims(surveyed, timers, agenda), timers, agenda);

  const admission = new Admission(advanced, version);
  const { halts } = admission;
  const waits = admitNodes(admission, agenda);
  // From here on, with the new claims.
  const { rollout } = admission;
  const holds = new Map([...withLastingTrouble(rollout, waits, timers), ...halts]);
  const unverified = verificationHold(rollout, rollout.route.destination ?? '');

  runHostChecks(rollout, agenda);
  cordonWaitingNodes(admission, agenda);
  keepKuredOff(rollout, agenda);
  cleanUpNodes(rollout, agenda);
  cleanUpJobs(rollout, agenda);
  cleanUpHooks(rollout, agenda);
  verify(rollout, unverified === undefined, agenda);
  updatePlans(rollout, summary(rollout, [...holds.values()], unverified), timers, agenda);

  const ledger = unverified ? rollout.ledger : withoutBaselines(rollout.ledger);
  const { actions, notices } = agenda;
  return {
    state: { ledger, timers: timers.running },
    actions,
    notices,
    holds,
    unverified,
    rollout,
    dueAt: timers.dueAt,
  };
}

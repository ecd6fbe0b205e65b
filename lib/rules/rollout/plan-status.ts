/** What the gate writes in the Plans' status. Each write costs SUC some of its five requests a second. */
import { describeRemedy, type Hold } from '../hold';
import type { Condition, Node, Plan } from '../model';
import { SUC_LABEL } from '../names';
import { matches } from '../selector';
import type { Timers } from '../state/timers';
import { asRelease } from '../versions/version';
import type { Action, Agenda } from './actions';
import { CHANNEL_CONDITION, hasAskedChannel, RESOLVED_CONDITION } from './agreement';
import { isAdmitted, ourPlans, type Rollout } from './rollout';
import { isGated, isVerifier } from './stages';

export const GATE_CONDITION = 'Settled';
/** Longer than SUC takes over a Plan that has no new node. */
const STALE_LIST_MS = 10_000;

/** The API server keeps the gate from its work, which only the gate can know. */
export const FAILING = 'Failing';
export const HALTED = 'Halted';

function reasonFor({ id, needsPerson }: Hold): string {
  if (id === 'api') return FAILING;
  return needsPerson ? HALTED : 'Holding';
}

const headlineOf = ({ id, reason }: Hold): string => `[${id}] ${reason}`;

export function conditionFor(hold: Hold): Condition {
  const reason = reasonFor(hold);
  const message = `${headlineOf(hold)} ${describeRemedy(hold)}`;
  return { type: GATE_CONDITION, status: 'False', reason, message };
}

/** Whether the gate has written on the Plan that this very hold is a halt. */
export const saysHalted = ({ conditions }: Plan, hold: Hold): boolean =>
  conditions.some(
    ({ type, reason, message }) =>
      type === GATE_CONDITION && reason === HALTED && message?.includes(headlineOf(hold)),
  );

export function progressCondition(isVerified: boolean, version: string): Condition {
  const [type, release] = [GATE_CONDITION, asRelease(version)];
  return isVerified
    ? { type, status: 'True', reason: 'Settled', message: `Every node has settled at ${release}.` }
    : { type, status: 'False', reason: 'Rolling', message: `Rolling out ${release}.` };
}

const has = ({ conditions }: Plan, wanted: Condition): boolean =>
  conditions.some(
    ({ type, reason, message }) =>
      type === wanted.type && reason === wanted.reason && message === wanted.message,
  );

const isOurs = (plan: Plan): boolean => isGated(plan) || isVerifier(plan);

/** For when the gate cannot look at the rollout at all. */
export function reportStandstill(plans: readonly Plan[], hold: Hold): Action[] {
  const condition = conditionFor(hold);
  return plans
    .filter((plan) => isOurs(plan) && !has(plan, condition))
    .map((plan) => ({ type: 'set-conditions', plan, conditions: [condition] }));
}

/** SUC asks the channel at once for a Plan that is not resolved. */
function channelConditions(plan: Plan): Condition[] {
  const { channel } = plan.spec;
  const asked = plan.conditions.find(({ type }) => type === CHANNEL_CONDITION);
  if (!channel) return asked?.message ? [{ type: CHANNEL_CONDITION, status: 'False' }] : [];
  if (hasAskedChannel(plan)) return [];
  return [
    { type: CHANNEL_CONDITION, status: 'True', message: channel },
    { type: RESOLVED_CONDITION, status: 'Unknown' },
  ];
}

/** SUC notices neither a deleted Job nor a node that has lost its label. */
function listsNodeWithoutJob({ view, jobsByNode }: Rollout, plan: Plan): boolean {
  return plan.applying.some((name) => {
    const node = view.node(name);
    // Starting an admitted node's Job again is for its claim to decide.
    if (node && isAdmitted(node) && isGated(plan)) return false;
    return !jobsByNode.get(name)?.some(({ labels }) => labels[SUC_LABEL.plan] === plan.name);
  });
}

/**
 * SUC makes the Jobs first and lists their nodes afterwards, which can take minutes. A write in between fails
 * its update, whereupon it deletes those Jobs as out of turn and begins again.
 */
function isMakingJobs({ claims }: Rollout, plan: Plan): boolean {
  const listed = new Set(plan.applying);
  const isSelected = ({ labels }: Node): boolean =>
    isGated(plan) && matches(plan.spec.nodeSelector, labels);
  return [...claims.values()].some(
    ({ node, state }) => state !== 'left' && isSelected(node) && !listed.has(node.name),
  );
}

export function updatePlans(
  rollout: Rollout,
  condition: Condition,
  timers: Timers,
  agenda: Agenda,
): void {
  for (const plan of ourPlans(rollout).filter(isOurs)) {
    const ofChannel = channelConditions(plan);
    if (ofChannel.length === 0 && isMakingJobs(rollout, plan)) continue;
    const unchanged = `stale ${plan.name} ${plan.resourceVersion}`;
    const needsNudge =
      listsNodeWithoutJob(rollout, plan) && timers.hasHeld(unchanged, STALE_LIST_MS);
    if (needsNudge || ofChannel.length > 0 || !has(plan, condition))
      agenda.add({ type: 'set-conditions', plan, conditions: [condition, ...ofChannel] });
  }
}

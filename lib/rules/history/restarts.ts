/** Brings the record of rollouts up to date. It goes by the claims, so any gate can take it over at any point. */
import { SNAPSHOT_NAME_ANNOTATION } from '../names';
import { jobPodsOn } from '../nodes/jobs';
import { nodeTrouble } from '../nodes/node-health';
import type { Outcome } from '../rollout/reconcile';
import { hasRestarted, nodesBehind, type OpenClaim } from '../rollout/rollout';
import { isBehind } from '../versions/route';
import { asRelease, asTag } from '../versions/version';
import type { RecordedRollout, Restart } from './history';
import type { Waits } from './waits';

const keyOf = (node: string, admittedAt: number): string => `${node} ${admittedAt}`;

function newRestart({ claim, node, record }: OpenClaim, waits: Waits): Restart {
  const ownRecord = record?.at === claim.at ? record : undefined;
  return {
    node: node.name,
    plan: claim.plan,
    from: ownRecord?.from ?? node.kubeletVersion,
    to: asRelease(claim.version),
    admittedAt: claim.at,
    waited: waits.longestOf(node.name),
  };
}

function underWay(restart: Restart, open: OpenClaim, { rollout, holds }: Outcome): Restart {
  const { node, claim } = open;
  const isBack = (): boolean => hasRestarted(open) && !nodeTrouble(rollout, node);
  const isJobAtWork = (): boolean =>
    claim.step === 'upgrade' &&
    jobPodsOn(rollout, node.name).some(({ phase }) => phase !== 'Pending');
  const nowIf = (isSo: () => boolean) => (isSo() ? rollout.now : undefined);
  const snapshot = claim.snapshotOf && node.annotations[SNAPSHOT_NAME_ANNOTATION];
  return {
    ...restart,
    labelledAt: restart.labelledAt ?? nowIf(() => claim.step === 'upgrade'),
    jobAt: restart.jobAt ?? nowIf(isJobAtWork),
    backAt: restart.backAt ?? nowIf(isBack),
    endedAt: undefined,
    outcome: claim.accepted ? 'accepted' : undefined,
    halted: restart.halted ?? (holds.get(node.name)?.id === 'halted' || undefined),
    snapshot: snapshot || restart.snapshot,
  };
}

function ended(restart: Restart, { rollout }: Outcome): Restart {
  const node = rollout.view.node(restart.node);
  const hasLeft = !rollout.stageOf.has(restart.node) || rollout.claims.has(restart.node);
  const hasSettled = node && !hasLeft && !isBehind(node, asTag(restart.to));
  const outcome = restart.outcome ?? (hasSettled ? 'settled' : 'withdrawn');
  return { ...restart, endedAt: rollout.now, outcome };
}

/** Unless it has changed, the same object, so that a look at which nothing happens costs no write. */
const unlessSame = (before: Restart, after: Restart): Restart =>
  (Object.keys(after) as (keyof Restart)[]).every((key) => before[key] === after[key])
    ? before
    : after;

function withRestarts(
  rollouts: readonly RecordedRollout[],
  outcome: Outcome,
  waits: Waits,
): RecordedRollout[] {
  const unrecorded = new Map(
    [...outcome.rollout.claims.values()].map((open) => [
      keyOf(open.node.name, open.claim.at),
      open,
    ]),
  );
  const oldestAt = Math.min(...outcome.rollout.ledger.claims.map(({ at }) => at));
  const update = (restart: Restart): Restart => {
    if (restart.endedAt !== undefined && restart.admittedAt < oldestAt) return restart;
    const key = keyOf(restart.node, restart.admittedAt);
    const open = unrecorded.get(key);
    unrecorded.delete(key);
    if (open) return unlessSame(restart, underWay(restart, open, outcome));
    return restart.endedAt === undefined ? ended(restart, outcome) : restart;
  };
  return rollouts.map((one) => {
    const restarts = one.restarts.map(update);
    if (one === rollouts.at(-1))
      for (const open of unrecorded.values())
        restarts.push(underWay(newRestart(open, waits), open, outcome));
    const isSame = restarts.every((restart, index) => restart === one.restarts[index]);
    return isSame ? one : { ...one, restarts };
  });
}

/** A node that joins later and is rolled belongs to the rollout of its version, which stays finished. */
function withPresentRollout(
  rollouts: readonly RecordedRollout[],
  { rollout, unverified }: Outcome,
) {
  const { now, route, target, disagreement, settings } = rollout;
  if (disagreement || !route.destination || !target) return rollouts;
  const version = asRelease(route.destination);
  const last = rollouts.at(-1);
  const isOpen = last !== undefined && last.endedAt === undefined;
  const endedAs = (outcome: RecordedRollout['outcome']): readonly RecordedRollout[] =>
    isOpen ? [...rollouts.slice(0, -1), { ...last, endedAt: now, outcome }] : rollouts;

  if (last?.version === version && last.outcome !== 'replaced')
    return unverified ? rollouts : endedAs('finished');
  const hasWork = rollout.claims.size > 0 || nodesBehind(rollout, target).length > 0;
  const begun = { version, startedAt: now, settleMs: settings.settleMs, restarts: [] };
  return hasWork ? [...endedAs('replaced'), begun] : endedAs('replaced');
}

/** The same list if nothing has changed. */
export function nextRollouts(
  rollouts: RecordedRollout[],
  outcome: Outcome,
  waits: Waits,
): RecordedRollout[] {
  const next = withRestarts(withPresentRollout(rollouts, outcome), outcome, waits);
  return next.every((one, index) => one === rollouts[index]) ? rollouts : next;
}

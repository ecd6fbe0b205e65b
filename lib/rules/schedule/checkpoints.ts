/** The soaks and approvals that stand between one stage and the next, or between two steps of a route. */
import type { Hold } from '../hold';
import type { Agenda } from '../rollout/actions';
import { unfinishedNodes, type Rollout, type Stage } from '../rollout/rollout';
import { hasUnverifiedRollout, progressTowards, type Ledger } from '../state/ledger';
import type { Timers, TimerState } from '../state/timers';
import { approvalHold } from './approval';
import { owesSoak, soakHold, soakTrouble } from './soak';

interface Checkpoint {
  readonly version: string;
  /** They have finished that version. */
  readonly stages: readonly Stage[];
}

export const checkpointHold = (rollout: Rollout, stage: Stage, version: string): Hold | undefined =>
  soakHold(rollout, stage, version) ?? approvalHold(rollout, stage, version);

/** The stages that restarted at the step before this one, for as long as they owe something. */
export function lastStepCheckpoint(rollout: Rollout): Checkpoint | undefined {
  const { ledger, route, target = '' } = rollout;
  // Otherwise that version was the end of an earlier rollout.
  if (!ledger.progress || !hasUnverifiedRollout(ledger)) return undefined;
  const { version, settledAt } = ledger.progress;
  if (!route.steps.slice(0, route.steps.indexOf(target)).includes(version)) return undefined;
  const stages = rollout.stages.filter(
    (stage) => Object.hasOwn(settledAt, stage.plan) && checkpointHold(rollout, stage, version),
  );
  return stages.length > 0 ? { version, stages } : undefined;
}

/** The stages that the next node is waiting behind. */
export function presentCheckpoint(rollout: Rollout): Checkpoint {
  const { stages, target: version = '' } = rollout;
  const next = stages.findIndex((stage) => unfinishedNodes(rollout, stage, version).length > 0);
  return lastStepCheckpoint(rollout) ?? { version, stages: stages.slice(0, Math.max(0, next)) };
}

export const holdAt = (rollout: Rollout, checkpoint?: Checkpoint): Hold | undefined =>
  checkpoint?.stages
    .map((stage) => checkpointHold(rollout, stage, checkpoint.version))
    .find(Boolean);

/** A pause or a closed window hides it from the nodes' own holds. */
export const presentCheckpointHold = (rollout: Rollout): Hold | undefined =>
  rollout.disagreement ? undefined : holdAt(rollout, presentCheckpoint(rollout));

const timerOf = (plan: string, version: string): string => `soak ${plan} ${version}`;

/** For those who only look on: the soaks' timers as the gate last stored them. */
export function storedSoakTimers({ progress }: Ledger): TimerState {
  const { version = '', soakingSince = {} } = progress ?? {};
  return new Map(Object.entries(soakingSince).map(([plan, at]) => [timerOf(plan, version), at]));
}

/** Times the soak of each stage that the next one is waiting for. */
export function advanceSoaks(rollout: Rollout, timers: Timers, agenda: Agenda): Rollout {
  const { ledger } = rollout;
  const { version, stages } = presentCheckpoint(rollout);
  const before = progressTowards(ledger, version);
  const soaking = stages.filter(
    (stage) => owesSoak(rollout, stage, version) && !soakTrouble(rollout, stage, version),
  );
  if (soaking.length === 0 && !before.soakingSince) return rollout;

  const soaked = [...before.soaked];
  let soakingSince: Record<string, number> | undefined;
  for (const { plan, soakMs = 0 } of soaking) {
    const timer = timerOf(plan, version);
    if (timers.hasHeld(timer, soakMs)) {
      soaked.push(plan);
      agenda.notices.push({ reason: 'Soaked', plan, message: `${plan} has soaked.` });
      continue;
    }
    // Of two gates' times the later stands, or they would overwrite each other for ever.
    const since = Math.max(timers.since(timer), before.soakingSince?.[plan] ?? 0);
    soakingSince = { ...soakingSince, [plan]: since };
  }
  return { ...rollout, ledger: { ...ledger, progress: { ...before, soaked, soakingSince } } };
}

import type { Hold } from '../hold';
import type { Outcome } from '../rollout/reconcile';
import { Timers, type TimerState } from '../state/timers';
import { asRelease } from '../versions/version';
import { pauseEvents, requestEvents, rolloutEvents, stageEvents, withEvents } from './events';
import { haltEvent, haltEvents } from './halt-events';
import { standingHalt, type History } from './history';
import { nextRollouts } from './restarts';
import { Waits } from './waits';

/** Turns the gate's looks into history. Each method returns its argument if there is nothing to add. */
export class Recorder {
  private readonly waits = new Waits();
  private timers: TimerState = new Map();

  afterLook(before: History, outcome: Outcome, pausedBy?: string): History {
    const { rollout, holds } = outcome;
    const timers = new Timers(this.timers, rollout.now);
    this.waits.note(holds, rollout.now);

    const rollouts = nextRollouts(before.rollouts, outcome, this.waits);
    const after = rollouts === before.rollouts ? before : { ...before, rollouts };
    const ofRollouts = rolloutEvents(before, after, rollout);
    const isEnd = ({ kind }: { kind: string }): boolean => kind === 'finished';
    const events = [
      ...ofRollouts.filter((event) => !isEnd(event)),
      ...pauseEvents(after, rollout, pausedBy),
      ...requestEvents(after, rollout),
      ...haltEvents(after, outcome, timers),
      ...stageEvents(after, rollout),
      ...ofRollouts.filter(isEnd),
    ];
    this.timers = timers.running;
    this.waits.forgetAllBut(
      (node) => holds.has(node) || rollout.claims.get(node)?.claim.step === 'cordon',
    );
    return withEvents(after, events, rollout.now, asRelease(rollout.route.destination ?? ''));
  }

  /** For when the gate cannot look at the rollout at all. */
  atStandstill(before: History, hold: Hold, now: number): History {
    this.timers = new Map();
    if (!hold.needsPerson || standingHalt(before)?.hold === hold.id) return before;
    return withEvents(before, [haltEvent(hold)], now, before.rollouts.at(-1)?.version ?? '');
  }
}

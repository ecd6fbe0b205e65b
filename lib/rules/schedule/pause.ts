/** What keeps every node from starting, whichever it is. */
import { rke2Rollout, type Hold } from '../hold';
import type { Observed } from '../rollout/rollout';
import { formatOpening, nextOpening } from './window';

function pauseHold({ settings, pausedByHand }: Observed): Hold | undefined {
  if (settings.paused)
    return { id: 'paused', reason: 'the rollout is paused in Git.', advice: 'Set paused: false.' };
  if (!pausedByHand) return undefined;
  return {
    id: 'paused',
    reason: 'the rollout is paused by hand.',
    commands: [rke2Rollout('To resume', 'resume')],
  };
}

function windowHold({ settings, now }: Observed): Hold | undefined {
  if (settings.windows.length === 0) return undefined;
  const opening = nextOpening(settings.windows, settings.blackouts, now);
  if (opening?.at === now) return undefined;
  const advice = opening
    ? `It next opens on ${formatOpening(opening)}.`
    : 'It does not open within a year: correct window or blackoutDates.';
  return { id: 'window', reason: 'the maintenance window is closed.', advice, until: opening?.at };
}

export const scheduleHold = (observed: Observed): Hold | undefined =>
  pauseHold(observed) ?? windowHold(observed);

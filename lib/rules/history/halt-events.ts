/** When a halt is worth waking somebody for, and when it is over. */
import { describeHold, describeRemedy, type Hold, type HoldId } from '../hold';
import { Admission } from '../rollout/admission';
import type { Outcome } from '../rollout/reconcile';
import { chartsHold } from '../schedule/charts';
import { presentCheckpointHold } from '../schedule/checkpoints';
import type { Timers } from '../state/timers';
import { standingHalt, type History, type HistoryEvent } from './history';

export type NewEvent = Omit<HistoryEvent, 'at' | 'version'> & Partial<HistoryEvent>;

/** A pull that fails once, or a Job that SUC is replacing, looks like a halt for a moment. */
export const HALT_CONFIRMED_MS = 15_000;

/** These are looked at first, so a node that has one may still have its old trouble behind it. */
const MASKING: readonly HoldId[] = [
  'paused',
  'window',
  'first-node',
  'concurrency',
  'zone',
  'alone',
];

/** Without a node, it is about the whole rollout. */
export function haltEvent(hold: Hold, node?: string): NewEvent {
  const isOwnHalt = hold.id === 'halted';
  const message =
    node && !isOwnHalt ? describeHold(node, hold) : `${hold.reason} ${describeRemedy(hold)}`;
  return {
    kind: 'halted',
    subject: isOwnHalt ? hold.blocker?.name : node,
    hold: hold.id,
    // Any other first word may be a name.
    message: message.replace(/^the /, 'The ').trim(),
  };
}

/** Whether what halted the rollout at this node may still be there, out of sight. */
function mayLinger(name: string, { holds, rollout }: Outcome): boolean {
  // A pod that keeps crashing is Ready now and then.
  if (rollout.claims.get(name)?.overdue || rollout.disagreement) return true;
  const [node, hold] = [rollout.view.node(name), holds.get(name)];
  if (!node || !hold || !MASKING.includes(hold.id)) return false;
  const { target = '' } = rollout;
  const behind = [
    ...new Admission(rollout, target).obstacles(node),
    presentCheckpointHold(rollout),
    chartsHold(rollout, target),
  ];
  return behind.some((one) => one?.needsPerson);
}

export function haltEvents(history: History, outcome: Outcome, timers: Timers): NewEvent[] {
  const { holds, unverified, rollout } = outcome;
  const causes = [
    ...holds,
    [undefined, unverified] as const,
    [undefined, rollout.failure] as const,
  ];
  const all = causes.flatMap(([node, hold]) => (hold?.needsPerson ? { node, hold } : []));
  // A node that stops the whole rollout is news, even if another has been held for a while.
  const grave = all.filter(({ hold }) => hold.id === 'halted');
  const halts = grave.length > 0 ? grave : all;
  const standing = standingHalt(history);
  const stillStands = halts.some(
    ({ node, hold }) => hold.id === standing?.hold && node === standing.subject,
  );
  if (stillStands) return [];

  const confirmedMs = Math.min(HALT_CONFIRMED_MS, 2 * rollout.settings.settleMs);
  const [first] = halts;
  const isAwaited =
    standing?.hold === 'halted' && rollout.claims.get(standing.subject ?? '')?.overdue;
  if (first && !isAwaited) {
    const halt = haltEvent(first.hold, first.node);
    return timers.hasHeld(`${halt.hold} ${halt.subject}`, confirmedMs) ? [halt] : [];
  }
  if (!standing || mayLinger(standing.subject ?? '', outcome)) return [];
  const isOver = !unverified || timers.hasHeld('recovered', confirmedMs);
  const message = 'The rollout is no longer halted.';
  return isOver ? [{ kind: 'recovered', subject: standing.subject, message }] : [];
}

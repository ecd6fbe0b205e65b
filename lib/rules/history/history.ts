/** The record of the last rollouts. No decision depends on it. docs/stored-state.md describes the format. */
import * as v from 'valibot';
import { sum } from '../lists';
import { readStored, type Reading } from '../state/json';

export const HISTORY_FORMAT = 1;
const MOST_ROLLOUTS = 10;
const MOST_EVENTS = 200;
/** With the longest events, that leaves the history within a ConfigMap's 1 MiB. */
const MOST_RESTART_BYTES = 500_000;
const MOST_EVENT_BYTES = 300_000;

const wait = v.object({ hold: v.string(), blocker: v.optional(v.string()), ms: v.number() });

/** One node's way to one version. */
const restart = v.object({
  node: v.string(),
  plan: v.string(),
  from: v.string(),
  to: v.string(),
  admittedAt: v.number(),
  /** When it was labelled for its Job, and when that began. */
  labelledAt: v.optional(v.number()),
  jobAt: v.optional(v.number()),
  /** When it reported the version, with its kubelet and static pods healthy. */
  backAt: v.optional(v.number()),
  /** When its claim ended. */
  endedAt: v.optional(v.number()),
  outcome: v.optional(v.picklist(['settled', 'accepted', 'withdrawn'])),
  /** It halted the rollout for a while, so its times say nothing about the next one's. */
  halted: v.optional(v.boolean()),
  /** What kept it from its admission, longest first. */
  waited: v.array(wait),
  snapshot: v.optional(v.string()),
});

const rollout = v.object({
  version: v.string(),
  startedAt: v.number(),
  endedAt: v.optional(v.number()),
  outcome: v.optional(v.picklist(['finished', 'replaced'])),
  settleMs: v.number(),
  restarts: v.array(restart),
  /** How many of its earliest restarts there was no room for. */
  omitted: v.optional(v.number()),
});

export const EVENT_KINDS = [
  'started',
  'stage',
  'awaiting-approval',
  'approved',
  'halted',
  'recovered',
  'paused',
  'resumed',
  'retried',
  'accepted',
  'replaced',
  'finished',
] as const;

const event = v.object({
  kind: v.picklist(EVENT_KINDS),
  at: v.number(),
  version: v.string(),
  /** The node or Plan that it is about. */
  subject: v.optional(v.string()),
  /** Of a halt: the hold's id. */
  hold: v.optional(v.string()),
  message: v.string(),
  by: v.optional(v.string()),
  /** The webhooks that have taken it, by their places in `notify`. */
  postedTo: v.optional(v.array(v.number())),
});

const history = v.object({
  format: v.number(),
  /** Both lists are oldest first. */
  rollouts: v.array(rollout),
  events: v.array(event),
  /** Until then one gate is posting to the webhooks, and no other may. */
  postingUntil: v.optional(v.number()),
});

export type Wait = v.InferOutput<typeof wait>;
export type Restart = v.InferOutput<typeof restart>;
export type RecordedRollout = v.InferOutput<typeof rollout>;
export type HistoryEvent = v.InferOutput<typeof event>;
export type History = v.InferOutput<typeof history>;

export const NO_HISTORY: History = { format: HISTORY_FORMAT, rollouts: [], events: [] };

export const readHistory = (text: string | undefined): Reading<History> =>
  text === undefined ? { kind: 'read', value: NO_HISTORY } : readStored(text, [history]);

export const eventId = ({ at, kind, subject }: HistoryEvent): string =>
  [at, kind, subject].filter(Boolean).join('-');

/** The halt that nothing has ended yet. */
export function standingHalt({ events }: Pick<History, 'events'>): HistoryEvent | undefined {
  const last = events.findLast(({ kind }) => kind === 'halted' || kind === 'recovered');
  return last?.kind === 'halted' ? last : undefined;
}

const bytesOf = (item: object): number => Buffer.byteLength(JSON.stringify(item)) + 1;

/** As many of the last items as fit. */
function lastWithin<Item extends object>(items: readonly Item[], mostBytes: number): Item[] {
  let bytes = 0;
  const firstLeftOut = items.findLastIndex((item) => (bytes += bytesOf(item)) > mostBytes);
  return items.slice(firstLeftOut + 1);
}

/** The oldest goes first. A rollout keeps its own line after it has lost its restarts. */
export function withinLimits(whole: History): History {
  let room = MOST_RESTART_BYTES;
  const newestFirst = whole.rollouts
    .slice(-MOST_ROLLOUTS)
    .reverse()
    .map((one) => {
      const restarts = lastWithin(one.restarts, room);
      const lost = one.restarts.length - restarts.length;
      room = lost > 0 ? 0 : room - sum(restarts.map(bytesOf));
      return lost > 0 ? { ...one, restarts, omitted: (one.omitted ?? 0) + lost } : one;
    });
  const events = lastWithin(whole.events.slice(-MOST_EVENTS), MOST_EVENT_BYTES);
  return { ...whole, rollouts: newestFirst.reverse(), events };
}

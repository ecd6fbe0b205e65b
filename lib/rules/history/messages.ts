/** What a webhook is sent. */
import { printable } from '../wording';
import { eventId, standingHalt, type History, type HistoryEvent } from './history';

export const WEBHOOK_FORMATS = ['slack', 'json'] as const;
export type WebhookFormat = (typeof WEBHOOK_FORMATS)[number];

const POSTED_KINDS: readonly HistoryEvent['kind'][] = [
  'started',
  'stage',
  'awaiting-approval',
  'halted',
  'recovered',
  'finished',
];
/** A webhook that is new, or back after a long time, is spared the old news. */
const NEWS_MS = 3_600_000;

/** Oldest first. A halt is news for as long as it stands. */
export function unposted(history: History, webhook: number, now: number): HistoryEvent[] {
  const halt = standingHalt(history);
  return history.events
    .filter(({ kind, postedTo }) => POSTED_KINDS.includes(kind) && !postedTo?.includes(webhook))
    .filter((event) => now - event.at < NEWS_MS || event === halt);
}

export function withPosted(history: History, posted: HistoryEvent, webhook: number): History {
  const events = history.events.map((event) =>
    eventId(event) === eventId(posted)
      ? { ...event, postedTo: [...(event.postedTo ?? []), webhook] }
      : event,
  );
  return { ...history, events };
}

/** With these three escaped and its markup off, Slack finds no mention or link in a name or a log. */
const forSlack = (text: string): string =>
  printable(text).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

export function messageFor(format: WebhookFormat, event: HistoryEvent, cluster?: string): object {
  const { kind, at, version, subject, hold, message } = event;
  const text = cluster ? `${cluster}: ${message}` : message;
  if (format === 'slack')
    return {
      text: forSlack(text),
      mrkdwn: false,
      parse: 'none',
      unfurl_links: false,
      unfurl_media: false,
    };
  const time = new Date(at).toISOString();
  return { id: eventId(event), event: kind, time, cluster, version, subject, hold, text };
}

import type { Api } from '../kube/api';
import { eventId, type HistoryEvent } from '../rules/history/history';
import { messageFor, unposted, withPosted, type WebhookFormat } from '../rules/history/messages';
import type { HistoryStore } from './history-store';
import { post, POST_TIMEOUT_MS } from './webhook';

/** Longer than a post and the write that follows it. */
const LEASE_MS = 2 * POST_TIMEOUT_MS;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

/** The same message would be refused again, and must not keep a halt waiting behind it. */
const ABOUT_THE_MESSAGE = ['HTTP 400', 'HTTP 413', 'HTTP 422'];

interface Webhook {
  readonly index: number;
  readonly format: WebhookFormat;
  /** The ids of the events that it has taken from this gate, in case that could not be stored. */
  readonly taken: Set<string>;
  trouble?: string;
  retryMs: number;
  retryAt: number;
}

/** Posts the history's events. The history says which have been posted, so a new gate repeats none. */
export class Notifier {
  readonly webhooks: readonly Webhook[];
  private ownLease?: number;

  constructor(
    private readonly api: Pick<Api, 'now'>,
    private readonly history: HistoryStore,
    private readonly log: (message: string) => void,
    formats: readonly WebhookFormat[],
    private readonly cluster?: string,
  ) {
    this.webhooks = formats.map((format, index) => ({
      index,
      format,
      taken: new Set(),
      retryMs: 0,
      retryAt: 0,
    }));
  }

  /** Gives each webhook its next message. True if there was one. */
  async postNext(): Promise<boolean> {
    const due = this.webhooks.filter((webhook) => this.nextFor(webhook));
    if (due.length === 0 || !(await this.takeLease())) return false;
    await Promise.all(due.map((webhook) => this.postTo(webhook)));
    this.history.current = { ...this.history.current, postingUntil: undefined };
    await this.store();
    return true;
  }

  private nextFor({ index, taken, retryAt }: Webhook): HistoryEvent | undefined {
    if (performance.now() < retryAt) return undefined;
    for (const event of unposted(this.history.current, index, this.api.now())) {
      if (!taken.has(eventId(event))) return event;
      this.history.current = withPosted(this.history.current, event, index);
    }
    return undefined;
  }

  private async takeLease(): Promise<boolean> {
    const { postingUntil = 0 } = this.history.current;
    if (postingUntil > this.api.now() && postingUntil !== this.ownLease) return false;
    this.ownLease = this.api.now() + LEASE_MS;
    this.history.current = { ...this.history.current, postingUntil: this.ownLease };
    // With no API server there is no lease to be had, and a halt must get out all the same.
    const isHalt = ({ kind }: HistoryEvent): boolean => kind === 'halted';
    const hasHalt = ({ index }: Webhook): boolean =>
      unposted(this.history.current, index, this.api.now()).some(isHalt);
    const isStored = await this.history.flush().catch(() => this.webhooks.some(hasHalt));
    return isStored && this.history.current.postingUntil === this.ownLease;
  }

  private async postTo(webhook: Webhook): Promise<void> {
    const event = this.nextFor(webhook);
    if (!event) return;
    const trouble = await post(webhook.index, messageFor(webhook.format, event, this.cluster));
    const isHopeless = ABOUT_THE_MESSAGE.includes(trouble ?? '');
    const next = isHopeless ? 'Going on to the next.' : 'Trying again.';
    if (trouble && trouble !== webhook.trouble)
      this.log(`notify[${webhook.index}] did not take a message (${trouble}). ${next}`);
    webhook.trouble = trouble;
    webhook.retryMs = trouble
      ? Math.min(2 * webhook.retryMs || FIRST_RETRY_MS, LONGEST_RETRY_MS)
      : 0;
    webhook.retryAt = performance.now() + webhook.retryMs;
    if (trouble && !isHopeless) return;
    webhook.taken.add(eventId(event));
    this.history.current = withPosted(this.history.current, event, webhook.index);
    await this.store();
  }

  /** What is not stored now is stored with the next change. */
  private store(): Promise<boolean> {
    return this.history.flush().catch(() => false);
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type Api } from '../kube/api';
import type { LiveView } from '../kube/live-view';
import type { History } from '../rules/history/history';
import { WEBHOOK_FORMATS } from '../rules/history/messages';
import { Recorder } from '../rules/history/recorder';
import type { Hold } from '../rules/hold';
import { sum } from '../rules/lists';
import { GATE_VARIABLE } from '../rules/names';
import type { Outcome } from '../rules/rollout/reconcile';
import { HistoryStore } from './history-store';
import { Notifier } from './notifier';

const LEAST_REST_MS = 250;
/** The history is written whole, so a long one is written less often. */
const REST_MS_FOR_EACH_RESTART = 5;

export interface Entry {
  readonly before: History;
  readonly after: History;
}

/** Keeps the history and tells the webhooks, beside the gate's loop: neither can hold a node up. */
export class Chronicle {
  readonly notifier: Notifier;
  private readonly store: HistoryStore;
  private readonly recorder = new Recorder();
  private round: Promise<unknown> = Promise.resolve();
  private isStopping = false;
  private lastError?: string;

  constructor(
    private readonly api: Api,
    view: LiveView,
    namespace: string,
    private readonly log: (message: string) => void,
  ) {
    const { [GATE_VARIABLE.webhookFormats]: listed, [GATE_VARIABLE.cluster]: cluster } =
      process.env;
    const formats = (listed?.split(',') ?? []).map(
      (name) => WEBHOOK_FORMATS.find((one) => one === name) ?? 'json',
    );
    this.store = new HistoryStore(api, view, namespace);
    this.notifier = new Notifier(api, this.store, log, formats, cluster);
  }

  get history(): History {
    return this.store.current;
  }

  /** What a look would add. It counts once the look has proved to be current. */
  draft(outcome: Outcome, pausedBy?: string): Entry {
    const before = this.history;
    return { before, after: this.recorder.afterLook(before, outcome, pausedBy) };
  }

  /** If the history has changed meanwhile, the next look works it out again. */
  commit({ before, after }: Entry): void {
    if (this.history === before) this.store.current = after;
  }

  noteStandstill(hold: Hold): void {
    this.store.current = this.recorder.atStandstill(this.history, hold, this.api.now());
  }

  async run(): Promise<void> {
    while (!this.isStopping) {
      const round = this.writeAndPost();
      this.round = round;
      if (await round) continue;
      const restarts = sum(this.history.rollouts.map((one) => one.restarts.length));
      await sleep(Math.max(LEAST_REST_MS, restarts * REST_MS_FOR_EACH_RESTART));
    }
  }

  /** A message that is on its way is marked as posted first. */
  async stop(): Promise<void> {
    this.isStopping = true;
    await this.round;
    await this.store.flush().catch(() => undefined);
  }

  private async writeAndPost(): Promise<boolean> {
    try {
      if (await this.notifier.postNext()) return true;
      await this.store.flush();
    } catch (error) {
      const why = messageOf(error);
      if (why !== this.lastError) this.log(`The history was not stored (${why}). Trying again.`);
      this.lastError = why;
    }
    return false;
  }
}

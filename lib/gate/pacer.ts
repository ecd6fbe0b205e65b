import { setTimeout as sleep } from 'node:timers/promises';

/** Changes come in bursts; one look after a short pause serves them all. */
const BURST_MS = 5;
/** Windows open and Leases go stale with no event to say so. */
const TICK_MS = 1000;
const LONGEST_REST_MS = 10_000;
/** For how long after its last write the gate counts as busy. */
const BUSY_MS = 15_000;
/** It rests this many times as long as its last look took. */
const REST_FACTOR = { busy: 1, waiting: 100 };

/** Decides when the gate looks again: promptly in a rollout, and at 1% of a core while it only waits. */
export class Pacer {
  private busyUntil = 0;
  private hasNews = false;
  private wake?: () => void;

  readonly signal = (): void => {
    this.hasNews = true;
    this.wake?.();
  };

  keepBusy(): void {
    this.busyUntil = performance.now() + BUSY_MS;
  }

  async rest(lookMs: number, dueInMs: number): Promise<void> {
    const factor = performance.now() < this.busyUntil ? REST_FACTOR.busy : REST_FACTOR.waiting;
    const restMs = Math.min(Math.max(BURST_MS, lookMs * factor), LONGEST_REST_MS, dueInMs);
    await sleep(restMs);
    if (!this.hasNews) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, Math.max(0, Math.min(TICK_MS, dueInMs) - restMs));
        this.wake = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
    this.hasNews = false;
  }
}

import { setTimeout as sleep } from 'node:timers/promises';

/** Changes come in bursts; one look after a short pause serves them all. */
const BURST_MS = 10;

/** Lets the gate sleep until something changes, without missing a change that comes while it is awake. */
export class Wakeup {
  private pending = false;
  private wake?: () => void;

  readonly signal = (): void => {
    this.pending = true;
    this.wake?.();
  };

  async next(atMostMs: number): Promise<void> {
    if (!this.pending) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, atMostMs);
        this.wake = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    }
    if (this.pending) await sleep(BURST_MS);
    this.pending = false;
  }
}

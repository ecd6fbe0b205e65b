/** SUC starts Jobs one after another, so a node waits the longer for its Job the more go at once. */
import type { Restart } from '../../rules/history/history';
import { sum } from '../../rules/lists';

/** It makes five requests a second, and a Job costs it about three. */
const GUESSED_GAP_MS = 600;

export class JobQueue {
  /** From the label to the Job, for a node that goes alone. */
  private readonly latencyMs: number;
  private readonly gapMs: number;
  private readonly recorded: readonly { labelledAt: number; jobAt: number }[];
  private freeAt = 0;

  constructor(recorded: readonly Restart[]) {
    const jobs = recorded
      .flatMap(({ labelledAt, jobAt, halted }) =>
        labelledAt && jobAt && !halted ? { labelledAt, jobAt } : [],
      )
      .sort((a, b) => a.jobAt - b.jobAt);
    this.latencyMs = Math.min(...jobs.map(({ labelledAt, jobAt }) => jobAt - labelledAt));
    const gaps = jobs.slice(1).flatMap(({ labelledAt, jobAt }, index) => {
      const aheadAt = jobs[index]?.jobAt ?? 0;
      return labelledAt + this.latencyMs < aheadAt ? jobAt - aheadAt : [];
    });
    this.gapMs = gaps.length > 0 ? sum(gaps) / gaps.length : GUESSED_GAP_MS;
    this.recorded = jobs;
  }

  /** How much of its time on record the node spent behind others. */
  queuedMsOf({ labelledAt, jobAt }: Restart): number {
    if (!labelledAt || !jobAt) return 0;
    const aheadAt = this.recorded.findLast((other) => other.jobAt < jobAt)?.jobAt ?? 0;
    return Math.max(0, Math.min(jobAt, aheadAt + this.gapMs) - labelledAt - this.latencyMs);
  }

  /** For a node that is admitted now: how long it will spend behind others. */
  join(now: number): number {
    const startsAt = Math.max(now, this.freeAt);
    this.freeAt = startsAt + this.gapMs;
    return Math.round(startsAt - now);
  }
}

/** By key: since when something has held without a break. */
export type TimerState = ReadonlyMap<string, number>;

/**
 * Carries timers from one look at the cluster to the next. One that is not asked about stops.
 * They are never stored, because a gate can vouch only for what it has seen itself.
 */
export class Timers {
  readonly running = new Map<string, number>();
  /** When the next one runs out. */
  dueAt = Infinity;

  constructor(
    private readonly before: TimerState,
    private readonly now: number,
  ) {}

  /** Of one that is running. */
  since(key: string): number {
    return this.running.get(key) ?? this.now;
  }

  /** Says that the thing holds now, and answers whether it has for this long. */
  hasHeld(key: string, forMs: number): boolean {
    const since = this.before.get(key) ?? this.now;
    const endsAt = since + forMs;
    this.running.set(key, since);
    if (endsAt > this.now) this.dueAt = Math.min(this.dueAt, endsAt);
    return endsAt <= this.now;
  }
}

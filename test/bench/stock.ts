/** Finds the fastest stock Plans that breach nothing on a placement. */
import type { Placement } from './placement';
import { seconds } from './report';
import { roll, type Run } from './roll';

/** No workload takes longer to warm up. */
const LONGEST_DELAY_S = 10;
/** A run is ended once it trails the fastest by so many nodes. */
const NODES_BEHIND = 5;

export class StockSearch {
  private fastestMs = Infinity;

  constructor(
    private readonly spec: Placement,
    private readonly say: (line: string) => void,
  ) {}

  /** The quickest Plans are tried first, so that most of the others can be ended early. */
  async run(): Promise<number> {
    const breaching = new Set<{ drain: boolean; concurrency: number }>();
    for (const drain of [false, true])
      for (const concurrency of await this.safeConcurrencies(drain))
        breaching.add({ drain, concurrency });

    for (let delay = 0; delay <= LONGEST_DELAY_S; delay++) {
      for (const plans of breaching) {
        const { breaches } = await this.attempt(plans.drain, plans.concurrency, delay, this.trails);
        if (breaches.length === 0) breaching.delete(plans);
      }
    }
    return this.fastestMs;
  }

  /** For the best that a search has found. Give the runners-up too, since a delay that was safe once may breach now. */
  async timeAgain(candidates: string[]): Promise<number> {
    for (const plans of candidates) await this.raiseDelayUntilSafe(plans);
    return this.fastestMs;
  }

  /** `drain,2,3` says how, how many at once, and the delay in seconds. */
  private async raiseDelayUntilSafe(plans: string): Promise<void> {
    const [, how, concurrency, least] = /^(drain|cordon),(\d+),(\d+)$/.exec(plans) ?? [];
    if (!how) throw new Error(`--stock ${plans}: write it as drain,2,3 or cordon,1,0`);
    for (let delay = Number(least); delay <= LONGEST_DELAY_S; delay++) {
      const run = await this.attempt(how === 'drain', Number(concurrency), delay, this.trails);
      if (run.breaches.length === 0) return;
    }
    throw new Error(`--stock ${plans} breaches a budget with every delay`);
  }

  private readonly trails = (ms: number, restarts: number) =>
    ms > this.fastestMs * Math.min(1, (restarts + NODES_BEHIND) / this.spec.nodes.length);

  /** Nodes that are down together breach whatever the delay, and more at once are no safer. */
  private async safeConcurrencies(drain: boolean): Promise<number[]> {
    const safe = [1];
    for (let next = 2; next < this.spec.nodes.length; next *= 2) {
      const { finished } = await this.attempt(drain, next, LONGEST_DELAY_S, () => false);
      if (!finished) break;
      safe.unshift(next);
    }
    return safe;
  }

  private async attempt(drain: boolean, concurrency: number, delay: number, giveUp): Promise<Run> {
    const stages = { servers: { drain }, agents: { drain, concurrency } };
    const run = await roll(this.spec, { gate: false, delay: `${delay}s`, ...stages }, { giveUp });
    if (run.finished) this.fastestMs = Math.min(this.fastestMs, run.ms);
    const outcome = run.finished ? 'no breach' : (run.breaches[0] ?? 'slower than a safe one');
    const plans = `${drain ? 'drain' : 'cordon'}, ${concurrency} at once, delay ${delay} s`;
    this.say(`stock, ${plans}: ${seconds(run.ms)}, ${outcome}`);
    return run;
  }
}

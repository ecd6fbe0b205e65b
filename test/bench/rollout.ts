/** The gate beside the fastest stock Plans that are as safe. Usage: rollout.ts [NODES...] [--placements N] [--first-seed N] [--gate-only] */
import { parseArgs } from 'node:util';
import { chainMs, floorMs } from './floor';
import { placement, RESTART_MS, SETTLE_MS } from './placement';
import { mean, seconds, times } from './report';
import { roll } from './roll';

const DELAYS_S = [0, 2, 3, 4, 5, 6, 7, 8, 10];
const CONCURRENCIES = [8, 4, 2, 1];

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    placements: { type: 'string', default: '3' },
    'first-seed': { type: 'string', default: '1' },
    'gate-only': { type: 'boolean' },
  },
});

class Contest {
  private readonly placements;
  /** Only a small cluster is also rolled at the default concurrency, and compared with Plans that do not drain. */
  private readonly small: boolean;
  private readonly ours = new Map<number, number>();
  private readonly fastest = { drain: Infinity, cordon: Infinity };

  constructor(private readonly size: number) {
    this.placements = Array.from({ length: Number(flags.placements) }, (_, index) =>
      placement(size, Number(flags['first-seed']) + index),
    );
    this.small = size < 50;
  }

  async timeGate(): Promise<void> {
    for (const percent of this.small ? [25, 10] : [25]) {
      const atOnce = Math.ceil(((this.size - 3) * percent) / 100);
      const runs = [];
      for (const spec of this.placements) {
        const { ms, breaches, order } = await roll(spec, {
          agents: { concurrency: `${percent}%` },
          gate: { settle: `${SETTLE_MS}ms` },
        });
        if (breaches.length > 0) throw new Error(`The gate breached a budget: ${breaches}`);
        runs.push({ ms, floor: floorMs(spec, atOnce), chain: chainMs(spec, atOnce, order) });
      }
      const [ms, floor, chain] = ['ms', 'floor', 'chain'].map((key) =>
        mean(runs.map((run) => run[key])),
      );
      this.say(
        `gate at ${percent}%: ${seconds(ms)} (${runs.map((run) => seconds(run.ms)).join(', ')}), no breach; floor ${seconds(floor)}, ${times(ms / floor)}; chain as run ${seconds(chain)}`,
      );
      this.ours.set(percent, ms);
    }
  }

  async timeStock(): Promise<void> {
    await Promise.all([this.search('drain'), this.search('cordon')]);
    const { drain, cordon } = this.fastest;
    for (const [percent, ms] of this.ours) {
      this.say(
        `gate at ${percent}%: ${times(Math.min(drain, cordon) / ms)} as fast as the fastest safe stock Plans${this.small ? `, ${times(cordon / ms)} the fastest without drain` : ''}`,
      );
    }
  }

  private async search(kind: 'drain' | 'cordon'): Promise<void> {
    const { fastest } = this;
    const toBeat = () => (this.small ? fastest[kind] : Math.min(fastest.drain, fastest.cordon));
    for (const concurrency of CONCURRENCIES) {
      // Nodes that are down together breach whatever the delay, so the longest delay settles a whole concurrency.
      if (concurrency > 1 && !(await this.stock(kind, concurrency, DELAYS_S.at(-1), toBeat)))
        continue;
      for (const delay of DELAYS_S) {
        if ((this.size * (RESTART_MS + delay * 1000)) / concurrency > toBeat()) break;
        const ms = await this.stock(kind, concurrency, delay, toBeat);
        fastest[kind] = Math.min(fastest[kind], ms ?? Infinity);
        if (ms) break;
      }
    }
  }

  /** The mean time, or undefined at the first breach in any placement. */
  private async stock(
    kind: string,
    concurrency: number,
    delay: number,
    toBeat: () => number,
  ): Promise<number | undefined> {
    const drain = kind === 'drain';
    let breach: string;
    const runs = await Promise.all(
      this.placements.map(async (spec) => {
        const run = await roll(
          spec,
          { gate: false, delay: `${delay}s`, servers: { drain }, agents: { drain, concurrency } },
          (ms) => Boolean(breach) || ms > toBeat(),
        );
        breach ??= run.breaches[0];
        return run;
      }),
    );
    const ms = runs.every(({ finished }) => finished) ? mean(runs.map((run) => run.ms)) : undefined;
    this.say(
      `stock, ${kind}, ${concurrency} at once, delay ${delay} s: ${ms ? `${seconds(ms)}, no breach` : (breach ?? 'slower than a safe one')}`,
    );
    return ms;
  }

  private say(line: string): void {
    console.log(`${this.size} nodes, ${line}`);
  }
}

async function main(): Promise<void> {
  const contests = (positionals.length > 0 ? positionals : [100, 27]).map(
    (size) => new Contest(Number(size)),
  );
  for (const contest of contests) await contest.timeGate();
  // Stock Plans mostly sleep, so they all run side by side.
  if (!flags['gate-only']) await Promise.all(contests.map((contest) => contest.timeStock()));
}

void main();

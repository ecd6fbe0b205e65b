/** The gate beside the fastest stock Plans that are as safe. Usage: rollout.ts NODES [--placements N] [--first-seed N] [--gate-only] */
import { parseArgs } from 'node:util';
import { floorMs, placement, RESTART_MS, SETTLE_MS } from './placement';
import { mean, seconds, times } from './report';
import { roll } from './roll';

const DELAYS_S = [0, 2, 3, 4, 5, 6, 7, 8, 10];
const CONCURRENCIES = [8, 4, 2];

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { placements: { type: 'string', default: '3' }, 'first-seed': { type: 'string', default: '1' }, 'gate-only': { type: 'boolean' } },
});
const size = Number(positionals[0] ?? 27);
const placements = Array.from({ length: Number(flags.placements) }, (_, index) => placement(size, Number(flags['first-seed']) + index));

async function gated(percent: number): Promise<number> {
  const runs = [];
  for (const spec of placements) {
    const { ms, breaches } = await roll(spec, { agents: { concurrency: `${percent}%` }, gate: { settle: `${SETTLE_MS}ms` } });
    if (breaches.length > 0) throw new Error(`The gate breached a budget: ${breaches}`);
    runs.push({ ms, floor: floorMs(spec, Math.ceil(((size - 3) * percent) / 100)) });
  }
  const [ms, floor] = [mean(runs.map((run) => run.ms)), mean(runs.map((run) => run.floor))];
  console.log(`gate at ${percent}%: ${seconds(ms)}, no breach; floor ${seconds(floor)}, ${times(ms / floor)} (${runs.map((run) => `${seconds(run.ms)}/${seconds(run.floor)}`).join(', ')})`);
  return ms;
}

/** The mean time, or undefined at the first breach in any placement. Stock Plans mostly sleep, so the placements run side by side. */
async function stock(drain: boolean, concurrency: number, delay: number, toBeat = () => Infinity): Promise<number | undefined> {
  let breach: string;
  const runs = await Promise.all(placements.map(async (spec) => {
    const run = await roll(spec, { gate: false, delay: `${delay}s`, servers: { drain }, agents: { drain, concurrency } }, (ms) => Boolean(breach) || ms > toBeat());
    breach ??= run.breaches[0];
    return run;
  }));
  const ms = runs.every(({ finished }) => finished) ? mean(runs.map((run) => run.ms)) : undefined;
  console.log(`stock, ${drain ? 'drain' : 'cordon'}, ${concurrency} at once, delay ${delay} s: ${ms ? `${seconds(ms)}, no breach` : breach ?? 'slower than a safe one'}`);
  return ms;
}

const fastest = { drain: Infinity, cordon: Infinity };

async function search(kind: keyof typeof fastest): Promise<void> {
  const drain = kind === 'drain';
  // Only small clusters are also compared with Plans that do not drain.
  const toBeat = () => (size > 50 ? Math.min(fastest.drain, fastest.cordon) : fastest[kind]);
  for (const concurrency of [...CONCURRENCIES, 1]) {
    // Nodes that are down together breach whatever the delay, so the longest delay settles a whole concurrency.
    if (concurrency > 1 && !(await stock(drain, concurrency, DELAYS_S.at(-1), toBeat))) continue;
    for (const delay of DELAYS_S.filter((s) => (size * (RESTART_MS + s * 1000)) / concurrency < toBeat())) {
      const ms = await stock(drain, concurrency, delay, toBeat);
      fastest[kind] = Math.min(fastest[kind], ms ?? Infinity);
      if (ms || (size * (RESTART_MS + delay * 1000)) / concurrency > toBeat()) break;
    }
  }
}

async function main(): Promise<void> {
  console.log(`${size} nodes, ${placements.length} placements`);
  const ours = new Map<number, number>();
  for (const percent of size > 50 ? [25] : [25, 10]) ours.set(percent, await gated(percent));
  if (flags['gate-only']) return;
  await Promise.all([search('drain'), search('cordon')]);
  for (const [percent, ms] of ours) {
    const withoutDrain = size > 50 ? '' : `, ${times(fastest.cordon / ms)} the fastest without drain`;
    console.log(`gate at ${percent}%: ${times(Math.min(fastest.drain, fastest.cordon) / ms)} as fast as the fastest safe stock Plans${withoutDrain}`);
  }
}

void main();

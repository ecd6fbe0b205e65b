/**
 * The gate beside the fastest stock Plans that are as safe, one rollout at a time.
 * Usage: rollout.ts [NODES...] [--mix NAME]... [--seed N] [--gate-only | --stock PLANS...]
 */
import { parseArgs } from 'node:util';
import { synthReleased } from '../support/released';
import { NEW } from '../support/synth';
import { chainMs, floorMs } from './floor';
import { MIXES, placement, SETTLE_MS, type Mix, type Placement } from './placement';
import { seconds, times } from './report';
import { roll, type Run } from './roll';
import { StockSearch } from './stock';

const THREE_MINORS_BEHIND = 'v1.31.14+rke2r1';
const VIA = ['v1.32.13+rke2r1', 'v1.33.10+rke2r3'];
const PROPS = { version: NEW, agents: { concurrency: '25%' }, gate: { settle: `${SETTLE_MS}ms` } };

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    mix: { type: 'string', multiple: true, default: Object.keys(MIXES) },
    seed: { type: 'string', default: '1' },
    'gate-only': { type: 'boolean' },
    stock: { type: 'string', multiple: true },
  },
});

type Say = (line: string) => void;

function unbreached(run: Run): Run {
  if (!run.finished) throw new Error(`A gate breached a budget: ${run.breaches}`);
  return run;
}

async function againstStock(spec: Placement, say: Say): Promise<void> {
  const atOnce = Math.ceil((spec.nodes.length - 3) / 4);
  const describe = ({ ms }: Run, minors: number) => {
    const floor = floorMs(spec, atOnce, minors);
    return `${seconds(ms)}; floor ${seconds(floor)}, ${times(ms / floor)}`;
  };
  const one = unbreached(await roll({ ...spec, version: VIA.at(-1) }, PROPS));
  say(`one minor: ${describe(one, 1)}; its order ${seconds(chainMs(spec, atOnce, one.order))}`);
  const behind = { ...spec, version: THREE_MINORS_BEHIND };
  const three = unbreached(await roll(behind, { ...PROPS, via: VIA }));
  say(`three minors: ${describe(three, 3)}`);
  if (flags['gate-only']) return;

  const search = new StockSearch(spec, say);
  const stockMs = await (flags.stock ? search.timeAgain(flags.stock) : search.run());
  say(`${times(stockMs / one.ms)} as fast over one minor`);
  say(`${times((3 * stockMs) / three.ms)} as fast over three`);
}

/** Stock Plans know nothing of Longhorn. The last release keeps its volumes whole only one node at a time. */
async function againstLastRelease(spec: Placement, say: Say): Promise<void> {
  const today = unbreached(await roll(spec, PROPS));
  say(`today: ${seconds(today.ms)}`);
  if (flags['gate-only']) return;
  const gate = { ...PROPS.gate, waitFor: ['longhorn'] };
  const props = { ...PROPS, gate, agents: { concurrency: 1 } };
  const { ms } = unbreached(await roll(spec, props, { synthesize: synthReleased }));
  say(`the last release: ${seconds(ms)}, ${times(ms / today.ms)} as long`);
}

async function main(): Promise<void> {
  for (const size of positionals.length > 0 ? positionals : [27, 100]) {
    for (const mix of flags.mix as Mix[]) {
      const compare = mix === 'longhorn' ? againstLastRelease : againstStock;
      const say: Say = (line) => console.log(`${size} nodes, ${mix}, ${line}`);
      await compare(placement(Number(size), Number(flags.seed), mix), say);
    }
  }
}

void main();

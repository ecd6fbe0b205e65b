/** `plan` beside the rollout that follows it, with one on record. Usage: forecast.ts [NODES...] [--placements N] [--first-seed N] */
import { parseArgs } from 'node:util';
import { withCluster } from '../cluster/harness/cluster';
import { finish } from '../cluster/harness/drivers';
import { NEW, synth } from '../support/synth';
import { placement, SETTLE_MS } from './placement';
import { seconds } from './report';

const LATER = 'v1.34.11+rke2r1';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    placements: { type: 'string', default: '1' },
    'first-seed': { type: 'string', default: '1' },
  },
});

const propsFor = (version: string, concurrency: string) => ({
  version,
  agents: { concurrency },
  gate: { settle: `${SETTLE_MS}ms` },
});

/** The record is made at 25%, so the rollout at 10% is one that has never been seen. */
function compare(size: number, seed: number): Promise<void> {
  return withCluster(placement(size, seed), async (cluster) => {
    await cluster.install(propsFor(NEW, '25%'));
    await finish(cluster, 3_600_000);
    for (const props of [propsFor(LATER, '25%'), propsFor('v1.34.12+rke2r1', '10%')]) {
      const manifests = JSON.stringify({ kind: 'List', items: synth(props) });
      const { durationMs, bottleneck } = JSON.parse(
        await cluster.run('rke2-rollout plan -o json -', manifests),
      );
      const began = Date.now();
      await cluster.install(props);
      await finish(cluster, 3_600_000);
      const ms = Date.now() - began;
      const error = ((durationMs / ms - 1) * 100).toFixed(1);
      console.log(
        `${size} nodes, seed ${seed}, at ${props.agents.concurrency}: forecast ${seconds(durationMs)}, took ${seconds(ms)}, ${error}%; limited by ${bottleneck?.what}`,
      );
    }
  });
}

async function main(): Promise<void> {
  for (const size of positionals.length > 0 ? positionals : [27, 100])
    for (let index = 0; index < Number(flags.placements); index++)
      await compare(Number(size), Number(flags['first-seed']) + index);
}

void main();

import { appendFileSync } from 'node:fs';
import { agents, servers } from '../../cluster/harness/nodes';
import { sleep } from '../../cluster/harness/processes';
import { faultSeeds, seeded, type Random } from '../../support/random';
import { releases } from '../harness/artifacts';
import { MINUTES, withRke2, type Rke2Cluster } from '../harness/cluster';
import { addDatabase } from '../harness/database';
import { expectFinished } from '../harness/expectations';
import { LOSSES, MISHAPS } from './faults';
import { Trial } from './trial';

const { first, patch } = releases();
const NODES = [...servers(3), ...agents(1)];
const ALL_FAULTS = { ...LOSSES, ...MISHAPS };

const inTurn = (faults: object, seed: number) =>
  Object.keys(faults)[seed % Object.keys(faults).length];

/** While there are still servers to go. */
const momentFrom = (random: Random) => ({
  afterRestarts: random.between(1, 2),
  thenMs: random.between(0, 90_000),
});

async function reach(cluster: Rke2Cluster, { afterRestarts, thenMs }): Promise<void> {
  // An earlier fault may have stopped the rollout short of this moment.
  await cluster
    .until('the moment', () => cluster.observer.restarted.length >= afterRestarts, 6 * MINUTES)
    .catch(() => undefined);
  await sleep(thenMs);
}

async function leftBehind(cluster: Rke2Cluster): Promise<string[]> {
  const marks = (await cluster.get('nodes'))
    .flatMap(({ metadata }) => Object.keys({ ...metadata.labels, ...metadata.annotations }))
    .filter((key) => /^rke2-upgrade\/(?!checked|findings)/.test(key));
  const objects = (await cluster.get('jobs,pods -n system-upgrade')).filter(
    ({ metadata }) => metadata.ownerReferences?.[0].kind !== 'ReplicaSet',
  );
  return [...marks, ...objects.map(({ metadata }) => metadata.name)];
}

/** With a host lost for good it has to halt and name that host. Otherwise it has to finish. */
async function expectOutcome({ cluster, lost, props, webhook }: Trial): Promise<string> {
  const [dead] = lost;
  if (dead) {
    const namesIt = ({ event, text }) => event === 'halted' && text.includes(dead.name);
    await cluster.until('the halt to be posted', () => webhook.messages.some(namesIt));
    expect(JSON.parse((await cluster.cli('status -o json')).stdout).state).toBe('halted');
    return 'halted';
  }
  await expectFinished(cluster, props.version);
  await cluster.until('the clean-up', async () => (await leftBehind(cluster)).length === 0);
  await cluster.until('the end to be posted', () => webhook.events.at(-1) === 'finished');
  return 'finished';
}

test.concurrent.each(faultSeeds(10))('seed %i', (seed) =>
  withRke2({ nodes: NODES, release: first }, async (cluster) => {
    const random = seeded(seed);
    const kinds = [inTurn(LOSSES, seed), inTurn(MISHAPS, seed)];
    const moments = kinds.map(() => momentFrom(random));
    await addDatabase(cluster);
    const trial = new Trial(cluster, random);
    const began = Date.now();
    await trial.begin({ version: patch, gate: { timeout: '4m' } });
    await Promise.all(
      kinds.map((kind, index) =>
        reach(cluster, moments[index]).then(() => ALL_FAULTS[kind](trial)),
      ),
    );

    const outcome = await expectOutcome(trial).catch((error) => error);
    const breaches = await trial.breaches();
    if (process.env.FAULT_LOG) {
      const halts = trial.webhook.messages.filter(({ event }) => event === 'halted');
      const entry = {
        ...{ seed, faults: kinds, outcome: String(outcome), breaches, ms: Date.now() - began },
        ...{ posted: halts.map(({ text }) => text), seen: cluster.observer.breaches },
        logs: cluster.folder,
      };
      appendFileSync(process.env.FAULT_LOG, `${JSON.stringify(entry)}\n`);
    }
    expect(breaches).toEqual([]);
    if (typeof outcome !== 'string') throw outcome;
  }),
);

/** A patch on real RKE2 with defaults, beside the sum of its restarts and `settle`, and beside stock Plans. */
import { agents, servers } from '../cluster/harness/nodes';
import { sleep } from '../cluster/harness/processes';
import { releases, tagOf } from '../rke2/harness/artifacts';
import { isReady, MINUTES, withRke2, type Rke2Cluster } from '../rke2/harness/cluster';
import { isCompleteAt } from '../rke2/harness/expectations';
import type { Host } from '../rke2/harness/host';
import { find, synth } from '../support/synth';
import { seconds, times } from './report';

const { first, patch } = releases();
const NODES = [...servers(3), ...agents(2)];
const { settleMs } = JSON.parse(
  find(synth({ version: patch }), 'ConfigMap', 'rke2-upgrade-settings').data['settings.json'],
);

/** From the swap of its binary until each of its static pods is Ready, and of the new release. */
async function restartMs(cluster: Rke2Cluster, { name, spec }: Host): Promise<number> {
  const began = Date.now();
  const isNew = ({ metadata, spec: { containers } }) =>
    metadata.name.startsWith('etcd-') || containers[0].image.includes(tagOf(patch));
  const onHost = `pods -n kube-system --field-selector spec.nodeName=${name}`;
  for (;;) {
    const pods = await cluster.get(onHost).catch(() => []);
    const back = pods.filter((pod) => isReady(pod) && isNew(pod));
    if (back.length === (spec.role === 'agent' ? 1 : 5)) return Date.now() - began;
    await sleep(1000);
  }
}

/** From the commit until every Plan is Complete and every static pod is back. */
async function roll(cluster: Rke2Cluster, props: object, whileInstalling = {}) {
  await cluster.commit({ version: first, ...props, ...whileInstalling });
  await cluster.run(
    'kubectl -n system-upgrade wait deployment --all --for condition=Available --timeout 5m',
  );
  // Stock Plans run a Job even on a node that has their version.
  await cluster.run(
    'kubectl -n system-upgrade wait plans --all --for condition=Complete --timeout 10m',
  );

  const restarts: Promise<number>[] = [];
  cluster.observer.onRestart = (host) => restarts.push(restartMs(cluster, host));
  const began = Date.now();
  await cluster.commit({ version: patch, ...props });
  await cluster.until('the restarts', () => restarts.length === NODES.length, 30 * MINUTES);
  const restartsMs = await Promise.all(restarts);
  await cluster.until('the Plans', async () =>
    (await cluster.get('plans -A')).every(isCompleteAt(patch)),
  );
  return { ms: Date.now() - began, restartsMs, breaches: cluster.observer.breaches };
}

async function main(): Promise<void> {
  await withRke2({ nodes: NODES, release: first }, async (cluster) => {
    const { ms, restartsMs, breaches } = await roll(cluster, {});
    const floorMs = restartsMs.reduce((total, one) => total + one + settleMs, 0);
    console.log(`The gate: ${seconds(ms)}, with ${breaches.length} breaches`, ...breaches);
    console.log(`  restarts of ${restartsMs.map(seconds).join(', ')}`);
    console.log(`  those and settle: ${seconds(floorMs)}, ${times(ms / floorMs)}`);
    console.log(await cluster.run('rke2-rollout history'));
  });
  await withRke2({ nodes: NODES, release: first }, async (cluster) => {
    const { ms, breaches } = await roll(cluster, { gate: false }, { delay: '0s' });
    console.log(`Stock Plans: ${seconds(ms)}, with ${breaches.length} breaches`, ...breaches);
  });
}

void main();

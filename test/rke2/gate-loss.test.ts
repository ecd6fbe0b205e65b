import { sleep } from '../cluster/harness/processes';
import { agents, servers } from '../cluster/harness/nodes';
import { releases } from './harness/artifacts';
import { isReady, withRke2, type Rke2Cluster } from './harness/cluster';
import { addDatabase } from './harness/database';
import { expectCleanFinish } from './harness/expectations';

const { first, patch } = releases();
const GATES = 'pods -n system-upgrade -l app.kubernetes.io/name=rke2-upgrade-gate';

const liveGates = async (cluster: Rke2Cluster) =>
  (await cluster.get(GATES)).filter((pod) => isReady(pod) && !pod.metadata.deletionTimestamp);
const scaleGates = (cluster: Rke2Cluster, replicas: number) =>
  cluster.until(`${replicas} gates`, async () => {
    await cluster.run(
      `kubectl -n system-upgrade scale deployment rke2-upgrade-gate --replicas ${replicas}`,
    );
    return (await liveGates(cluster)).length === replicas;
  });

/** Kills every gate whenever a claim is seen at a new step. Returns the steps at which it did. */
async function killAtEachStep(cluster: Rke2Cluster, isOver: () => Promise<unknown>) {
  const seen = new Set<string>();
  while (!(await isOver().catch(() => false))) {
    for (const { node, step } of await cluster.claims().catch(() => [])) {
      if (seen.has(`${node} ${step}`)) continue;
      seen.add(`${node} ${step}`);
      await cluster.shell(`kubectl delete ${GATES} --wait=false`);
    }
    await sleep(1500);
  }
  return new Set([...seen].map((entry) => entry.split(' ')[1]));
}

async function moveGateTo(cluster: Rke2Cluster, node: string): Promise<void> {
  const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }];
  const preferred = [{ weight: 100, preference: { matchExpressions } }];
  const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: preferred };
  const patch = JSON.stringify({
    spec: { replicas: 1, template: { spec: { affinity: { nodeAffinity } } } },
  });
  await cluster.run(`kubectl -n system-upgrade patch deployment rke2-upgrade-gate -p '${patch}'`);
  await cluster.until(`the gate to be on ${node}`, async () => {
    const [gate, another] = await cluster.get(GATES);
    if (another || !isReady(gate)) return false;
    if (gate.spec.nodeName === node) return true;
    await cluster.run(`kubectl delete ${GATES}`);
  });
}

test('two gates that are killed at each step, and then one whose server dies, roll the cluster safely', () =>
  withRke2({ nodes: [...servers(3), ...agents(2)], release: first }, async (cluster) => {
    await addDatabase(cluster);
    const drained = { servers: { drain: true }, agents: { concurrency: 2 } };
    await cluster.commit({ version: first, ...drained });
    await scaleGates(cluster, 2);
    await cluster.commit({ version: patch, ...drained });
    const steps = await killAtEachStep(cluster, async () =>
      (await cluster.claims()).some(({ node }) => node.startsWith('agent')),
    );
    expect([...steps]).toEqual(expect.arrayContaining(['drain', 'upgrade', 'settle']));

    // The first server is the one that kubectl talks to, and the last has a member of the database.
    const doomed = cluster.host('server-2');
    await moveGateTo(cluster, doomed.name);
    cluster.observer.excused.add(doomed);
    await doomed.run('rke2-killall.sh');

    await cluster.until('a gate on another server', async () =>
      (await liveGates(cluster)).some(({ spec }) => spec.nodeName !== doomed.name),
    );
    await doomed.run('systemctl start --no-block rke2-server');
    await cluster.untilHealthy();
    await expectCleanFinish(cluster, patch);
    expect(cluster.observer.restarted).toHaveLength(5);
  }));

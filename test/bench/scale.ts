/** The gate, and the commands, at 100 nodes and at 1,000. */
import { withCluster, type Cluster } from '../cluster/harness/cluster';
import { agents, servers } from '../cluster/harness/nodes';
import { kubeProgram, sleep } from '../cluster/harness/processes';
import { CLI, find, NEW, synth } from '../support/synth';
import { addLeases, fillCluster } from './large-cluster';
import { compare, cpuMs, peakMegabytes } from './measure';
import { seconds } from './report';

/** For so long after its last write, the gate looks at every change at once. */
const BUSY_MS = 15_000;
const WAIT_MS = 30_000;
/** A kubelet reports an unchanged status every five minutes. */
const REPORT_MS = 300_000;

const POD_CHANGES_A_SECOND = 2;

/** What the gate costs while nodes report and pods change, as they do in any cluster. */
async function whileItWaits(cluster: Cluster, size: number, doing: string): Promise<void> {
  const { pid } = cluster.kubelets.running('gate')[0].child;
  const pods = [...cluster.kubelets.pods.values()].filter(({ metadata }) =>
    metadata.namespace.startsWith('team'),
  );
  const touch = async (paths: string[], forMs = WAIT_MS) => {
    for (const path of paths) {
      const annotations = { touched: String(Date.now()) };
      await Promise.all([
        cluster.client.patch(path, { metadata: { annotations } }),
        sleep(forMs / paths.length),
      ]);
    }
  };
  const pathOf = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
  const changePods = (forMs: number) =>
    touch(pods.slice(0, (forMs / 1000) * POD_CHANGES_A_SECOND).map(pathOf), forMs);
  await changePods(BUSY_MS);

  const [began, cpuBefore] = [Date.now(), cpuMs(pid)];
  await Promise.all([
    touch(agents((WAIT_MS * size) / REPORT_MS).map(({ name }) => `/api/v1/nodes/${name}`)),
    changePods(WAIT_MS),
  ]);
  const cpu = ((cpuMs(pid) - cpuBefore) / (Date.now() - began)) * 100;
  console.log(
    `  gate, ${doing}: ${peakMegabytes(pid)} MB at the most so far, ${cpu.toFixed(1)}% of a core`,
  );
}

/** Without a scheduler, the gate's pod has to be made by hand. */
async function startGate(cluster: Cluster): Promise<void> {
  const { template } = find(synth({ version: NEW }), 'Deployment', 'rke2-upgrade-gate').spec;
  await cluster.client.post('/api/v1/namespaces/system-upgrade/pods', {
    metadata: { ...template.metadata, name: 'gate' },
    spec: { ...template.spec, nodeName: 'server-1' },
  });
}

async function measureGate(cluster: Cluster, size: number): Promise<void> {
  await cluster.install({ version: NEW, paused: true });
  await startGate(cluster);
  await cluster.gateSays(/the rollout is paused/);
  await whileItWaits(cluster, size, 'paused');
  // No kubelet renews these nodes' Leases, and that is the last thing to be checked.
  await cluster.run('kubectl label node agent-1 rke2-upgrade=disabled');
  await cluster.install({ version: NEW });
  await cluster.gateSays(/has stopped renewing its Lease/);
  await whileItWaits(cluster, size, "judging every node's budgets");

  // A gate that has just started looks at every change at once, as it does in a rollout.
  const [{ child }] = cluster.kubelets.running('gate');
  child.kill('SIGKILL');
  await cluster.until('a new gate', () =>
    cluster.kubelets.running('gate').some((run) => run.child.pid !== child.pid),
  );
  await whileItWaits(cluster, size, 'judging, after a restart');
}

async function measureCommands(cluster: Cluster, size: number): Promise<void> {
  await cluster.install({ version: NEW, paused: true });
  await addLeases(cluster.etcd, size);
  const { restarts } = JSON.parse((await cluster.cli('plan -o json')).stdout);
  console.log(`  plan forecasts ${restarts.length} restarts`);
  const results = await compare(
    {
      kubectl: [kubeProgram('kubectl'), 'get', 'pods', '-A', '-o', 'json'],
      check: [process.execPath, CLI, 'check'],
      status: [process.execPath, CLI, 'status', '-n', 'system-upgrade'],
      plan: [process.execPath, CLI, 'plan'],
      history: [process.execPath, CLI, 'history'],
    },
    3,
    { KUBECONFIG: cluster.kubeconfig, HOME: cluster.folder },
  );
  for (const [name, { ms, megabytes }] of Object.entries(results))
    console.log(`  ${name}: ${seconds(ms)}, ${megabytes} MB`);
}

async function main(): Promise<void> {
  for (const size of [100, 1000]) {
    await withCluster(
      { controllers: false, standIn: true, nodes: [...servers(3, { version: NEW }), ...agents(1)] },
      async (cluster) => {
        await cluster.install({ version: NEW });
        await fillCluster(cluster.etcd, size);
        await cluster.until('the pods to show', () => cluster.kubelets.pods.size >= size * 30);
        console.log(`${size} nodes, ${cluster.kubelets.pods.size} pods`);
        await measureGate(cluster, size);
        await measureCommands(cluster, size);
      },
    );
  }
}

void main();

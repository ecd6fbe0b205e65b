/** One waiting gate, `check` and `status`, at 100 nodes and at 1,000. */
import { ApiProxy } from '../cluster/harness/api-proxy';
import { withCluster, type Cluster } from '../cluster/harness/cluster';
import { resolvePlans } from '../cluster/harness/drivers';
import { agents, servers } from '../cluster/harness/nodes';
import { kubeProgram, sleep } from '../cluster/harness/processes';
import { CLI, NEW } from '../support/synth';
import { fillCluster } from './large-cluster';
import { compare, cpuMs, peakMegabytes } from './measure';
import { seconds } from './report';

const WAIT_MS = 30_000;
/** A kubelet reports an unchanged status every five minutes. */
const REPORT_MS = 300_000;

async function measureGate(cluster: Cluster, size: number): Promise<void> {
  const proxy = await new ApiProxy(cluster).start();
  await (
    await resolvePlans(cluster, NEW)
  )('agent-plan', 'agent-1');
  await cluster.gateSays(/Holding agent-1: StatefulSet team-0\/app-0/);
  const { pid } = cluster.kubelets.running('prepare')[0].child;
  await sleep(2000);
  const [cpuBefore, requestsBefore] = [cpuMs(pid), proxy.requests.length];
  for (let index = 0; index < (WAIT_MS * size) / REPORT_MS; index++) {
    await Promise.all([
      cluster.client.patch(`/api/v1/nodes/agent-${index + 2}`, {
        metadata: { annotations: { reported: 'now' } },
      }),
      sleep(REPORT_MS / size),
    ]);
  }
  const wide = proxy.requests.filter(
    (request) => /^GET \S*\/pods\?/.test(request) && !request.includes('Selector='),
  );
  const cpu = ((cpuMs(pid) - cpuBefore) / WAIT_MS) * 100;
  console.log(
    `  gate: ${peakMegabytes(pid)} MB; ${wide.length} pod requests with no selector; while it waits, ${cpu.toFixed(1)}% of a core and ${proxy.requests.length - requestsBefore} requests`,
  );
}

async function measureCommands(cluster: Cluster): Promise<void> {
  const results = await compare(
    {
      kubectl: [kubeProgram('kubectl'), 'get', 'pods', '-A', '-o', 'json'],
      check: [process.execPath, CLI, 'check'],
      status: [process.execPath, CLI, 'status', '-n', 'system-upgrade'],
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
      { controllers: false, nodes: [...servers(3, { version: NEW }), ...agents(1)] },
      async (cluster) => {
        await cluster.install({ version: NEW });
        await fillCluster(cluster.etcd, size);
        await cluster.until('the pods to show', () => cluster.kubelets.pods.size >= size * 30);
        console.log(`${size} nodes, ${cluster.kubelets.pods.size} pods`);
        await measureCommands(cluster);
        await measureGate(cluster, size);
      },
    );
  }
}

void main();

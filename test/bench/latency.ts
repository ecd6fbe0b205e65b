/** From the last blocker clearing to the next admission: a StatefulSet on every agent makes each wait for the one before. */
import { withCluster } from '../cluster/harness/cluster';
import { finish } from '../cluster/harness/drivers';
import { agents, names, servers } from '../cluster/harness/nodes';
import { NEW } from '../support/synth';
import { SETTLE_MS } from './placement';
import { median } from './report';

const COUNT = 21;

void withCluster(
  {
    suc: true,
    nodes: [...servers(3, { version: NEW }), ...agents(COUNT)],
    workloads: [{ name: 'db', on: names(agents(COUNT)), warmUpMs: 3000 }],
  },
  async (cluster) => {
    await cluster.install({
      version: NEW,
      agents: { concurrency: '100%' },
      gate: { settle: `${SETTLE_MS}ms` },
    });
    await finish(cluster, 600_000);
    const { restarted, servingSince } = cluster.observer;
    const admittedAt = (node: string) =>
      cluster.kubelets.logs.find(({ line }) => line.includes(`Admitting ${node} `)).at;
    const beyond = restarted
      .slice(1)
      .map((node, index) => admittedAt(node) - servingSince[`db@${restarted[index]}`] - SETTLE_MS);
    console.log(
      `${beyond.length} admissions: median ${median(beyond)} ms beyond settle, longest ${Math.max(...beyond)} ms`,
    );
  },
);

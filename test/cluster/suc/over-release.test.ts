/** Today's manifests, applied over the last release's in mid-rollout. */
import { synthReleased } from '../../support/released';
import { NEW, synth } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { finish, QUICK_GATE } from '../harness/drivers';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';

const NODES = [...servers(2), ...agents(4)];
const PROPS = {
  version: NEW,
  gate: QUICK_GATE,
  etcdSnapshot: true,
  agents: { concurrency: 3, drain: true },
};

const logged = (pattern: RegExp) => (cluster: Cluster) =>
  cluster.kubelets.logs.some(({ line }) => pattern.test(line));
const restarts = (count: number) => (cluster: Cluster) => cluster.observer.restarts.length >= count;

test.each<[string, (cluster: Cluster) => unknown, number]>([
  ['a server has just been admitted', logged(/Admitting server/), 0],
  ['a server is restarting', restarts(1), 0],
  ['a server is settling', ({ observer }) => observer.restarts[1]?.backAt, 0],
  ['an agent is being drained', logged(/evicting pod/), 0],
  ['several agents are restarting', restarts(5), 0],
  ['an agent has just been admitted, and the Plans come late', logged(/Admitting agent/), 8000],
])(
  'when %s, it finishes with no breach, second restart or cordon',
  (_, isTheMoment, plansAfterMs) =>
    withCluster(
      {
        suc: true,
        restartMs: 2000,
        nodes: NODES,
        workloads: [
          { name: 'db', on: ['server-2', 'agent-1', 'agent-2'], warmUpMs: 2000, mayLose: 1 },
          { name: 'queue', on: ['server-1', 'agent-3', 'agent-4'], warmUpMs: 2000, mayLose: 1 },
        ],
      },
      async (cluster) => {
        const today = synth(PROPS).slice(1);
        await cluster.installObjects(synthReleased(PROPS));
        await cluster.until('the moment', () => isTheMoment(cluster), 200_000);
        await cluster.apply(today.filter(({ kind }) => kind !== 'Plan' || plansAfterMs === 0));
        await sleep(plansAfterMs);
        await cluster.apply(today);

        await cluster.gateSays(/Every node has settled/);
        await finish(cluster);
        expect(cluster.observer.breaches).toEqual([]);
        expect(cluster.observer.restarted.toSorted()).toEqual(names(NODES).sort());
        expect(cluster.cordonedNow()).toEqual([]);
        expect(
          names(servers(2)).flatMap((name) => cluster.kubelets.rke2On(name).snapshots),
        ).toHaveLength(1);
        await cluster.until('no Job to be left', async () => (await cluster.jobs()).length === 0);
      },
    ),
);

import { NEW } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { begin } from '../harness/drivers';
import { expectCleanFinish } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';

const FULL = agents(3, { podLimit: 2 });
const clock = (inMs: number) => new Date(Date.now() + inMs).toISOString().slice(11, 19);

const membersOf = (cluster: Cluster) =>
  [...cluster.kubelets.pods.values()]
    .filter(({ metadata }) => metadata.labels?.app === 'db' && !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.uid)
    .sort();

test.each([
  ['paused', { paused: true }],
  ['outside the window', { window: { start: clock(3_600_000), end: clock(7_200_000) } }],
])(
  '%s, it has at most four pods and preempts nothing, and then only on an admitted node',
  (_, props) =>
    withCluster(
      {
        suc: true,
        nodes: [...servers(3), ...FULL, ...agents(12).slice(3)],
        workloads: [{ name: 'db', on: names(FULL), mayLose: 1 }],
      },
      async (cluster) => {
        const members = membersOf(cluster);
        let mostPods = 0;
        const ours = await cluster.client.follow('/api/v1/namespaces/system-upgrade/pods');
        await begin(cluster, { version: NEW, ...props });
        await cluster.until('the image to be tried on every node', () => {
          mostPods = Math.max(mostPods, ours.size);
          return cluster
            .nodes()
            .every(({ metadata }) => metadata.annotations?.['rke2-upgrade/checked']);
        });
        await sleep(2000);
        expect([mostPods, ours.size]).toEqual([4, 3]);
        expect([...ours.values()].map(({ status }) => status.phase)).toEqual(
          Array(3).fill('Running'),
        );
        expect(membersOf(cluster)).toEqual(members);
        expect(cluster.plan('agent-plan').status.conditions).toContainEqual(
          expect.objectContaining({ type: 'Settled', status: 'False', reason: 'Holding' }),
        );

        // The observer lets only one member be down, and each is preempted by its own node's Job.
        await begin(cluster, { version: NEW, agents: { concurrency: '100%' } });
        await expectCleanFinish(cluster);
        expect(membersOf(cluster).filter((uid) => members.includes(uid))).toEqual([]);
      },
    ),
);

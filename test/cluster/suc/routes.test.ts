import { LONG_ROUTE, routeOf, START } from '../../support/routes';
import { withCluster } from '../harness/cluster';
import { begin, finish, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';

const LONG_MS = 600_000;
const db = { name: 'db', on: names(agents(3)), warmUpMs: 500, mayLose: 1 };
const from = (nodes, workloads = [db]) => ({ suc: true, version: START, nodes, workloads });

test(
  'three servers and 24 agents go up three minors with 9 and 24 restarts',
  () =>
    withCluster(from([...servers(3), ...agents(24)]), async (cluster) => {
      await begin(cluster, { ...routeOf(3), agents: { concurrency: '25%' } });
      await cluster.until(
        'the second step',
        async () => (await cluster.cli('status')).stdout.includes('Step 2 of 3'),
        LONG_MS,
      );
      expect(
        cluster
          .plan('verify-plan')
          .status.conditions.map(({ message }) => message)
          .join(),
      ).toMatch(/Step [123] of 3/);
      await finish(cluster, LONG_MS);
      await expectCleanFinish(cluster, routeOf(3));
      expect(names(servers(3)).map(cluster.minorsOf)).toEqual(Array(3).fill([29, 30, 31]));
      expect(names(agents(24)).map(cluster.minorsOf)).toEqual(Array(24).fill([31]));
      expect(
        names(servers(3)).flatMap((name) => cluster.kubelets.rke2On(name).snapshots),
      ).toHaveLength(3);
    }),
  LONG_MS,
);

test(
  'seven minors, through an etcd stop, survive a pause, a killed gate and a node that joins',
  () =>
    withCluster(from([...servers(3), ...agents(3)]), async (cluster) => {
      const reaches = (minor: number) =>
        cluster.until(`v1.${minor}`, () => cluster.minorsOf('server-1').includes(minor), LONG_MS);
      await begin(cluster, routeOf(7));

      await reaches(30);
      await cluster.run('kubectl -n system-upgrade create configmap rke2-upgrade-pause');
      await cluster.gateSays(/\[paused\]/);
      await expectNothingMoves(cluster);
      await cluster.run('kubectl -n system-upgrade delete configmap rke2-upgrade-pause');

      for (const minor of [31, 32, 33]) {
        await reaches(minor);
        cluster.kubelets.running('gate').forEach(({ child }) => child.kill('SIGKILL'));
      }
      await cluster.join({ name: 'joiner', role: 'agent', version: LONG_ROUTE[3] });

      await finish(cluster, LONG_MS);
      await expectCleanFinish(cluster, routeOf(7));
      expect(['server-3', 'agent-1', 'joiner'].map(cluster.minorsOf)).toEqual([
        [29, 30, 31, 32, 33, 34, 35],
        [31, 34, 35],
        [35],
      ]);
    }),
  LONG_MS,
);

test(
  'a broken release halts at each step, and a corrected step goes on',
  () =>
    withCluster(from([...servers(3), ...agents(1)], []), async (cluster) => {
      const good = LONG_ROUTE.slice(0, 3);
      const route = good.map((step) => step.replace(/\.\d+\+/, '.1+'));
      const commit = () =>
        begin(cluster, {
          via: route.slice(0, -1),
          version: route.at(-1),
          gate: { ...QUICK_GATE, timeout: '20s' },
        });
      await cluster.kubelets.breakPods(
        ({ spec }) =>
          /^kube-proxy/.test(spec.containers[0].name) &&
          /:v1\.\d+\.1-/.test(spec.containers[0].image),
      );

      for (const [index, step] of good.entries()) {
        const since = Date.now();
        await commit();
        await cluster.gateSays(/\[halted\].*has no Ready kube-proxy pod/, since + 15_000);
        expect((await cluster.cli('status')).stdout).toMatch(
          new RegExp(`Halted: .* Step ${index + 1} of 3`),
        );
        expect(
          cluster.observer.restarts.filter(({ target }) => target === route[index]),
        ).toHaveLength(1);
        route[index] = step;
      }
      await commit();
      await expectCleanFinish(cluster, routeOf(3));
      expect([cluster.observer.restarts.length, cluster.minorsOf('agent-1')]).toEqual([13, [31]]);
    }),
  LONG_MS,
);

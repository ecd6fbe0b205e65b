import { NEW } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { begin } from '../harness/drivers';
import { expectCleanFinish } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { ApiProxy } from '../harness/api-proxy';

const NODES = [...servers(2), ...agents(3)];
const SPEC = {
  suc: true,
  nodes: NODES,
  workloads: [{ name: 'db', on: ['server-2', 'agent-1', 'agent-2'], warmUpMs: 1000, mayLose: 1 }],
};
const PROPS = { version: NEW, agents: { concurrency: 3, drain: true } };

const gatesOf = (cluster: Cluster) => cluster.kubelets.running('gate');

test(
  'a gate that is killed as each of its writes is made goes on safely',
  () =>
    withCluster(SPEC, async (cluster) => {
      const proxy = await new ApiProxy(cluster).start();
      let kills = 0;
      proxy.onWritten = ({ url }) => {
        if (!url.includes('fieldManager=rke2-upgrade-gate') || /events|plans/.test(url)) return;
        for (const { child } of gatesOf(cluster)) kills += Number(child.kill('SIGKILL'));
      };
      await begin(cluster, PROPS);
      await cluster.until(
        'every node',
        () => cluster.observer.restarted.length === NODES.length,
        400_000,
      );
      await expectCleanFinish(cluster);
      expect(cluster.observer.restarted.toSorted()).toEqual(names(NODES).sort());
      expect(kills).toBeGreaterThan(NODES.length * 6);
    }),
  600_000,
);

test("when the gate's server dies, a gate on another finishes the agents", () =>
  withCluster(
    {
      ...SPEC,
      restartMs: 2000,
      nodes: [...servers(2, { version: NEW }), ...agents(3)],
      workloads: [{ name: 'db', on: names(agents(3)), mayLose: 1 }],
    },
    async (cluster) => {
      await begin(cluster, PROPS);
      await cluster.until('a restart', () => cluster.observer.restarted[0]);
      const [{ machine, pod }] = gatesOf(cluster);
      const onIt = ({ machine: own }) => own === machine;
      const doomed = [
        ...gatesOf(cluster),
        ...cluster.kubelets.running('system-upgrade-controller'),
      ].filter(onIt);
      await Promise.all([machine.goSilent(), ...doomed.map((run) => run.stop())]);
      // What Kubernetes does once their tolerations have run out. The pods stay Terminating there.
      for (const { path } of doomed) await cluster.client.delete(path);

      await cluster.until(
        'the agents',
        () => cluster.observer.restarted.length === 3 && cluster.cordonedNow().length === 0,
      );
      expect(gatesOf(cluster).map((run) => run.pod.spec.nodeName)).not.toContain(pod.spec.nodeName);
      expect(cluster.isComplete('verify-plan')).toBe(false);
      await machine.boot();
      await expectCleanFinish(cluster);
    },
  ));

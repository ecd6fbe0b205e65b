import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';
import { longJob, workloadManifests } from '../harness/workloads';

const LOCK = 'weave.works/kured-node-lock';
const DAEMON_SETS = '/apis/apps/v1/namespaces/default/daemonsets';

test("servers wait for kured's lock, a cordon, another Plan's Job and an etcd vote, and kured is kept off meanwhile", () =>
  withCluster(
    { suc: true, nodes: servers(3), workloads: [{ name: 'kured', kind: 'DaemonSet' }] },
    async (cluster) => {
      const setLock = (value: string | null) =>
        cluster.client.patch(`${DAEMON_SETS}/kured`, {
          metadata: { annotations: { [LOCK]: value } },
        });
      const setVote = (status: string) =>
        cluster.run(
          `kubectl patch node server-3 --subresource status -p '{"status":{"conditions":[{"type":"EtcdIsVoter","status":"${status}"}]}}'`,
        );
      const patching = longJob('os-patch', ['server-3']);
      Object.assign(patching.metadata, {
        labels: { 'upgrade.cattle.io/plan': 'os', 'upgrade.cattle.io/node': 'server-3' },
      });

      await setLock(JSON.stringify({ nodeID: 'server-3', created: new Date(), TTL: 0 }));
      await begin(cluster, { version: NEW });
      await cluster.untilHeld('server-1', /server-3 holds kured's lock/);
      expect((await cluster.cli('check')).stdout).toContain('node-holds');

      await cluster.run('kubectl cordon server-3');
      await setLock(null);
      await cluster.untilHeld('server-1', /server-3 has been cordoned by someone else/);

      await setVote('False');
      await cluster.run(
        'kubectl uncordon server-3 && kubectl label node server-3 rke2-upgrade=disabled',
      );
      await cluster.untilHeld('server-1', /server-3 does not vote in etcd/);

      await cluster.apply([patching]);
      await cluster.until('the other Job', () => cluster.observer.servingCount('os-patch'));
      await setVote('True');
      await cluster.untilHeld('server-1', /server-3 has a Job of the Plan default.os/);
      await expectNothingMoves(cluster);
      expect(cluster.observer.restarted).toEqual([]);

      const daemonSets = await cluster.client.follow(DAEMON_SETS);
      const holder = () =>
        JSON.parse([...daemonSets.values()][0].metadata.annotations[LOCK] ?? '{}').nodeID;
      const holdersAtCordon = new Set();
      await cluster.client.follow(
        '/api/v1/nodes',
        ({ spec }) => spec.unschedulable && holdersAtCordon.add(holder()),
      );
      await cluster.kubelets.podsOf('os-patch')[0].finish();
      await expectCleanFinish(cluster, { except: ['server-3'] });
      expect([...holdersAtCordon]).toEqual(['rke2-upgrade/gate']);
      await cluster.until('the lock to be released', () => holder() === undefined);
    },
  ));

test("a release that breaks the CNI's pods on other nodes holds the agents, and no Plan says that it is over", () =>
  withCluster({ suc: true, nodes: [...servers(1), ...agents(2)] }, async (cluster) => {
    const [canal] = workloadManifests({
      name: 'rke2-canal',
      kind: 'DaemonSet',
      on: ['agent-1', 'agent-2'],
    });
    await cluster.apply([{ ...canal, metadata: { name: 'rke2-canal', namespace: 'kube-system' } }]);
    await cluster.run(
      'kubectl -n kube-system wait daemonset rke2-canal --for jsonpath={.status.numberReady}=2',
    );
    await begin(cluster, { version: NEW, gate: { ...QUICK_GATE, timeout: '15s' } });
    await cluster.until('the server', () => cluster.observer.restarted.length > 0);
    await cluster.kubelets.breakPods(({ metadata }) => metadata.labels.app === 'rke2-canal');

    await cluster.until('a halt', async () =>
      (await cluster.cli('status')).stdout.includes('Halted'),
    );
    await cluster.untilHeld('agent-1', /DaemonSet kube-system.rke2-canal has 0 of 2 pods Ready/);
    expect([cluster.observer.restarted, cluster.isComplete('verify-plan')]).toEqual([
      ['server-1'],
      false,
    ]);
    await cluster.kubelets.breakPods(() => false);
    await expectCleanFinish(cluster);
  }));

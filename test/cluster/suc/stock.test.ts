import { NEW, synth } from '../../support/synth';
import { CHANNEL_HOST, selfSigned, serveChannelBehindProxy } from '../harness/channel';
import { withCluster, type Cluster } from '../harness/cluster';
import { finish } from '../harness/drivers';
import { expectCleanFinish } from '../harness/expectations';
import { agents, controlPlaneOnly, etcdOnly, names, servers, windows } from '../harness/nodes';

const STOCK = { version: NEW, gate: false, delay: '1s' };
const order = (cluster: Cluster) => cluster.observer.restarted.map((name) => name.split('-')[0]);

test('one node rolls, though the controller has to start on it cordoned', () =>
  withCluster({ suc: true, nodes: servers(1) }, async (cluster) => {
    await cluster.run(
      'kubectl cordon server-1 && kubectl taint node server-1 node.kubernetes.io/unschedulable:NoSchedule',
    );
    await cluster.install(STOCK);
    await expectCleanFinish(cluster);
  }));

test('three tainted servers go before the agents, and Windows is left alone', () =>
  withCluster(
    {
      suc: true,
      nodes: [
        ...servers(3, {
          taints: [
            { key: 'CriticalAddonsOnly', value: 'true', effect: 'NoExecute' },
            { key: 'ours', effect: 'NoSchedule' },
          ],
        }),
        ...agents(2),
        ...windows(1),
      ],
    },
    async (cluster) => {
      await cluster.install(STOCK);
      await expectCleanFinish(cluster);
      expect(order(cluster)).toEqual(['server', 'server', 'server', 'agent', 'agent']);
      expect(cluster.observer.cordoned).not.toContain('windows-1');
    },
  ));

test('split roles roll one server at a time, before the agents', () =>
  withCluster(
    { suc: true, nodes: [...etcdOnly(3), ...controlPlaneOnly(2), ...agents(2)] },
    async (cluster) => {
      await cluster.install({ ...STOCK, agents: { concurrency: 2 } });
      await expectCleanFinish(cluster);
      expect(order(cluster)).toEqual([
        'control',
        'control',
        'etcd',
        'etcd',
        'etcd',
        'agent',
        'agent',
      ]);
    },
  ));

test.each([[{}], [{ disableEviction: true }]])('a drain with %j moves the pods', (options) =>
  withCluster(
    {
      suc: true,
      nodes: [...servers(1), ...agents(2)],
      workloads: [
        { name: 'web', kind: 'Deployment', on: ['agent-1', 'agent-2'], movable: true },
        { name: 'cni', kind: 'DaemonSet' },
      ],
    },
    async (cluster) => {
      const webPods = () =>
        cluster.kubelets
          .workloads()
          .filter(({ pod }) => pod.metadata.labels.app === 'web')
          .map(({ pod }) => pod.metadata.name);
      const before = webPods();
      await cluster.install({
        ...STOCK,
        agents: {
          drain: {
            timeout: '1m',
            gracePeriod: '5s',
            force: true,
            skipWaitForDeleteTimeout: '30s',
            ...options,
          },
        },
      });
      await expectCleanFinish(cluster);
      expect(webPods().filter((name) => before.includes(name))).toEqual([]);
    },
  ),
);

test('a channel is read through a proxy with a login, trusting a private CA at the end of 300 KB', () =>
  withCluster({ suc: true, nodes: [...servers(1), ...agents(1)] }, async (cluster) => {
    const { ca, proxyPort, tunnels } = await serveChannelBehindProxy(NEW, 'me:p@ss$$');
    const caBundle = `${(await selfSigned('other.test')).cert}\n`.repeat(600) + ca;
    expect(caBundle.length).toBeGreaterThan(300_000);
    const props = {
      ...STOCK,
      version: undefined,
      channel: `https://${CHANNEL_HOST}/channels/stable`,
      caBundle,
      proxy: { httpsProxy: { secretName: 'proxy', key: 'url' } },
    };
    await cluster.apply(synth(props).filter(({ kind }) => kind === 'Namespace'));
    await cluster.run(
      `kubectl -n system-upgrade create secret generic proxy --from-literal 'url=http://me:p%40ss$$@127.0.0.1:${proxyPort}'`,
    );
    await cluster.install(props);
    await expectCleanFinish(cluster);
    expect(new Set(tunnels)).toEqual(new Set([`${CHANNEL_HOST}:443`]));
  }));

test('a change of settings restarts the controller', () =>
  withCluster({ suc: true, nodes: servers(1, { version: NEW }) }, async (cluster) => {
    const controller = () =>
      cluster.kubelets.running('system-upgrade-controller')[0]?.pod.metadata.uid;
    await cluster.install(STOCK);
    const first = await cluster.until('the controller', controller);
    await cluster.install({ ...STOCK, controller: { debug: true } });
    await cluster.until('debug output', () =>
      cluster.kubelets.logs.some(({ line }) => line.includes('level=debug')),
    );
    expect(controller()).not.toBe(first);
  }));

test('three MongoDB members on three servers have the outage that the gate prevents', () =>
  withCluster(
    {
      suc: true,
      nodes: servers(3),
      workloads: [{ name: 'mongo', on: names(servers(3)), warmUpMs: 6000, mayLose: 1 }],
    },
    async (cluster) => {
      await cluster.install({ ...STOCK, delay: '0s' });
      await finish(cluster);
      expect(cluster.observer.mostDown.mongo).toBeGreaterThan(1);
    },
  ));

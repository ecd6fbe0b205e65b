import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { names, servers } from '../harness/nodes';

test('a snapshot that is not written stops the rollout until one is', () =>
  withCluster({ suc: true, nodes: servers(2) }, async (cluster) => {
    const hosts = names(servers(2)).map((name) => cluster.kubelets.rke2On(name));
    hosts.forEach((host) => host.set('disk-is-full'));
    await begin(cluster, { version: NEW });
    await cluster.until('the refusal', () =>
      cluster.kubelets.logs.some(({ line }) => line.startsWith('No etcd snapshot was saved')),
    );
    await expectNothingMoves(cluster);
    expect(cluster.observer.restarted).toEqual([]);
    hosts.forEach((host) => host.set('disk-is-full', false));
    await expectCleanFinish(cluster);
    expect(hosts.flatMap((host) => host.snapshots)).toHaveLength(1);
  }));

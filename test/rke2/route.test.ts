import { agents, servers } from '../cluster/harness/nodes';
import { releases } from './harness/artifacts';
import { withRke2 } from './harness/cluster';
import { expectCleanFinish, statusSays } from './harness/expectations';

const { oldest, lastMinor, patch } = releases();

test('a route of two minors restarts the server twice, after a snapshot each time, and the agents once', () =>
  withRke2({ nodes: [...servers(1), ...agents(2)], release: oldest }, async (cluster) => {
    // No etcd member has ever been removed from this cluster.
    await cluster.commit({
      version: patch,
      via: [lastMinor],
      gate: { waiveStops: ['etcd-3.5.26'] },
    });
    await statusSays(cluster, /Step 2 of 2/);
    await expectCleanFinish(cluster, patch);

    const unpacked = async (host) =>
      (await host.run('ls /var/lib/rancher/rke2/data')).match(/^v1\.\d+/gm);
    const [first, second, third] = [oldest, lastMinor, patch].map(
      (one) => one.match(/^v1\.\d+/)[0],
    );
    expect(await Promise.all(cluster.hosts.map(unpacked))).toEqual([
      [first, second, third],
      [first, third],
      [first, third],
    ]);
    const snapshots = await cluster.hosts[0].run('ls /var/lib/rancher/rke2/server/db/snapshots');
    expect(snapshots.match(/(?<=from-)v1\.\d+/g)).toEqual([first, second]);
  }));

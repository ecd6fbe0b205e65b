import { copyFileSync } from 'node:fs';
import { agents, servers } from '../cluster/harness/nodes';
import { commandsIn } from '../support/samples';
import { releases, tagOf } from './harness/artifacts';
import { withRke2, type Rke2Cluster } from './harness/cluster';
import { expectCleanFinish, statusSays } from './harness/expectations';
import type { Host } from './harness/host';

const { lastMinor, first } = releases();
const SNAPSHOTS = '/var/lib/rancher/rke2/server/db/snapshots';
const PROPS = { etcdSnapshot: { retention: 2 }, gate: { waiveStops: ['etcd-3.5.26'] } };

const snapshotsOn = async (host: Host) => (await host.run(`ls ${SNAPSHOTS}`)).trim().split('\n');
const versions = async (cluster: Rke2Cluster) =>
  new Set((await cluster.nodes()).map(({ version }) => version));

async function failsOnAFullDisk(cluster: Rke2Cluster, members: Host[]): Promise<void> {
  for (const host of members) await host.run(`mount -t tmpfs -o size=4k full ${SNAPSHOTS}`);
  await cluster.commit({ version: first, ...PROPS });
  await statusSays(cluster, /No etcd snapshot was saved/);
  expect(cluster.observer.restarted).toEqual([]);
  for (const host of members) await host.run(`umount --lazy ${SNAPSHOTS}`);
}

/** Returns the snapshot's file. */
async function isTakenOnceAndPruned(cluster: Rke2Cluster, members: Host[]): Promise<string> {
  await expectCleanFinish(cluster, first);
  const taker = cluster.host(cluster.observer.restarted[0]);
  const kept = await snapshotsOn(taker);
  expect(kept).toEqual([
    expect.stringMatching(/^by-hand-/),
    expect.stringMatching(/^rke2-upgrade-from-v1\.2-/),
    expect.stringContaining(`rke2-upgrade-from-${tagOf(lastMinor)}-`),
  ]);
  for (const other of members.filter((host) => host !== taker)) {
    expect((await snapshotsOn(other)).join()).not.toContain(tagOf(lastMinor));
  }
  return taker.path(`${SNAPSHOTS}/${kept.at(-1)}`);
}

async function isTheWayBack(cluster: Rke2Cluster, snapshot: string): Promise<void> {
  const [list, stop, restore, rejoin, startAgent, ...untested] = commandsIn('docs/rolling-back.md');
  expect(untested).toEqual([]);
  const [firstServer, ...others] = cluster.hosts;
  await cluster.run('kubectl create configmap made-after-the-snapshot');

  expect(await cluster.run(list)).toContain(snapshot.split('/').at(-1));
  copyFileSync(snapshot, firstServer.path('/root/snapshot'));
  for (const host of cluster.hosts) {
    await host.run(stop);
    await host.install(lastMinor);
  }
  cluster.observer.reset();
  await firstServer.run(restore);
  for (const host of others) await host.run(host.spec.role === 'agent' ? startAgent : rejoin);

  await statusSays(cluster, /was replaced after the snapshot/);
  await cluster.untilHealthy();
  expect(await versions(cluster)).toEqual(new Set([lastMinor]));
  expect(await cluster.run('kubectl get configmaps')).not.toContain('made-after-the-snapshot');
  await cluster.commit({ version: lastMinor, ...PROPS });
  await expectCleanFinish(cluster, lastMinor);
  expect(cluster.observer.restarted).toEqual([]);
}

test('no server restarts without a snapshot, old ones are pruned, and it is the way back', () =>
  withRke2(
    {
      nodes: [...servers(3), ...agents(1)],
      release: lastMinor,
      serverConfig: { 'etcd-snapshot-retention': 7 },
    },
    async (cluster) => {
      const members = cluster.hosts.slice(0, 3);
      for (const name of ['by-hand', 'rke2-upgrade-from-v1.1', 'rke2-upgrade-from-v1.2']) {
        for (const host of members)
          await host.run(`rke2 etcd-snapshot save --name ${name}; sleep 1`);
      }
      await failsOnAFullDisk(cluster, members);
      await isTheWayBack(cluster, await isTakenOnceAndPruned(cluster, members));
    },
  ));

import { agents, servers } from '../cluster/harness/nodes';
import { synthReleased } from '../support/released';
import { releases, tagOf } from './harness/artifacts';
import { withRke2, type Rke2Cluster } from './harness/cluster';
import { addDatabase } from './harness/database';
import { expectCleanFinish } from './harness/expectations';

const { lastMinor, first, patch, fix } = releases();

/** How often systemd has started RKE2 again on each host. */
const restartCounts = (cluster: Rke2Cluster) =>
  Promise.all(
    cluster.hosts.map(async (host) =>
      Number(await host.run(`systemctl show -P NRestarts rke2-${host.spec.role}`)),
    ),
  );

async function rollOver(cluster: Rke2Cluster, props, isTheMoment: () => unknown): Promise<void> {
  const before = await restartCounts(cluster);
  cluster.observer.reset();
  await cluster.commit(props, synthReleased);
  await cluster.until('the moment', isTheMoment);
  expect(
    (await cluster.until('the claims', () => cluster.claims())).map(({ format }) => format),
  ).toEqual([1]);

  await cluster.commit(props);
  await expectCleanFinish(cluster, props.version);
  expect(await restartCounts(cluster)).toEqual(before.map((count) => count + 1));

  // Back to the last release, for the next moment.
  await cluster.run(
    'kubectl -n system-upgrade delete deployment rke2-upgrade-gate --cascade=foreground',
  );
  await cluster.run('kubectl -n system-upgrade delete configmap rke2-upgrade-ledger');
}

test('applied over the last release in a restart, in a drain and while a node settles, it finishes', () =>
  withRke2({ nodes: [...servers(1), ...agents(2)], release: lastMinor }, async (cluster) => {
    await addDatabase(cluster);
    const gate = { waiveStops: ['etcd-3.5.26'] };
    const anAgent = async (test: (node) => boolean) =>
      (await cluster.nodes()).slice(0, 2).some(test);

    await rollOver(
      cluster,
      { version: first, gate },
      () => cluster.observer.restarted.length === 2,
    );
    await rollOver(cluster, { version: patch, gate, agents: { drain: true } }, () =>
      anAgent(({ cordoned }) => cordoned),
    );
    await rollOver(cluster, { version: fix, gate }, async () =>
      (await cluster.nodes()).some(({ version }) => tagOf(version) === tagOf(fix)),
    );
  }));

import { agents, controlPlaneOnly, etcdOnly, names, servers } from '../cluster/harness/nodes';
import { releases } from './harness/artifacts';
import { withRke2, type Rke2Cluster } from './harness/cluster';
import { addDatabase } from './harness/database';
import { expectCleanFinish } from './harness/expectations';

const { lastMinor, first, patch } = releases();

/** Returns how many of the database's pods were replaced. */
async function roll(cluster: Rke2Cluster, props): Promise<number> {
  const members = async () =>
    (await cluster.until('the members', () => cluster.get('pods'))).map(
      ({ metadata }) => metadata.uid,
    );
  const before = await members();
  const began = Date.now();
  cluster.observer.reset();
  await cluster.commit(props);
  await expectCleanFinish(cluster, props.version);
  console.log(`${names(cluster.spec.nodes)}: ${props.version} in ${(Date.now() - began) / 1000} s`);

  expect(cluster.observer.restarted).toHaveLength(cluster.hosts.length);
  expect(cluster.observer.mostMembersDown).toBe(1);
  return (await members()).filter((uid) => !before.includes(uid)).length;
}

test.concurrent.each([
  ['one server', [...servers(1), ...agents(2)]],
  ['three servers', [...servers(3), ...agents(2)]],
  ['split roles', [...etcdOnly(3), ...controlPlaneOnly(2), ...agents(1)]],
])('%s: a minor with a drain, and a patch with defaults', (_, nodes) =>
  withRke2({ nodes, release: lastMinor }, async (cluster) => {
    await addDatabase(cluster);
    const statusSoFar = cluster.follow(['status', '--watch']);

    const drained = { servers: { drain: true }, agents: { drain: true } };
    // No etcd member has ever been removed from this cluster.
    const gate = { waiveStops: ['etcd-3.5.26'] };
    expect(await roll(cluster, { version: first, ...drained, gate })).toBe(3);
    expect(await roll(cluster, { version: patch })).toBe(0);

    const sinceItBegan = statusSoFar().replace(/^[^]*?Rolling/, '');
    expect(sinceItBegan).toContain('Finished');
    expect(sinceItBegan).not.toMatch(/kubectl.* delete |Halted/);
  }),
);

import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEW } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { bySuc } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';
import { hostRootOf } from '../harness/process-run';
import { writeScript } from '../harness/upgrade-image';

/** Gives each server a stand-in `rke2` that records its calls, and fails while the file `full` exists. */
function installRke2(cluster: Cluster, folder: string) {
  const [calls, full] = [join(cluster.folder, 'rke2-calls'), join(cluster.folder, 'full')];
  for (const node of cluster.kubelets.machines.keys()) {
    writeScript(
      join(hostRootOf(cluster.folder, node), folder, 'rke2'),
      `if [ -e ${full} ]; then echo "no space left" >&2; exit 1; fi\necho "$(date +%s%3N) ${node} $*" >> ${calls}`,
    );
  }
  const read = () =>
    (existsSync(calls) ? readFileSync(calls, 'utf8').trim().split('\n') : []).map((line) => ({
      at: Number(line.split(' ')[0]),
      call: line.replace(/^\d+ /, ''),
    }));
  return { read, full };
}

test.each(['usr/local/bin', 'usr/bin', 'opt/rke2/bin'])(
  'one snapshot precedes the first restart, with rke2 in /%s, and a retry takes no other',
  (folder) =>
    withCluster(
      {
        suc: true,
        nodes: [
          ...servers(2, { restart: folder === 'usr/bin' ? 'first-pod-fails' : 'returns' }),
          ...agents(1),
        ],
      },
      async (cluster) => {
        const { read } = installRke2(cluster, folder);
        await bySuc.begin(cluster, { version: NEW, etcdSnapshot: { retention: 3 } });
        await expectCleanFinish(cluster);
        const [first] = cluster.observer.restarts;
        expect(read().map(({ call }) => call)).toEqual([
          `${first.node} etcd-snapshot save --name rke2-upgrade-from-v1.34.9-rke2r1`,
          `${first.node} etcd-snapshot prune --name rke2-upgrade-from --snapshot-retention 3`,
        ]);
        expect(read()[0].at).toBeLessThanOrEqual(first.at);
      },
    ),
);

test('a failed snapshot stops the rollout until one succeeds', () =>
  withCluster({ suc: true, nodes: servers(2) }, async (cluster) => {
    const { read, full } = installRke2(cluster, 'usr/local/bin');
    writeFileSync(full, '');
    await bySuc.begin(cluster, { version: NEW, etcdSnapshot: true });
    await cluster.until('the failure', () =>
      cluster.kubelets.logs.some(({ line }) => line === 'no space left'),
    );
    await expectNothingMoves(cluster);
    expect(cluster.observer.restarted).toEqual([]);
    rmSync(full);
    await expectCleanFinish(cluster);
    expect(read().filter(({ call }) => call.includes(' save '))).toHaveLength(1);
  }));

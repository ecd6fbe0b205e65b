/** No storage system runs here: the tests write its objects, as its controller would. */
import { cephObject, volumeObjects } from '../../support/storage';
import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';
import { crdManifest, operatorPod, pdbManifest } from '../harness/workloads';

const ALL_AT_ONCE = { version: NEW, agents: { concurrency: '100%' } };
const REBUILD_MS = 3000;

test('Longhorn is found: a degraded volume holds every node, and then nodes that share none go together', () =>
  withCluster(
    { suc: true, restartMs: 2500, nodes: [...servers(1, { version: NEW }), ...agents(6)] },
    async (cluster) => {
      const six = names(agents(6));
      const placed = [six.slice(0, 2), six.slice(2, 4), six.slice(4)];
      let isAway = (node: string) => node === 'agent-1';
      const report = () =>
        cluster.apply(
          placed.flatMap((on, index) =>
            volumeObjects({ name: `v${index}`, on, failedOn: on.filter(isAway) }),
          ),
        );
      await cluster.applyCrds(
        ['Volume', 'Replica'].map((kind) => crdManifest('longhorn.io', 'v1beta2', kind)),
      );
      await report();
      await cluster.apply(
        six.flatMap((node) => [
          operatorPod(
            { kind: 'InstanceManager', name: node },
            `im-${node}`,
            node,
            { node },
            { restartPolicy: 'Never' },
          ),
          pdbManifest(`im-${node}`, { node }, { minAvailable: 1 }),
        ]),
      );

      await begin(cluster, ALL_AT_ONCE);
      await cluster.untilHeld('agent-6', /the Longhorn volume default.v0 is degraded/);
      expect((await cluster.cli('check')).stdout).toContain('storage-holds');
      await expectNothingMoves(cluster);
      expect(cluster.observer.restarted).toEqual([]);

      const { restarts } = cluster.observer;
      const rebuiltAt = ({ backAt }) => (backAt ?? Infinity) + REBUILD_MS;
      isAway = (name) => restarts.some((one) => one.node === name && Date.now() < rebuiltAt(one));
      let isOver = false;
      const longhorn = (async () => {
        while (!isOver) await report().then(() => sleep(300));
      })();
      await expectCleanFinish(cluster).finally(() => (isOver = true));
      await longhorn;

      expect(six.filter(isAway)).toEqual([]);
      for (const on of placed) {
        const [first, second] = restarts.filter(({ node }) => on.includes(node));
        expect(second.at).toBeGreaterThan(rebuiltAt(first));
      }
      expect(cluster.observer.mostNodesDown).toBeGreaterThan(1);
    },
  ));

test('Rook is found, and its HEALTH_OK counts only if it was read after the last restart', () =>
  withCluster(
    { suc: true, nodes: [...servers(1, { version: NEW }), ...agents(2)] },
    async (cluster) => {
      const read = (health: string) =>
        cluster.apply([cephObject({ health, lastChecked: new Date().toISOString() })]);
      await cluster.applyCrds([crdManifest('ceph.rook.io', 'v1', 'CephCluster')]);
      await read('HEALTH_WARN');
      await begin(cluster, ALL_AT_ONCE);
      await cluster.untilHeld('agent-1', /CephCluster default.ceph is HEALTH_WARN/);

      await read('HEALTH_OK');
      await cluster.untilHeld('agent-2', /has no recent reading/);
      await expectNothingMoves(cluster);
      expect(cluster.observer.restarted).toEqual(['agent-1']);

      await read('HEALTH_OK');
      await cluster.gateSays(/Holding verify-plan: CephCluster default.ceph has no recent reading/);
      expect((await cluster.cli('status')).stdout).toContain('The rollout has not finished');
      await read('HEALTH_OK');
      await expectCleanFinish(cluster);
    },
  ));

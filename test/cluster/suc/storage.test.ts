/** No storage system runs here: the tests write its objects, as its controller would. */
import { cephObject } from '../../support/storage';
import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { LonghornStandIn } from '../harness/longhorn-stand-in';
import { agents, names, servers } from '../harness/nodes';
import { crdManifest, operatorPod, pdbManifest } from '../harness/workloads';

const ALL_AT_ONCE = { version: NEW, agents: { concurrency: '100%' } };
const REBUILD_MS = 3000;

test('Longhorn is found: a degraded volume holds every node, and then nodes that share none go together', () =>
  withCluster(
    { suc: true, restartMs: 2500, nodes: [...servers(1, { version: NEW }), ...agents(6)] },
    async (cluster) => {
      const six = names(agents(6));
      const placed = [six.slice(0, 2), six.slice(2, 4), six.slice(4)];
      const volumes = placed.map((on, index) => ({ name: `v${index}`, on }));
      const longhorn = await new LonghornStandIn(cluster, volumes, REBUILD_MS).start();
      longhorn.failedOn = ['agent-1'];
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

      longhorn.failedOn = [];
      await expectCleanFinish(cluster);
      expect(six.filter(longhorn.isAway)).toEqual([]);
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

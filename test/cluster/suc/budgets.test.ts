import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { operatorPod, pdbManifest } from '../harness/workloads';

const agentsOnly = (count: number) => ({
  suc: true,
  nodes: [...servers(1, { version: NEW }), ...agents(count)],
});
const ALL_AT_ONCE = { version: NEW, agents: { concurrency: '100%' } };

test("the next node waits for the last one's CNI pod, but not for that DaemonSet's pods elsewhere", () =>
  withCluster(
    {
      ...agentsOnly(3),
      workloads: [{ name: 'cni', kind: 'DaemonSet', warmUpMs: 4000 }],
    },
    async (cluster) => {
      await cluster.kubelets.breakPods(
        (pod) => pod.metadata.labels.app === 'cni' && pod.spec.nodeName === 'server-1',
      );
      await begin(cluster, { version: NEW, agents: { concurrency: 1 } });
      await expectCleanFinish(cluster);
      const { restarts, servingSince } = cluster.observer;
      for (const index of [1, 2])
        expect(restarts[index].at).toBeGreaterThan(servingSince[`cni@${restarts[index - 1].node}`]);
    },
  ));

test("Rook's maxUnavailable: 0, two of three members on one node and an admin's cordon each hold their node", () =>
  withCluster(
    {
      ...agentsOnly(5),
      workloads: [
        { name: 'osd', kind: 'Deployment', on: ['agent-1'], pdb: { maxUnavailable: 0 } },
        { name: 'mongo', on: ['agent-2', 'agent-3'], replicas: 3 },
      ],
    },
    async (cluster) => {
      const members = cluster.kubelets
        .workloads()
        .filter(({ pod }) => pod.metadata.labels.app === 'mongo')
        .map(({ pod }) => pod.spec.nodeName)
        .sort();
      const crowded = members[1];
      await cluster.run('kubectl cordon agent-4');
      await begin(cluster, ALL_AT_ONCE);
      await cluster.until(
        'the free nodes',
        () => cluster.observer.restarted.length === 2 && cluster.cordonedNow().length === 1,
      );
      await cluster.gateSays(
        /Holding agent-1: PodDisruptionBudget default\/osd has maxUnavailable: 0/,
      );
      await cluster.gateSays(
        new RegExp(`Holding ${crowded}: StatefulSet default/mongo has 2 of its 3 members`),
      );
      await cluster.gateSays(/Holding agent-4: it has a cordon that is not this rollout's/);
      await expectNothingMoves(cluster);
      expect(
        cluster.observer.restarted.filter((name) => ['agent-1', crowded, 'agent-4'].includes(name)),
      ).toEqual([]);
      expect(cluster.cordonedNow()).toEqual(['agent-4']);

      await cluster.run(
        'kubectl delete pdb osd && kubectl annotate statefulset mongo rke2-upgrade/ignore=true && kubectl uncordon agent-4',
      );
      await expectCleanFinish(cluster);
    },
  ));

test("CloudNativePG's two PDBs never let two of three go", () =>
  withCluster(agentsOnly(4), async (cluster) => {
    const roles = ['primary', 'replica', 'replica'];
    await cluster.apply([
      ...roles.map((role, index) =>
        operatorPod(
          { kind: 'Cluster', name: 'pg' },
          `pg-${index}`,
          `agent-${index + 1}`,
          { role },
          { warmUpMs: 2000 },
        ),
      ),
      pdbManifest('pg-primary', { app: 'pg', role: 'primary' }, { minAvailable: 1 }),
      pdbManifest('pg', { app: 'pg', role: 'replica' }, { minAvailable: 1 }),
    ]);
    await cluster.until('the instances', () => cluster.observer.servingCount('pg') === 3);
    cluster.observer.expect('pg', 3, 1);
    await begin(cluster, ALL_AT_ONCE);
    await expectCleanFinish(cluster);
    expect(cluster.observer.mostDown.pg).toBe(1);
  }));

test("Longhorn's one-pod PDBs let each node go, alone", () =>
  withCluster(agentsOnly(4), async (cluster) => {
    await cluster.apply(
      names(agents(4)).flatMap((node) => [
        operatorPod(
          { kind: 'InstanceManager', name: `im-${node}` },
          `im-${node}`,
          node,
          { app: 'im', node },
          { warmUpMs: 1000, restartPolicy: 'Never' },
        ),
        pdbManifest(`im-${node}`, { node }, { minAvailable: 1 }),
      ]),
    );
    await cluster.until('the instance managers', () => cluster.observer.servingCount('im') === 4);
    cluster.observer.expect('im', 4, 1);
    await begin(cluster, ALL_AT_ONCE);
    await expectCleanFinish(cluster);
    await cluster.gateSays(
      /Admitting agent-\d .*PodDisruptionBudget default\/im-agent-\d would have 0 of 1 ready/,
    );
  }));

test('nodes that are down together share a zone, up to the concurrency', () =>
  withCluster(
    {
      suc: true,
      restartMs: 2000,
      nodes: [
        ...servers(1, { version: NEW }),
        ...agents(8).map((node, index) => ({
          ...node,
          labels: { 'topology.kubernetes.io/zone': `zone-${index % 2}` },
        })),
      ],
    },
    async (cluster) => {
      await begin(cluster, { version: NEW, agents: { concurrency: '30%' } });
      await expectCleanFinish(cluster);
      const { restarts, mostNodesDown } = cluster.observer;
      const zone = (name: string) =>
        cluster.node(name).metadata.labels['topology.kubernetes.io/zone'];
      expect(
        restarts.filter((a) =>
          restarts.some((b) => a.at < b.backAt && b.at < a.backAt && zone(a.node) !== zone(b.node)),
        ),
      ).toEqual([]);
      expect(mostNodesDown).toBe(3);
    },
  ));

test('split roles go etcd first, then the control plane, and agents wait for the packaged charts', () =>
  withCluster(
    {
      suc: true,
      nodes: [
        { name: 'control-1', role: 'control-plane' },
        { name: 'etcd-1', role: 'etcd' },
        { name: 'etcd-2', role: 'etcd' },
        ...agents(1),
      ],
    },
    async (cluster) => {
      await cluster.run(
        `kubectl -n kube-system create job helm-install-rke2-canal --image helm --dry-run=client -o json | kubectl label --local -f - helmcharts.helm.cattle.io/chart=rke2-canal -o json | kubectl patch --local -f - --type merge -p '{"spec":{"template":{"metadata":{"annotations":{"test/crashes":"true"}}}}}' -o json | kubectl create -f -`,
      );
      await begin(cluster, { version: NEW, gate: QUICK_GATE });
      await cluster.gateSays(
        /Holding agent-1: RKE2's packaged charts are still upgrading \(helm-install-rke2-canal\)/,
      );
      await expectNothingMoves(cluster, 2000);
      expect(cluster.observer.restarted.map((name) => name.split('-')[0])).toEqual([
        'etcd',
        'etcd',
        'control',
      ]);
      await cluster.kubelets.breakPods(() => false);
      await expectCleanFinish(cluster);
    },
  ));

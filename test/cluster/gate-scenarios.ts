/** These run in CI with a stand-in for SUC, and again under the real one. */
import { NEW, OLD } from '../support/synth';
import { serveChannel } from './harness/channel';
import { withCluster } from './harness/cluster';
import { begin, QUICK_GATE } from './harness/drivers';
import { expectCleanFinish, expectNothingMoves } from './harness/expectations';
import { agents, names, servers } from './harness/nodes';

export function gateScenarios(controller: { suc?: boolean; standIn?: boolean }): void {
  test('three MongoDB members on three servers, with no PDB and no drain, are never two down', () =>
    withCluster(
      {
        ...controller,
        nodes: servers(3),
        workloads: [{ name: 'mongo', on: names(servers(3)), warmUpMs: 6000, mayLose: 1 }],
      },
      async (cluster) => {
        await begin(cluster, { version: NEW });
        await expectCleanFinish(cluster);
        expect(cluster.observer.mostDown.mongo).toBe(1);
      },
    ));

  test('three gates racing for one budget admit one node at a time', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(3, { version: NEW }), ...agents(9)],
        workloads: [
          {
            name: 'db',
            on: names(agents(8)),
            warmUpMs: 500,
            pdb: { maxUnavailable: 1 },
            mayLose: 1,
          },
        ],
      },
      async (cluster) => {
        // agent-9 goes first and alone; the other eight are then released by one write.
        await cluster.run(`kubectl cordon ${names(agents(8)).join(' ')}`);
        await begin(cluster, { version: NEW, agents: { concurrency: '100%' } });
        await cluster.gateSays(/agent-9 has settled/);
        await cluster.run('kubectl -n system-upgrade create configmap rke2-upgrade-pause');
        await cluster.run(`kubectl uncordon ${names(agents(8)).join(' ')}`);
        await cluster.run(
          'kubectl -n system-upgrade scale deployment rke2-upgrade-gate --replicas 3',
        );
        const pausedGates = () =>
          cluster.kubelets.logs
            .filter(({ line }) => line.includes('[paused]'))
            .map(({ node }) => node);
        await cluster.until('three gates', () => new Set(pausedGates()).size === 3);
        await cluster.run('kubectl -n system-upgrade delete configmap rke2-upgrade-pause');

        await cluster.gateSays(
          /Holding agent-\d.*: StatefulSet default\/db would have 6 of 8 ready and needs 7\. Waiting for db-\d on agent-\d\.$/,
        );
        await expectCleanFinish(cluster);
        expect(cluster.observer.mostNodesDown).toBe(1);
      },
    ));

  test('a workload that is back goes on to its next node, while its slow neighbour holds its own', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(1, { version: NEW }), ...agents(4)],
        workloads: [
          { name: 'quick', on: ['agent-1', 'agent-2'], warmUpMs: 2000, mayLose: 1 },
          { name: 'slow', on: ['agent-1', 'agent-3'], mayLose: 1 },
        ],
      },
      async (cluster) => {
        const { observer } = cluster;
        await cluster.run('kubectl cordon agent-1 agent-2 agent-3');
        await begin(cluster, { version: NEW, agents: { concurrency: '100%' } });
        await cluster.gateSays(/agent-4 has settled/);
        await cluster.run('kubectl uncordon agent-1');
        await cluster.until('its restart', () => observer.restarted.includes('agent-1'));
        await cluster.kubelets.breakPods(
          (pod) => pod.metadata.labels.app === 'slow' && pod.spec.nodeName === 'agent-1',
        );
        await cluster.run('kubectl uncordon agent-2 agent-3');

        await cluster.gateSays(/agent-2 has settled/);
        expect(observer.restarted).toEqual(['agent-4', 'agent-1', 'agent-2']);
        expect(observer.restarts[2].at - observer.servingSince['quick@agent-1']).toBeGreaterThan(
          500,
        );
        await cluster.gateSays(
          /Holding agent-3: StatefulSet default\/slow would have 0 of 2 ready/,
        );
        await cluster.kubelets.breakPods(() => false);
        await expectCleanFinish(cluster);
      },
    ));

  test('a server that never returns stops the rollout, is named, and the remedy resumes it', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(3, { restart: 'never-returns' }), ...agents(1)],
      },
      async (cluster) => {
        await begin(cluster, { version: NEW });
        const dead = await cluster.until('a restart', () => cluster.observer.restarted[0]);
        cluster.kubelets.machines.forEach(({ spec }) => {
          spec.restart = 'returns';
        });
        const { line } = await cluster.gateSays(
          new RegExp(`Holding server-\\d.*: the server ${dead} is not Ready`),
        );
        await cluster.gateSays(new RegExp(`Holding agent-1: .*${dead} is not Ready`));
        await expectNothingMoves(cluster);
        expect(cluster.observer.restarted).toEqual([dead]);
        await cluster.until('an Event', async () => {
          const { items } = await cluster.client.get('/api/v1/namespaces/system-upgrade/events');
          return items.some(
            ({ reason, message }) =>
              reason === 'Holding' && message.includes(`${dead} is not Ready`),
          );
        });

        expect(line).toContain(`Repair ${dead}`);
        await cluster.kubelets.machines.get(dead).boot();
        await expectCleanFinish(cluster);
      },
    ));

  test('pods that outlive the restart and then blip unready never blip together', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(1), ...agents(3)],
        workloads: [{ name: 'db', on: names(agents(3)), survives: true, mayLose: 1 }],
      },
      async (cluster) => {
        await begin(cluster, { version: NEW, agents: { concurrency: '100%' } });
        await expectCleanFinish(cluster);
        expect(cluster.observer.mostDown.db).toBe(1);
      },
    ));

  test('a ledger that is deleted between two steps lets no server past the approval', () =>
    withCluster(
      { ...controller, nodes: servers(1), version: 'v1.32.13+rke2r1' },
      async (cluster) => {
        const step = 'v1.33.10+rke2r3';
        await begin(cluster, { version: NEW, via: [step], servers: { approval: true } });
        await cluster.gateSays(/awaits approval/);
        await cluster.run('kubectl -n system-upgrade delete configmap rke2-upgrade-ledger');
        await expectNothingMoves(cluster);
        await cluster.cli('approve servers');
        await cluster.until('the last step', () => cluster.versions()['server-1'] === NEW);
      },
    ));

  test('a cluster with no kube-proxy or scheduler of its own rolls, with one snapshot before its first restart', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(2), ...agents(1)].map((node) => ({
          ...node,
          disabled: ['kube-proxy', 'kube-scheduler'],
        })),
      },
      async (cluster) => {
        await begin(cluster, { version: NEW });
        await expectCleanFinish(cluster);
        const [first, second] = cluster.observer.restarts;
        const [snapshot, ...more] = cluster.kubelets.rke2On(first.node).snapshots;
        expect(Number(snapshot.split('-').at(-1))).toBeLessThanOrEqual(first.at);
        expect([...more, ...cluster.kubelets.rke2On(second.node).snapshots]).toEqual([]);
      },
    ));

  test.each(['kube-scheduler', 'kube-controller-manager', 'kube-proxy'])(
    'a release whose %s crashes stops at the first of three servers',
    (component) =>
      withCluster({ ...controller, nodes: [...servers(3), ...agents(1)] }, async (cluster) => {
        await cluster.kubelets.breakPods(
          ({ metadata, spec }) =>
            metadata.labels.component === component &&
            spec.containers[0].image.includes('v1.34.10-'),
        );
        await begin(cluster, { version: NEW, gate: { ...QUICK_GATE, timeout: '12s' } });
        await cluster.gateSays(
          new RegExp(`is halted: server-\\d .* has no Ready ${component} pod`),
        );
        await expectNothingMoves(cluster, 2000);
        expect(cluster.observer.restarted).toHaveLength(1);
        expect(cluster.allComplete()).toBe(false);
        expect(cluster.kubelets.logs.filter(({ line }) => line.includes('delete node'))).toEqual(
          [],
        );

        await cluster.kubelets.breakPods(() => false);
        await expectCleanFinish(cluster);
      }),
  );

  test.each([
    ['a downgrade', { version: 'v1.34.8+rke2r1' }, OLD, NEW, /cannot go back to v1\.34\.8/],
    [
      'a skipped minor',
      { version: 'v1.36.3+rke2r1' },
      OLD,
      NEW,
      /skips a minor version.*via: \['v1\.35/,
    ],
    [
      'a skipped etcd stop',
      { version: 'v1.33.13+rke2r1' },
      'v1.33.5+rke2r1',
      'v1.33.10+rke2r3',
      /skips the stop etcd-3\.5\.26.*via: \['v1\.33\.10\+rke2r3'\]/,
    ],
    [
      'a channel that answers with a login page',
      { channel: true },
      OLD,
      NEW,
      /the target 'stable' is not an RKE2 version/,
    ],
    [
      'a release that does not exist',
      { version: 'v1.35.99+rke2r1' },
      OLD,
      NEW,
      /rke2-upgrade:v1\.35\.99-rke2r1 cannot be pulled/,
    ],
  ])(
    '%s touches no node, and correcting the version is enough',
    (_, target: any, from, corrected, reason) =>
      withCluster(
        {
          ...controller,
          version: from,
          nodes: [...servers(2), ...agents(1)],
        },
        async (cluster) => {
          const props = target.channel
            ? {
                channel: await serveChannel((_request, response) =>
                  response.end('<html>Sign in</html>'),
                ),
              }
            : target;
          await begin(cluster, props);
          if (cluster.standIn) cluster.standIn.channelVersion = 'stable';
          await cluster.gateSays(reason);
          await expectNothingMoves(cluster, 3000);
          expect([...cluster.observer.cordoned, ...cluster.observer.restarted]).toEqual([]);
          expect(cluster.allComplete()).toBe(false);

          await begin(cluster, { version: corrected, gate: QUICK_GATE });
          await expectCleanFinish(cluster, { version: corrected });
        },
      ),
  );
}

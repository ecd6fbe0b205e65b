import { cephObject } from '../../support/storage';
import { NEW, synth } from '../../support/synth';
import { serveChannel } from '../harness/channel';
import { withCluster, type Cluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';
import { crdManifest } from '../harness/workloads';

const upToDateServer = servers(1, { version: NEW });
const clock = (at: number) => new Date(at).toISOString().slice(11, 19);

const labelled = (name: string, labels: Record<string, string>) => ({
  name,
  role: 'agent' as const,
  labels,
});

test('pools go in order, each with its own drain, and a node with both labels goes once', () =>
  withCluster(
    {
      suc: true,
      nodes: [
        ...upToDateServer,
        labelled('rest', {}),
        labelled('gpu', { gpu: 'yes' }),
        labelled('both', { gpu: 'yes', tier: 'canary' }),
      ],
      workloads: [{ name: 'db', on: ['rest', 'gpu', 'both'] }],
    },
    async (cluster) => {
      const pools = [
        { name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] } },
        { name: 'gpu', nodeLabel: { key: 'gpu', values: ['yes'] }, drain: true },
      ];
      await begin(cluster, { version: NEW, pools });
      await expectCleanFinish(cluster);
      expect(cluster.observer.restarted).toEqual(['both', 'gpu', 'rest']);
      const evictions = cluster.kubelets.logs.flatMap(
        ({ line }) => /Evicted \S+ from (\w+)/.exec(line)?.[1] ?? [],
      );
      expect(evictions).toEqual(['gpu']);
    },
  ));

test('a canary that turns unhealthy in its soak keeps every other agent untouched, and the clock starts again', () =>
  withCluster(
    {
      suc: true,
      nodes: [...upToDateServer, labelled('canary', { tier: 'canary' }), ...agents(2)],
      workloads: [{ name: 'probe', kind: 'Deployment', on: ['canary'] }],
    },
    async (cluster) => {
      await begin(cluster, {
        version: NEW,
        pools: [{ name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] }, soak: '6s' }],
      });
      await cluster.gateSays(/canary has settled/);
      await sleep(2500);
      await cluster.kubelets.breakPods((pod) => pod.metadata.labels.app === 'probe');
      await cluster.gateSays(
        /Holding agent-1, agent-2: canary-plan has to stay healthy for 6s, and default\/probe-.* on canary is not Ready/,
      );
      await sleep(7000);
      expect([...cluster.observer.cordoned]).toEqual(['canary']);

      const mendedAt = Date.now();
      await cluster.kubelets.breakPods(() => false);
      await expectCleanFinish(cluster);
      expect(cluster.observer.restarts[1].at - mendedAt).toBeGreaterThanOrEqual(6000);
    },
  ));

test('a window that closes in mid-rollout stops it after the node under way, and it resumes by itself', () =>
  withCluster(
    {
      suc: true,
      restartMs: 7000,
      nodes: [...upToDateServer, ...agents(2)],
    },
    async (cluster) => {
      await begin(cluster, { version: NEW, paused: true });
      await cluster.gateSays(/Holding agent-1, agent-2: the rollout is paused/);
      const now = Math.floor(Date.now() / 1000) * 1000;
      const [closes, reopens] = [now + 6000, now + 22_000];
      await begin(cluster, {
        version: NEW,
        window: [
          { start: clock(now - 60_000), end: clock(closes) },
          { start: clock(reopens), end: clock(reopens + 600_000) },
        ],
      });
      await cluster.gateSays(
        new RegExp(
          `the maintenance window is closed. It next opens on \\w+ [-\\d]+ at ${clock(reopens).replace(/:00$/, '')} UTC`,
        ),
      );
      await expectCleanFinish(cluster);
      const [first, second] = cluster.observer.restarts;
      expect(first.backAt).toBeGreaterThan(closes);
      expect(first.backAt).toBeLessThan(reopens - 3000);
      expect(second.at).toBeGreaterThanOrEqual(reopens);
    },
  ));

test("with gate: false, SUC's own window holds the rollout until it is open", () =>
  withCluster({ suc: true, nodes: servers(1) }, async (cluster) => {
    const stock = (from: number) => ({
      version: NEW,
      gate: false,
      delay: '1s',
      window: { start: clock(from), end: clock(from + 3_600_000) },
    });
    await cluster.install(stock(Date.now() + 3_600_000));
    await cluster.until('SUC to wait', () =>
      cluster.plan('server-plan').status?.conditions.some(({ reason }) => reason === 'Waiting'),
    );
    expect(cluster.observer.restarted).toEqual([]);
    await cluster.install(stock(Date.now() - 60_000));
    await expectCleanFinish(cluster);
  }));

test.each([
  ['in Git', (cluster: Cluster, paused: boolean) => begin(cluster, { version: NEW, paused })],
  [
    'with kubectl',
    async (cluster: Cluster, paused: boolean) => {
      await cluster.run(
        `kubectl -n system-upgrade ${paused ? 'create' : 'delete'} configmap rke2-upgrade-pause`,
      );
      // Self-heal.
      await begin(cluster, { version: NEW });
    },
  ],
])('a pause %s lets the node under way finish, and admits no other', (_, setPaused) =>
  withCluster(
    {
      suc: true,
      restartMs: 4000,
      nodes: [...upToDateServer, ...agents(3)],
    },
    async (cluster) => {
      await begin(cluster, { version: NEW });
      const first = await cluster.until('a restart', () => cluster.observer.restarted[0]);
      await setPaused(cluster, true);
      await cluster.gateSays(new RegExp(`${first} has settled`));
      await expectNothingMoves(cluster);
      expect(cluster.observer.restarted).toEqual([first]);
      await setPaused(cluster, false);
      await expectCleanFinish(cluster);
      expect(cluster.observer.restarted).toHaveLength(3);
    },
  ),
);

test('waitFor holds each node for Longhorn, Rook, a condition by name and a selector that matches nothing', () =>
  withCluster(
    {
      suc: true,
      nodes: [...upToDateServer, ...agents(2)],
    },
    async (cluster) => {
      const object = (
        apiVersion: string,
        kind: string,
        name: string,
        status: object,
        labels = {},
      ) => ({ apiVersion, kind, metadata: { name, namespace: 'default', labels }, status });
      const volume = (name: string, state: string, robustness: string) =>
        object('longhorn.io/v1beta2', 'Volume', name, { state, robustness });
      // No operator takes new readings, so this one is dated ahead.
      const ceph = (health: string) =>
        cephObject({ health, lastChecked: new Date(Date.now() + 600_000).toISOString() });
      const backup = (name: string, status: string, labels = {}) =>
        object(
          'example.test/v1',
          'Backup',
          name,
          { phase: 'Done', conditions: [{ type: 'Ready', status }] },
          labels,
        );
      await begin(cluster, { version: NEW, gate: { ...QUICK_GATE, waitFor: ['longhorn'] } });
      await cluster.gateSays(
        /names volumes in longhorn\.io\/v1beta2, which this cluster does not have/,
      );
      expect((await cluster.cli('status -o json')).stdout).toContain(
        'which this cluster does not have',
      );
      await begin(cluster, {
        version: NEW,
        paused: true,
        gate: { ...QUICK_GATE, waitFor: ['longhorn'] },
      });
      await cluster.applyCrds([
        crdManifest('longhorn.io', 'v1beta2', 'Volume'),
        crdManifest('ceph.rook.io', 'v1', 'CephCluster'),
        crdManifest('example.test', 'v1', 'Backup'),
      ]);
      await cluster.apply([
        volume('idle', 'detached', 'unknown'),
        volume('data', 'attached', 'degraded'),
        ceph('HEALTH_WARN'),
        backup('nightly', 'False'),
      ]);
      const backups = { apiVersion: 'example.test/v1', kind: 'Backup' };
      const waitFor = [
        'longhorn',
        'rook-ceph',
        { ...backups, namespace: 'default', name: 'nightly', condition: { type: 'Ready' } },
        {
          ...backups,
          selector: { matchLabels: { offsite: 'yes' } },
          field: { path: 'status.phase', values: ['Done'] },
        },
      ];
      await begin(cluster, { version: NEW, gate: { ...QUICK_GATE, waitFor } });
      for (const [reason, cure] of [
        [
          /Volume default\/data has status\.robustness degraded, not healthy/,
          volume('data', 'attached', 'healthy'),
        ],
        [/CephCluster default\/ceph has status\.ceph\.health HEALTH_WARN/, ceph('HEALTH_OK')],
        [/Backup default\/nightly has Ready=False/, backup('nightly', 'True')],
        [/finds no Backup with offsite=yes/, backup('remote', 'True', { offsite: 'yes' })],
      ] as const) {
        await cluster.gateSays(reason);
        expect(cluster.observer.cordoned.size).toBe(0);
        await cluster.apply([cure]);
      }
      await cluster.until('a restart', () => cluster.observer.restarted[0]);
      await cluster.apply([volume('data', 'attached', 'degraded')]);
      await cluster.gateSays(/robustness degraded/, Date.now());
      await expectNothingMoves(cluster, 2000);
      await cluster.apply([volume('data', 'attached', 'healthy')]);
      await expectCleanFinish(cluster);
    },
  ));

test('unpausing and correcting the version in one commit sends no node to the wrong one', () =>
  withCluster({ suc: true, nodes: [...servers(1), ...agents(1)] }, async (cluster) => {
    await begin(cluster, { version: 'v1.35.7+rke2r1', paused: true });
    await cluster.gateSays(/the rollout is paused/);
    const corrected = synth({ version: NEW, gate: QUICK_GATE }).slice(1);
    await cluster.apply(corrected.filter(({ kind }) => kind !== 'Plan'));
    await cluster.gateSays(/settings are for v1.34.10\+rke2r1, and etcd-plan is for v1.35.7/);
    await expectNothingMoves(cluster);
    await cluster.apply(corrected);
    await expectCleanFinish(cluster);
    expect(cluster.observer.restarts.map(({ target }) => target)).toEqual([NEW, NEW]);
  }));

test('the same goes for a corrected channel, whose old answer SUC would keep until its next poll', () =>
  withCluster({ suc: true, nodes: servers(1) }, async (cluster) => {
    const answering = (version: string) =>
      serveChannel((_, response) => response.writeHead(302, { location: `/tag/${version}` }).end());
    await begin(cluster, { channel: await answering('v1.35.7+rke2r1'), paused: true });
    await cluster.gateSays(/the rollout is paused/);
    await begin(cluster, { channel: await answering(NEW) });
    await expectCleanFinish(cluster);
    expect(cluster.observer.restarts.map(({ target }) => target)).toEqual([NEW]);
  }));

import { NEW } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';
import { longJob, pdbManifest } from '../harness/workloads';

const agentsOnly = (count: number) => ({
  suc: true,
  nodes: [
    ...servers(1, { version: NEW, taints: [{ key: 'server', effect: 'NoSchedule' }] }),
    ...agents(count),
  ],
});
const DRAINED = { version: NEW, agents: { drain: true } };
const evictions = ({ kubelets }: Cluster) =>
  kubelets.logs.filter(({ line }) => /Evicted /.test(line));

test('a drain that could never finish holds its node uncordoned, as check says', () =>
  withCluster(
    {
      ...agentsOnly(2),
      workloads: [
        { name: 'db', on: ['agent-1'], pdb: { minAvailable: 1 } },
        { name: 'neighbour', kind: 'Deployment', on: ['agent-1'] },
      ],
    },
    async (cluster) => {
      await begin(cluster, DRAINED);
      await cluster.untilHeld('agent-1', /PodDisruptionBudget default.db allows no eviction/);
      expect((await cluster.cli('check')).stdout).toContain('drain-cannot-finish');
      await cluster.until('the other agent', () => cluster.observer.restarted.length === 1);
      await expectNothingMoves(cluster);
      expect([[...cluster.observer.cordoned], evictions(cluster)]).toEqual([['agent-2'], []]);
      await cluster.run('kubectl delete pdb db');
      await expectCleanFinish(cluster);
    },
  ));

test.each(['Deployment', 'StatefulSet'] as const)(
  "a %s's pod that one drain has moved next to the other is not taken with it by the next",
  (kind) =>
    withCluster(
      {
        ...agentsOnly(2),
        workloads: [{ name: 'pair', kind, replicas: 2, warmUpMs: 2000, mayLose: 1 }],
      },
      async (cluster) => {
        await begin(cluster, DRAINED);
        await expectCleanFinish(cluster);
        await cluster.gateSays(/The drain moves the pods of \w+ default.pair one after another/);
        expect(cluster.observer.mostDown.pair).toBe(1);
      },
    ),
);

test('two members that are tied to one node are drained all the same', () =>
  withCluster(
    { ...agentsOnly(2), workloads: [{ name: 'pair', on: ['agent-1'], replicas: 2 }] },
    async (cluster) => {
      await begin(cluster, DRAINED);
      await expectCleanFinish(cluster);
      expect(evictions(cluster)).toHaveLength(2);
    },
  ));

test('protected batch work keeps its nodes, two of which take no new work, while another goes', () =>
  withCluster(agentsOnly(4), async (cluster) => {
    const jobs = ['annotated', 'selected', 'guarded'];
    await cluster.apply([
      longJob('annotated', ['agent-1'], { 'karpenter.sh/do-not-disrupt': 'true' }),
      longJob('selected', ['agent-2']),
      longJob('guarded', ['agent-3']),
      pdbManifest('guarded', { app: 'guarded' }, { minAvailable: 1 }),
    ]);
    await cluster.until('the Jobs', () => jobs.every((job) => cluster.observer.servingCount(job)));
    const gate = { ...QUICK_GATE, waitForPods: { matchLabels: { app: 'selected' } } };
    await begin(cluster, { version: NEW, agents: { drain: true, concurrency: 2 }, gate });
    await cluster.gateSays(/agent-4 has settled/);
    await expectNothingMoves(cluster);
    expect([cluster.observer.restarted, cluster.cordonedNow()]).toEqual([
      ['agent-4'],
      ['agent-1', 'agent-2'],
    ]);
    await cluster.untilHeld('agent-3', /default.guarded protects guarded-/);
    expect(evictions(cluster)).toEqual([]);

    for (const job of jobs) await cluster.kubelets.podsOf(job)[0].finish();
    await expectCleanFinish(cluster);
  }));

import { NEW, OLD } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin } from '../harness/drivers';
import { expectCleanFinish } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { podTemplate } from '../harness/workloads';

const NEXT = 'v1.35.7+rke2r1';
const AGENTS = names(agents(3));
const SMALL = { suc: true, nodes: [...servers(1), ...agents(3)] };
const db = { name: 'db', on: AGENTS, warmUpMs: 1000, mayLose: 1 };

test('a crash-looping Deployment, a replica that was always Pending, a single replica and a CronJob', () =>
  withCluster(
    {
      ...SMALL,
      workloads: [
        { name: 'crashing', kind: 'Deployment', on: AGENTS, crashes: true },
        { name: 'half-crashing', kind: 'Deployment', on: AGENTS, warmUpMs: 500 },
        // Four nodes for five replicas that repel each other.
        {
          name: 'pending',
          kind: 'Deployment',
          on: AGENTS,
          movable: true,
          replicas: 5,
          ready: 4,
          warmUpMs: 1000,
          mayLose: 2,
        },
        { name: 'single', on: ['agent-1'], warmUpMs: 500, pdb: { minAvailable: 1 } },
      ],
    },
    async (cluster) => {
      await cluster.kubelets.breakPods(
        ({ metadata: { labels }, spec }) =>
          labels.app === 'crashing' ||
          (labels.app === 'half-crashing' && spec.nodeName !== 'agent-2'),
      );
      const { metadata, spec } = podTemplate({ name: 'report', on: ['agent-2'], warmUpMs: 4000 });
      const jobTemplate = {
        spec: { template: { metadata, spec: { ...spec, restartPolicy: 'Never' } } },
      };
      await cluster.apply([
        {
          apiVersion: 'batch/v1',
          kind: 'CronJob',
          metadata: { name: 'report' },
          spec: { schedule: '* * * * *', jobTemplate },
        },
      ]);
      await begin(cluster, { version: NEW });
      await cluster.until('the server', () => cluster.observer.restarted.length > 0);
      await cluster.run('kubectl create job report-now --from cronjob/report');
      await expectCleanFinish(cluster);
    },
  ));

test('an autoscaler that scales down under one node and up under the next', () =>
  withCluster(
    {
      ...SMALL,
      restartMs: 1500,
      workloads: [
        {
          name: 'web',
          kind: 'Deployment',
          on: AGENTS,
          replicas: 6,
          warmUpMs: 1000,
          pdb: { maxUnavailable: '50%' },
        },
      ],
    },
    async (cluster) => {
      await begin(cluster, { version: NEW });
      for (const [restarts, replicas] of [
        [2, 2],
        [3, 9],
      ]) {
        await cluster.until('the next agent', () => cluster.observer.restarted.length >= restarts);
        // What an HPA does: it writes the scale subresource.
        await cluster.run(`kubectl scale deployment web --replicas ${replicas}`);
      }
      await expectCleanFinish(cluster);
    },
  ));

test('a node deleted while it restarts, and another while it waits', () =>
  withCluster(
    { suc: true, restartMs: 2000, nodes: [...servers(1), ...agents(4)] },
    async (cluster) => {
      await begin(cluster, { version: NEW });
      const restarting = await cluster.until('an agent', () => cluster.observer.restarted[1]);
      await cluster.kubelets.remove(names(agents(4)).find((name) => name !== restarting));
      await cluster.kubelets.remove(restarting);
      await expectCleanFinish(cluster);
      expect(cluster.nodes()).toHaveLength(3);
    },
  ));

test('drain on, with pods that move and pods that are tied to their node', () =>
  withCluster(
    {
      ...SMALL,
      workloads: [
        db,
        {
          name: 'web',
          kind: 'Deployment',
          on: ['agent-1', 'agent-2'],
          movable: true,
          warmUpMs: 1500,
          pdb: { minAvailable: 1 },
          mayLose: 1,
        },
      ],
    },
    async (cluster) => {
      await begin(cluster, {
        version: NEW,
        servers: { drain: true },
        agents: { drain: true, concurrency: 3 },
      });
      await expectCleanFinish(cluster);
      expect(
        cluster.kubelets.logs.filter(({ line }) => /Evicted default\/db-/.test(line)),
      ).toHaveLength(3);
    },
  ));

test('a second rollout straight after the first', () =>
  withCluster({ ...SMALL, workloads: [db] }, async (cluster) => {
    await begin(cluster, { version: NEW });
    await expectCleanFinish(cluster);
    await begin(cluster, { version: NEXT });
    await expectCleanFinish(cluster, { version: NEXT });
  }));

test('a second rollout begun while one agent restarts and the others are on the version before', () =>
  withCluster({ ...SMALL, restartMs: 2500, workloads: [db] }, async (cluster) => {
    await begin(cluster, { version: NEW });
    await cluster.until('an agent', () => cluster.observer.restarted[1]);
    await begin(cluster, { version: NEXT });
    expect(Object.values(cluster.versions())).toContain(OLD);
    await expectCleanFinish(cluster, { version: NEXT });
  }));

test('a new node past the target is left alone and fails verification, while the rest finish', () =>
  withCluster(SMALL, async (cluster) => {
    await begin(cluster, { version: NEW });
    await cluster.join({ name: 'agent-ahead', role: 'agent', version: NEXT });
    await cluster.until(
      'the agents',
      () => cluster.observer.restarted.length === 4 && cluster.isComplete('agent-plan'),
    );
    await cluster.gateSays(/Holding verify-plan: agent-ahead \(v1\.35\.7\+rke2r1\) cannot go back/);
    expect(cluster.isComplete('verify-plan')).toBe(false);
    await cluster.run('kubectl label node agent-ahead rke2-upgrade=disabled');
    await expectCleanFinish(cluster, { except: ['agent-ahead'] });
    expect(cluster.observer.cordoned).not.toContain('agent-ahead');
  }));

test('thirty agents at once, whose Jobs take SUC many seconds to make', () =>
  withCluster(
    { suc: true, nodes: [...servers(1, { version: NEW }), ...agents(31)] },
    async (cluster) => {
      await begin(cluster, { version: NEW, agents: { concurrency: '100%' } });
      await expectCleanFinish(cluster);
      expect(cluster.kubelets.logs.filter(({ line }) => line.includes('has vanished'))).toEqual([]);
    },
  ));

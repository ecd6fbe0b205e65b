import { NEW, OLD } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { bySuc, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';

const FIX = 'v1.34.10+rke2r2';
const commandIn = (line: string) => line.slice(line.lastIndexOf('kubectl '));

test('a Job that exits 0 while the kubelet stays old halts the rollout, until the node is left out', () =>
  withCluster(
    {
      suc: true,
      nodes: [...servers(1), ...agents(3, { restart: 'stays-old' })],
    },
    async (cluster) => {
      await bySuc.begin(cluster, {
        version: NEW,
        agents: { concurrency: 3 },
        gate: { ...QUICK_GATE, timeout: '8s' },
      });
      const { line } = await cluster.gateSays(
        /Holding agent-\d: the rollout is halted: agent-\d .* still reports v1\.34\.9/,
      );
      await expectNothingMoves(cluster);
      const stuck = [...cluster.observer.cordoned].filter((name) => name.startsWith('agent'));
      expect(stuck).toHaveLength(1);
      expect(cluster.allComplete()).toBe(false);

      cluster.kubelets.machines.forEach(({ spec }) => {
        spec.restart = 'returns';
      });
      await cluster.run(commandIn(line));
      await expectCleanFinish(cluster, { except: stuck });
    },
  ));

test('verify-plan stays incomplete if the last node never returns', () =>
  withCluster(
    { suc: true, nodes: [...servers(1), ...agents(1, { restart: 'never-returns' })] },
    async (cluster) => {
      await bySuc.begin(cluster, { version: NEW });
      await cluster.gateSays(/Holding verify-plan: .*agent-1 is not Ready/);
      await cluster.until('SUC to call the agents done', () => cluster.isComplete('agent-plan'));
      await sleep(3000);
      expect(cluster.isComplete('verify-plan')).toBe(false);
    },
  ));

test("a broken server gets the Plan's slot back, and a corrected version, by the command in the reason", () =>
  withCluster({ suc: true, nodes: servers(3) }, async (cluster) => {
    const brokenByRelease = (pod) =>
      pod.metadata.labels.component === 'etcd' &&
      cluster.kubelets.machines.get(pod.spec.nodeName).version === NEW;
    await cluster.kubelets.breakPods(brokenByRelease);
    await bySuc.begin(cluster, { version: NEW });
    const broken = await cluster.until('a restart', () => cluster.observer.restarted[0]);
    await cluster.until('SUC to move on', () =>
      cluster.plan('server-plan').status.applying?.some((name) => name !== broken),
    );

    await cluster.gateSays(/has no Ready etcd pod/);
    await bySuc.begin(cluster, { version: FIX });
    const { at: corrected } = await cluster.gateSays(/server-plan no longer wants/);
    const { line } = await cluster.gateSays(
      new RegExp(`Holding server-\\d: the server ${broken} has no Ready etcd pod`),
      corrected,
    );
    const [takeOut, putBack] = line.split(' ; ').map(commandIn);
    await cluster.run(takeOut);
    await cluster.until('the corrected version', () => cluster.versions()[broken] === FIX);
    expect(cluster.observer.restarted).toEqual([broken, broken]);

    await cluster.run(putBack);
    await cluster.until('every server', () =>
      Object.values(cluster.versions()).every((version) => version === FIX),
    );
    await expectCleanFinish(cluster, { version: FIX });
  }));

test('a target reverted while its gate waits restarts nothing', () =>
  withCluster({ suc: true, nodes: [...servers(1), ...agents(1)] }, async (cluster) => {
    await bySuc.begin(cluster, { version: NEW, paused: true });
    await cluster.gateSays(/Holding server-1: the rollout is paused/);
    await bySuc.begin(cluster, { version: OLD, paused: true });
    await cluster.gateSays(/server-plan no longer wants v1\.34\.10/);
    await bySuc.begin(cluster, { version: OLD });
    await expectCleanFinish(cluster, { version: OLD });
    expect([...cluster.observer.cordoned, ...cluster.observer.restarted]).toEqual([]);
  }));

test('a node opted out while its gate waits is not restarted, by either label', () =>
  withCluster(
    { suc: true, nodes: [...servers(1, { version: NEW }), ...agents(3)] },
    async (cluster) => {
      await bySuc.begin(cluster, { version: NEW, paused: true });
      for (const name of names(agents(3)))
        await cluster.gateSays(new RegExp(`Holding ${name}: the rollout is paused`));
      await cluster.run(
        'kubectl label node agent-1 rke2-upgrade=disabled && kubectl label node agent-2 plan.upgrade.cattle.io/agent-plan=disabled',
      );
      await bySuc.begin(cluster, { version: NEW });
      await expectCleanFinish(cluster, { except: ['agent-1', 'agent-2'] });
      expect(cluster.observer.restarted).toEqual(['agent-3']);
    },
  ));

test('a first install at the current version, and a node that joins at it, touch nothing', () =>
  withCluster(
    {
      suc: true,
      version: NEW,
      nodes: [...servers(3), ...agents(2)],
      workloads: [{ name: 'db', on: names(agents(2)), mayLose: 0 }],
    },
    async (cluster) => {
      await bySuc.begin(cluster, {
        version: NEW,
        servers: { drain: true },
        agents: { drain: true },
      });
      await expectCleanFinish(cluster);
      await cluster.join({ name: 'agent-new', role: 'agent' });
      await cluster.gateSays(/agent-new already runs/);
      await cluster.until(
        'no Job pod to be left',
        () => cluster.kubelets.running('prepare').length === 0,
      );
      await expectCleanFinish(cluster);
      expect([...cluster.observer.cordoned, ...cluster.observer.restarted]).toEqual([]);
    },
  ));

test('a node that joins behind the target, after the rollout, is upgraded and verified', () =>
  withCluster({ suc: true, version: NEW, nodes: servers(1) }, async (cluster) => {
    await bySuc.begin(cluster, { version: NEW });
    await expectCleanFinish(cluster);
    await cluster.run('kubectl -n system-upgrade delete jobs --all');
    const joined = Date.now();
    await cluster.join({ name: 'agent-late', role: 'agent', version: OLD });
    await cluster.gateSays(/Every node has settled/, joined);
    await expectCleanFinish(cluster);
  }));

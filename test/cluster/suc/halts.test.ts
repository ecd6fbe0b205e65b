import { NEW, OLD, synth } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin, finish, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';

const FIX = 'v1.34.10+rke2r2';
const commandIn = (line: string) => line.match(/.*: ((kubectl|rke2-rollout) .*)/)[1];

test('a Job that exits 0 while the kubelet stays old halts the rollout, until the node is left out', () =>
  withCluster(
    {
      suc: true,
      nodes: [...servers(1), ...agents(3, { restart: 'stays-old' })],
    },
    async (cluster) => {
      await begin(cluster, {
        version: NEW,
        agents: { concurrency: 3 },
        gate: { ...QUICK_GATE, timeout: '8s' },
      });
      const { line } = await cluster.gateSays(
        /Holding agent-\d.*: the rollout is halted: agent-\d .* still reports v1\.34\.9/,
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
      await begin(cluster, { version: NEW });
      await cluster.gateSays(/Holding verify-plan: .*agent-1 is not Ready/);
      await cluster.until('SUC to call the agents done', () => cluster.isComplete('agent-plan'));
      await sleep(3000);
      expect(cluster.isComplete('verify-plan')).toBe(false);
    },
  ));

test('a corrected version is enough for a broken server, which gets it first', () =>
  withCluster({ suc: true, nodes: servers(3) }, async (cluster) => {
    const brokenByRelease = (pod) =>
      pod.metadata.labels.component === 'etcd' &&
      cluster.kubelets.machines.get(pod.spec.nodeName).version === NEW;
    await cluster.kubelets.breakPods(brokenByRelease);
    await begin(cluster, { version: NEW });
    const broken = await cluster.until('a restart', () => cluster.observer.restarted[0]);
    await cluster.gateSays(/has no Ready etcd pod/);
    await expectNothingMoves(cluster, 2000);

    await begin(cluster, { version: FIX });
    await expectCleanFinish(cluster, { version: FIX });
    expect(cluster.observer.restarted.slice(0, 2)).toEqual([broken, broken]);
    expect(
      names(servers(3)).flatMap((name) => cluster.kubelets.rke2On(name).snapshots),
    ).toHaveLength(1);
  }));

test('a target reverted while the rollout is paused restarts nothing', () =>
  withCluster({ suc: true, nodes: [...servers(1), ...agents(1)] }, async (cluster) => {
    await begin(cluster, { version: NEW, paused: true });
    await cluster.gateSays(/Holding server-1, agent-1: the rollout is paused/);
    await begin(cluster, { version: OLD, paused: true });
    await begin(cluster, { version: OLD });
    await expectCleanFinish(cluster, { version: OLD });
    expect([...cluster.observer.cordoned, ...cluster.observer.restarted]).toEqual([]);
  }));

test('a node opted out while it waits is not restarted, by either label', () =>
  withCluster(
    { suc: true, nodes: [...servers(1, { version: NEW }), ...agents(3)] },
    async (cluster) => {
      await begin(cluster, { version: NEW, paused: true });
      await cluster.gateSays(/Holding agent-1, agent-2, agent-3: the rollout is paused/);
      await cluster.run(
        'kubectl label node agent-1 rke2-upgrade=disabled && kubectl label node agent-2 plan.upgrade.cattle.io/agent-plan=disabled',
      );
      await begin(cluster, { version: NEW });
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
      await begin(cluster, {
        version: NEW,
        servers: { drain: true },
        agents: { drain: true },
      });
      await expectCleanFinish(cluster);
      await cluster.join({ name: 'agent-new', role: 'agent' });
      await sleep(3000);
      expect(await cluster.jobs()).toEqual([]);
      await expectCleanFinish(cluster);
      expect([...cluster.observer.cordoned, ...cluster.observer.restarted]).toEqual([]);
    },
  ));

test('a node that joins behind the target, after the rollout, is upgraded and verified', () =>
  withCluster({ suc: true, version: NEW, nodes: servers(1) }, async (cluster) => {
    await begin(cluster, { version: NEW });
    await expectCleanFinish(cluster);
    const joined = Date.now();
    await cluster.join({ name: 'agent-late', role: 'agent', version: OLD });
    await cluster.gateSays(/Every node has settled/, joined);
    await expectCleanFinish(cluster);
  }));

test("an admin's cordon is never lifted, and a node that opts out in mid-restart keeps none of ours", () =>
  withCluster(
    { suc: true, restartMs: 3000, nodes: [...servers(1, { version: NEW }), ...agents(2)] },
    async (cluster) => {
      await begin(cluster, { version: NEW, gate: { settle: '3s' } });
      await cluster.until(
        'agent-1 to be back',
        () => cluster.versions()['agent-1'] === NEW && cluster.cordonedNow().length === 0,
      );
      await cluster.run('kubectl cordon agent-1');
      cluster.kubelets.running('system-upgrade-controller')[0].child.kill('SIGKILL');

      await cluster.until('agent-2 to restart', () =>
        cluster.observer.restarted.includes('agent-2'),
      );
      await cluster.run('kubectl label node agent-2 rke2-upgrade=disabled');
      await finish(cluster);
      await sleep(4000);
      expect(cluster.cordonedNow()).toEqual(['agent-1']);
    },
  ));

test('nodes that SUC cannot serve say so, and names that are alike up to the dot take turns', () =>
  withCluster(
    {
      suc: true,
      nodes: [
        ...servers(1, { version: NEW }),
        ...['a', 'db.east', 'db.west'].map((name) => ({ name, role: 'agent' as const })),
        { name: 'odd', role: 'agent', labels: { 'kubernetes.io/hostname': 'other' } },
      ],
    },
    async (cluster) => {
      await begin(cluster, { version: NEW, agents: { concurrency: '100%' } });
      await cluster.gateSays(/Holding db.west: its name is like db.east up to the first dot/);
      await cluster.gateSays(/db.west has settled/);
      const { line } = await cluster.gateSays(/Holding odd: it has kubernetes.io\/hostname=other/);
      expect(cluster.observer.cordoned).not.toContain('odd');
      await cluster.run(commandIn(line));
      await expectCleanFinish(cluster, { except: ['odd'] });
    },
  ));

test('a second rollout, in another namespace, is refused and touches nothing', () =>
  withCluster({ suc: true, nodes: [...servers(1), ...agents(2)] }, async (cluster) => {
    await begin(cluster, { version: NEW, paused: true });
    await cluster.gateSays(/the rollout is paused/);
    await cluster.apply(synth({ version: FIX, namespace: 'second', gate: QUICK_GATE }).slice(1));
    await cluster.gateSays(/the namespace system-upgrade has a rollout already/);
    await expectNothingMoves(cluster, 2000);
    expect((await cluster.cli('check')).stdout).toContain('second-rollout');

    await begin(cluster, { version: NEW });
    await expectCleanFinish(cluster);
    expect(cluster.observer.restarts.map(({ target }) => target)).toEqual([NEW, NEW, NEW]);
    expect(await cluster.run('kubectl -n second get jobs -o name')).not.toMatch(
      /server-plan|agent-plan/,
    );
  }));

test('a fault of the gate, or in its settings, is not blamed on the API server', () =>
  withCluster({ suc: true, nodes: servers(1) }, async (cluster) => {
    const objects = synth({ version: NEW, gate: QUICK_GATE });
    const edited = (name: string, from: string, to: string) =>
      objects.map((object) =>
        object.kind === 'ConfigMap' && object.metadata.name === name
          ? JSON.parse(JSON.stringify(object).replace(from, to))
          : object,
      );
    await cluster.installObjects(edited('rke2-upgrade-gate', 'new Agenda', 'new Missing'));
    await cluster.gateSays(/\[gate-fault\] .*a fault of its own \(Missing is not defined\)/);
    await cluster.until('status to say so', async () =>
      /error gate-fault[^]*Missing[^]*Halted/.test((await cluster.cli('status')).stdout),
    );

    await cluster.installObjects(edited('rke2-upgrade-settings', 'settleMs', 'settle'));
    await cluster.gateSays(/\[settings\] .*cannot be used \(settleMs: /);
    expect(
      cluster.kubelets.logs.filter(({ line }) => /\[api\].*(Missing|settleMs)/.test(line)),
    ).toEqual([]);
    expect(cluster.observer.cordoned.size).toBe(0);
  }));

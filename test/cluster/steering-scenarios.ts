/** Approvals, hooks and the commands. These run in CI with a stand-in for SUC, and again under the real one. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEW, OLD } from '../support/synth';
import { withCluster, type Cluster } from './harness/cluster';
import { begin, QUICK_GATE } from './harness/drivers';
import { expectCleanFinish, expectNothingMoves } from './harness/expectations';
import { agents, names, servers } from './harness/nodes';
import { HOOK_IMAGE } from './harness/process-run';
import { sleep } from './harness/processes';

const LATER = 'v1.34.11+rke2r1';

/** What it printed, on one line. Every line has to fit in 80 columns, but for a command to paste. */
async function say(cluster: Cluster, args: string, code = 0): Promise<string> {
  const { stdout, stderr, code: actual } = await cluster.cli(args);
  if (process.env.SHOW_OUTPUT) console.log(`$ rke2-rollout ${args}\n${stdout}${stderr}`);
  expect({ code: actual, stderr }).toMatchObject({ code });
  expect(stdout.split('\n').filter((line) => line.length > 80 && !line.startsWith('    '))).toEqual(
    [],
  );
  return (stdout + stderr).replace(/\s+/g, ' ');
}

const finishedHistory = (cluster: Cluster) =>
  cluster.until('the end to be on record', async () => {
    const history = JSON.parse((await cluster.cli('history -o json')).stdout);
    return history.rollouts.at(-1)?.outcome === 'finished' && history;
  });

export function steeringScenarios(controller: { suc?: boolean; standIn?: boolean }): void {
  test('the servers soak and await approval, which counts for one version, and all of it is on record', () =>
    withCluster({ ...controller, nodes: [...servers(1), ...agents(2)] }, async (cluster) => {
      const props = { servers: { approval: true, soak: '6s' } };
      await begin(cluster, { ...props, version: NEW, paused: true });
      await cluster.gateSays(/paused in Git/);
      expect(await say(cluster, 'plan')).toMatch(
        /soaks for 6s.*approval of server-plan.*is a guess.*3 restarts/,
      );
      expect(await say(cluster, 'approve servers', 2)).toMatch(/too early.*server-1 still runs/);
      expect(await say(cluster, 'approve canary', 2)).toMatch(/use one of servers/);

      await begin(cluster, { ...props, version: NEW });
      await cluster.gateSays(/has to stay healthy for 6s\. That ends/);
      await sleep(1000);
      expect(await say(cluster, 'status')).toMatch(/stay healthy for 6s\. [1-5]s left/);
      await cluster.gateSays(/awaits approval\. To go on: rke2-rollout approve servers/);
      await expectNothingMoves(cluster, 2000);
      expect(await say(cluster, 'status')).toContain('Rolling: 1 of 3');

      expect(await say(cluster, "pause --reason 'a $(full) disk'")).toContain(
        'paused, by creating',
      );
      expect(await say(cluster, 'approve servers')).toContain(`approved server-plan at ${NEW}`);
      await expectNothingMoves(cluster, 2000);
      expect(await say(cluster, 'resume')).toContain('lifted the pause');
      expect(await say(cluster, 'resume')).toContain('Nothing was changed');
      await expectCleanFinish(cluster);

      const { rollouts, events } = await finishedHistory(cluster);
      const [server, agent] = rollouts[0].restarts;
      expect(server).toMatchObject({ node: 'server-1', from: OLD, to: NEW, outcome: 'settled' });
      expect(cluster.kubelets.rke2On('server-1').snapshots).toEqual([server.snapshot]);
      expect(agent.waited.map(({ hold }) => hold)).toContain('soak');
      expect(agent.admittedAt < agent.backAt && agent.backAt < agent.endedAt).toBe(true);
      // The gate may see the pause before the Plans have been applied.
      expect(events.map(({ kind }) => kind).join(' ')).toMatch(
        /^(started paused|paused started) resumed stage awaiting-approval paused approved resumed stage finished$/,
      );
      expect(await say(cluster, 'history')).toMatch(/paused by hand\. By \S+: a \$\(full\) disk/);

      const since = Date.now();
      await begin(cluster, { version: LATER, servers: { approval: true } });
      await cluster.gateSays(/awaits approval/, since);
      await expectNothingMoves(cluster, 2000);
      expect(await say(cluster, 'plan')).toMatch(/2 nodes: as long as last time/);
    }));

  test('accept ends the wait for a broken member, and its budget still holds the next node', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(1, { version: NEW }), ...agents(4)],
        workloads: [{ name: 'db', on: names(agents(3)), mayLose: 1 }],
      },
      async (cluster) => {
        const { kubelets, observer } = cluster;
        await kubelets.breakPods(
          ({ spec, metadata }) =>
            metadata.labels.app === 'db' && kubelets.machines.get(spec.nodeName).version === NEW,
        );
        await begin(cluster, { version: NEW, gate: { ...QUICK_GATE, timeout: '10s' } });
        await cluster.gateSays(
          /halted.*To go on as it is, with every budget kept: rke2-rollout accept/,
        );
        await cluster.until('the halt to be on record', async () =>
          (await say(cluster, 'history')).includes('rollout is halted'),
        );
        const [broken] = observer.restarted;
        await say(cluster, 'status', 1);
        expect(await say(cluster, 'accept agent-4', 2)).toContain(
          `is not under way (under way: ${broken})`,
        );
        expect(await say(cluster, `retry ${broken}`, 2)).toContain('no Job or failed hook');
        expect(await say(cluster, `accept ${broken}`)).toContain(`annotated ${broken}`);

        await cluster.gateSays(/agent-4 has settled/);
        await expectNothingMoves(cluster);
        expect(observer.restarted).toEqual([broken, 'agent-4']);
        expect(await say(cluster, 'plan', 1)).toMatch(
          /Needs a person.*default\/db would have 1 of 3/,
        );
        const reasons = await cluster.run(
          'kubectl -n system-upgrade get events -o jsonpath={..reason}',
        );
        expect(reasons.split(' ')).toEqual(expect.arrayContaining(['Halted', 'Accepted']));

        await kubelets.breakPods(() => false);
        await expectCleanFinish(cluster);
        await finishedHistory(cluster);
        expect(await say(cluster, 'history')).toMatch(
          / accepted .*rollout is halted.*was accepted as it is\. By /,
        );
      },
    ));

  test('hooks run around each node, and one that fails halts with its log until it is retried or accepted', () =>
    withCluster({ ...controller, nodes: [...servers(1), ...agents(2)] }, async (cluster) => {
      const [log, mended] = ['hooks.log', 'mended'].map((name) => join(cluster.folder, name));
      const hook = (script: string) => ({
        image: HOOK_IMAGE,
        command: [
          'sh',
          '-ec',
          `echo "$RKE2_UPGRADE_HOOK $0 $RKE2_UPGRADE_FROM $RKE2_UPGRADE_TO $TEXT $TOKEN" >> ${log}; ${script}`,
        ],
        args: ['$(RKE2_UPGRADE_NODE)'],
        env: { TEXT: '$$ $(HOME)' },
        envFromSecret: 'lb',
        serviceAccountName: 'lb',
        timeout: '3s',
      });
      await cluster.run(`kubectl create namespace system-upgrade
        kubectl -n system-upgrade create secret generic lb --from-literal TOKEN=t`);
      await begin(cluster, {
        version: NEW,
        hooks: {
          beforeNode: hook(
            `[ $0 != agent-1 ] || [ -e ${mended} ] || { printf 'no \\033[2Jpool' >&2; exit 3; }`,
          ),
          afterNode: hook('[ $0 != agent-2 ] || { echo probing; exec sleep 60; }'),
        },
      });

      await cluster.untilHeld(
        'server-1',
        /beforeNode hook of server-1 was refused.*serviceaccount .*lb.* not found/,
      );
      await cluster.run('kubectl -n system-upgrade create serviceaccount lb');
      await cluster.gateSays(
        /the beforeNode hook of agent-1 has failed\. It last said: "no .\[2Jpool"/,
      );
      expect(await say(cluster, 'status', 1)).not.toContain('\u001b');
      expect(await say(cluster, 'accept agent-1', 2)).toContain('has not restarted');
      await expectNothingMoves(cluster, 2000);
      expect(cluster.observer.restarted).toEqual(['server-1']);
      const [pod] = [...cluster.kubelets.pods.values()].filter(
        ({ metadata }) => metadata.labels?.['rke2-upgrade/hook'],
      );
      expect(pod.spec).toMatchObject({ nodeName: 'server-1', serviceAccountName: 'lb' });

      writeFileSync(mended, '');
      await say(cluster, 'retry agent-1');
      await cluster.gateSays(
        /the afterNode hook of agent-2 has taken over 3s\. It last said: "probing"/,
      );
      expect(cluster.allComplete()).toBe(false);
      await say(cluster, 'accept agent-2');
      await expectCleanFinish(cluster);

      const runs = [
        'before server-1',
        'after server-1',
        'before agent-1',
        'before agent-1',
        'after agent-1',
        'before agent-2',
        'after agent-2',
      ];
      expect(readFileSync(log, 'utf8').trim().split('\n')).toEqual(
        runs.map((run) => `${run.replace(' ', 'Node ')} ${OLD} ${NEW} $$ $(HOME) t`),
      );
      await cluster.until(
        'the hooks to be removed',
        async () => !(await cluster.run('kubectl get pods -A -l rke2-upgrade/hook -o name')),
      );
    }));
}

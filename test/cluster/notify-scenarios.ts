/** These run in CI with a stand-in for SUC, and again under the real one. */
import { NEW } from '../support/synth';
import { CHANNEL_HOST, serveBehindProxy } from './harness/channel';
import { withCluster, type Cluster } from './harness/cluster';
import { begin, QUICK_GATE } from './harness/drivers';
import { expectCleanFinish } from './harness/expectations';
import { agents, servers } from './harness/nodes';
import { sleep } from './harness/processes';
import { Webhook, WEBHOOK_TOKEN } from './harness/webhook';

async function restartGate(cluster: Cluster, signal: NodeJS.Signals): Promise<void> {
  const [{ child }] = cluster.kubelets.running('gate');
  child.kill(signal);
  await cluster.until('a new gate', () =>
    cluster.kubelets.running('gate').some((run) => run.child !== child),
  );
  await sleep(2000);
}

export function notifyScenarios(controller: { suc?: boolean; standIn?: boolean }): void {
  test('a webhook gets each message once, across restarts of the gate and with two gates', () =>
    withCluster(
      {
        ...controller,
        nodes: [...servers(3), ...agents(2)],
        workloads: [{ name: 'db', on: ['agent-1', 'agent-2'] }],
      },
      async (cluster) => {
        const { kubelets } = cluster;
        const [plain, slack] = [new Webhook(), new Webhook()];
        const notify = [
          await plain.install(cluster, 'plain'),
          { ...(await slack.install(cluster, 'slack')), format: 'slack' },
        ];
        const hasGot = (event: string) =>
          cluster.until(event, () => plain.messages.some((one) => one.event === event));
        await kubelets.breakPods(
          ({ spec, metadata }) =>
            metadata.labels.app === 'db' && kubelets.machines.get(spec.nodeName).version === NEW,
        );
        await begin(cluster, {
          version: NEW,
          notify,
          clusterName: '<!channel> & $(HOME)',
          servers: { approval: true },
          gate: { ...QUICK_GATE, timeout: '20s' },
        });
        // At once, while the message may still be unmarked.
        await hasGot('stage');
        await restartGate(cluster, 'SIGTERM');
        await hasGot('awaiting-approval');
        await sleep(1000);
        await restartGate(cluster, 'SIGKILL');
        await cluster.run(
          'kubectl -n system-upgrade scale deployment rke2-upgrade-gate --replicas 2',
        );
        await cluster.run('rke2-rollout approve servers');
        await hasGot('halted');
        await sleep(1000);
        await restartGate(cluster, 'SIGKILL');
        await kubelets.breakPods(() => false);
        await expectCleanFinish(cluster);
        await hasGot('finished');
        await restartGate(cluster, 'SIGTERM');

        const broken = cluster.observer.restarted[3];
        expect(plain.events).toEqual([
          'started',
          'stage server-plan',
          'awaiting-approval server-plan',
          'stage agent-plan',
          `halted ${broken}`,
          `recovered ${broken}`,
          'finished',
        ]);
        expect(plain.messages[4]).toMatchObject({
          hold: 'halted',
          version: NEW,
          text: expect.stringContaining('StatefulSet default/db'),
        });
        expect(slack.messages).toHaveLength(7);
        expect(slack.messages[0].text).toBe(
          `&lt;!channel&gt; &amp; $(HOME): The rollout of ${NEW} has started, with 5 nodes to upgrade.`,
        );
      },
    ));

  test('dead webhooks hold nothing up and are never logged, and one behind the proxy and a private CA is reached', () =>
    withCluster({ ...controller, nodes: [...servers(1), ...agents(2)] }, async (cluster) => {
      const [silent, refusing, far] = [new Webhook(), new Webhook(), new Webhook()];
      [silent.status, refusing.status] = [undefined, 500];
      const { ca, tunnels, proxyPort } = await serveBehindProxy(far.answer, 'user:pw');
      const notify = [
        await silent.install(cluster, 'silent'),
        await refusing.install(cluster, 'refusing'),
        await far.install(cluster, 'far', `https://${CHANNEL_HOST}`),
        await new Webhook().install(cluster, 'garbled', 'not a URL'),
        { url: { secretName: 'absent', key: 'url' } },
      ];
      await cluster.run(
        `kubectl -n system-upgrade create secret generic proxy --from-literal url=http://user:pw@127.0.0.1:${proxyPort}`,
      );
      const proxy = { httpsProxy: { secretName: 'proxy', key: 'url' } };
      await begin(cluster, { version: NEW, notify, proxy, caBundle: ca });
      await expectCleanFinish(cluster);
      expect(refusing.messages).toEqual([]);

      refusing.status = 200;
      const all = ['started', 'stage server-plan', 'stage agent-plan', 'finished'];
      await cluster.until(
        'the last messages',
        () => far.messages.length + refusing.messages.length >= 2 * all.length,
      );
      expect([far.events, refusing.events]).toEqual([all, all]);
      expect(tunnels).toContain(`${CHANNEL_HOST}:443`);
      const lines = cluster.kubelets.logs.map(({ line }) => line).join('\n');
      for (const why of [
        /\[0].*ETIMEDOUT/,
        /\[1].*HTTP 500/,
        /\[3].*ERR_INVALID_URL/,
        /\[4].*Secret or its key is missing/,
      ])
        expect(lines).toMatch(why);
      expect(lines).not.toContain(WEBHOOK_TOKEN);
    }));

  test('a restart that takes the only API server away for good is posted all the same', () =>
    withCluster(
      { ...controller, nodes: servers(1, { restart: 'never-returns' }) },
      async (cluster) => {
        const webhook = new Webhook();
        await begin(cluster, {
          version: NEW,
          notify: [await webhook.install(cluster, 'hook')],
          gate: { ...QUICK_GATE, timeout: '8s' },
        });
        await cluster.until(
          'the restart',
          () => cluster.observer.restarted[0] && webhook.messages[1],
        );
        void cluster.kubelets.service.takeAway('server-1', 20_000);
        await cluster.until('the halt', () => webhook.events.includes('halted'));
        await sleep(3000);
        expect(webhook.events).toEqual(['started', 'stage server-plan', 'halted']);
        expect(webhook.messages[2].text).toMatch(/^The API server did not answer/);
      },
    ));
}

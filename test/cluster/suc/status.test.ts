import { NEW } from '../../support/synth';
import { serveChannel } from '../harness/channel';
import { withCluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { agents, names, servers } from '../harness/nodes';

test('--wait follows a rollout to its end, in plain lines', () =>
  withCluster(
    {
      suc: true,
      restartMs: 1500,
      nodes: [...servers(1), ...agents(3)],
      workloads: [{ name: 'db', on: names(agents(3)), warmUpMs: 2000 }],
    },
    async (cluster) => {
      await begin(cluster, { version: NEW, agents: { concurrency: 3 } });
      const { code, stdout } = await cluster.cli('status --wait --timeout 2m');
      expect(code).toBe(0);
      expect(cluster.observer.servingCount('db')).toBe(3);
      for (const line of [
        /server-1 restarting/,
        /agent-\d settling/,
        /agent-\d held: StatefulSet default\/db would have 1 of 3/,
        /Finished: 4 of 4 nodes done.\n$/,
      ])
        expect(stdout).toMatch(line);
    },
  ));

test('--wait exits 1 at its timeout, and at a halt', () =>
  withCluster(
    { suc: true, nodes: [...servers(1), ...agents(1, { restart: 'stays-old' })] },
    async (cluster) => {
      await begin(cluster, { version: NEW, gate: { ...QUICK_GATE, timeout: '8s' } });
      expect(await cluster.cli('status --wait --timeout 1s')).toMatchObject({
        code: 1,
        stderr: 'rke2-rollout: gave up after 1s\n',
      });
      const { code, stdout } = await cluster.cli('status --wait -o json');
      expect(code).toBe(1);
      expect(JSON.parse(stdout)).toMatchObject({
        state: 'halted',
        nodes: [
          { state: 'done' },
          { state: 'failed', reason: expect.stringContaining('still reports v1.34.9') },
        ],
      });
    },
  ));

test('a channel that cannot be read, and an image that cannot be pulled, are explained', () =>
  withCluster({ suc: true, nodes: servers(1) }, async (cluster) => {
    const says = (words: RegExp) =>
      cluster.until(`status to say ${words}`, async () =>
        words.test((await cluster.cli('status -o json')).stdout),
      );
    await cluster.install({
      channel: await serveChannel((_, response) => response.writeHead(502).end()),
    });
    await says(/channel-unresolved[^]*HTTPS_PROXY/);
    await cluster.install({ version: 'v1.34.99+rke2r1', gate: false });
    await says(/rke2-upgrade:v1\.34\.99-rke2r1 cannot be pulled/);
    await cluster.install({ version: NEW, gate: false });
    await says(/the Job for v1\.34\.99\+rke2r1 is still there/);
    const { remedy } = JSON.parse((await cluster.cli('status -o json')).stdout).nodes[0];
    await cluster.run(remedy.slice(remedy.indexOf('kubectl')));
    expect((await cluster.cli('status --wait --timeout 1m')).code).toBe(0);
  }));

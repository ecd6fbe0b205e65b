import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../harness/cluster';
import { issueToken } from '../harness/pod-environment';
import { sleep } from '../harness/processes';
import { NODE_FAULTS } from './node-faults';
import type { Trial } from './trial';

const LEDGER = '/api/v1/namespaces/system-upgrade/configmaps/rke2-upgrade-ledger';

const clockFile = (cluster: Cluster, node: string) => join(cluster.folder, `clock-${node}`);

/** Lets a fault move the clock of a node, also under a running gate. */
export function useSettableClocks(cluster: Cluster): void {
  const preload = join(cluster.folder, 'clock.js');
  writeFileSync(
    preload,
    `
    const [fs, now] = [require('node:fs'), Date.now];
    let offset = 0;
    const read = () => { offset = fs.existsSync(process.env.CLOCK) ? Number(fs.readFileSync(process.env.CLOCK, 'utf8')) : 0; };
    read();
    setInterval(read, 500).unref();
    Date.now = () => now() + offset;`,
  );
  cluster.kubelets.extraEnv = ({ machine }) => ({
    NODE_OPTIONS: `--require ${preload}`,
    CLOCK: clockFile(cluster, machine.spec.name),
  });
}

export const FAULTS: Record<string, (trial: Trial) => Promise<unknown>> = {
  'API down': ({ proxy, random }) => proxy.be('down', random.between(1000, 8000)),
  'API slow': ({ proxy, random }) => proxy.be('slow', random.between(2000, 8000)),
  'API 429': ({ proxy, random }) => proxy.be('throttling', random.between(1000, 6000)),
  'watches expired': async ({ proxy }) => proxy.expireWatches(),
  'gate killed': async ({ cluster, random }) =>
    random
      .pick(
        await cluster
          .until(
            'a gate',
            () => cluster.kubelets.running('gate').length > 0 && cluster.kubelets.running('gate'),
            3000,
          )
          .catch(() => [undefined]),
      )
      ?.child.kill('SIGKILL'),
  async 'gate killed at each write'({ cluster, proxy, random }) {
    proxy.onWritten = ({ url }) => {
      if (!url.includes('fieldManager=rke2-upgrade-gate') || /events|plans/.test(url)) return;
      for (const { child } of cluster.kubelets.running('gate')) child.kill('SIGKILL');
    };
    await sleep(random.between(8000, 20_000));
    proxy.onWritten = () => undefined;
  },
  'second gate': ({ cluster }) =>
    cluster.run('kubectl -n system-upgrade scale deployment rke2-upgrade-gate --replicas 2'),
  'controller killed': async ({ cluster }) =>
    cluster.kubelets.running('system-upgrade-controller')[0]?.child.kill('SIGKILL'),
  async 'Job deleted'({ cluster, random }) {
    const active = (await cluster.jobs()).filter(({ status }) => status.active);
    if (active.length === 0) return;
    const { metadata } = random.pick<any>(active);
    await cluster.run(
      `kubectl -n system-upgrade delete job ${metadata.name} --wait=false --ignore-not-found`,
    );
  },
  'ledger deleted': ({ cluster }) => cluster.client.delete(LEDGER).catch(() => undefined),
  'ledger corrupt': ({ cluster, random }) =>
    cluster.client
      .patch(LEDGER, {
        data: {
          'ledger.json': random.pick([
            '{"format":1,"cla',
            '[]',
            '{"format":1,"claims":[{"node":7}]}',
          ]),
        },
      })
      .catch(() => undefined),
  async 'tokens rotated'({ cluster, proxy }) {
    for (const run of cluster.kubelets.running('gate')) {
      const file = join(run.runFolder, 'secrets/kubernetes.io/serviceaccount/token');
      const [old, fresh] = [
        readFileSync(file, 'utf8'),
        await issueToken(cluster.client, run.pod).catch(() => undefined),
      ];
      if (!fresh || fresh === old || run.container !== 'gate') continue;
      writeFileSync(`${file}.new`, fresh);
      renameSync(`${file}.new`, file);
      proxy.revoked.add(old);
    }
    proxy.expireWatches();
  },
  ...NODE_FAULTS,
  'target changed': (trial) => trial.commit(trial.random.pick(trial.otherTargets)),
  'manifests applied again': (trial) => trial.commit(),
  async 'pools edited'(trial) {
    const { random } = trial;
    const poolOf = (name: string) => ({
      name,
      nodeLabel: {
        key: 'kubernetes.io/hostname',
        values: random.some(['agent-1', 'agent-2', 'agent-3', 'agent-4'], 2),
      },
    });
    await trial.commit({ pools: [poolOf('canary')] });
    await sleep(random.between(0, 15_000));
    await trial.commit({ pools: random.pick([[], [poolOf('canary')], [poolOf('early')]]) });
  },
  async 'no Job appears'(trial) {
    const { cluster, random } = trial;
    await cluster.run('kubectl -n system-upgrade create quota none --hard count/jobs.batch=0');
    trial.isJobless = true;
    if (random.between(0, 2) === 0) return;
    await sleep(random.between(5000, 25_000));
    await cluster.run('kubectl -n system-upgrade delete quota none');
  },
  async 'hook fails'(trial) {
    const { cluster, random } = trial;
    const file = trial.hookSwitch(random.pick(['beforeNode', 'afterNode']));
    writeFileSync(file, '');
    await cluster.until('a hook to fail', () => trial.failedHooks[0], 30_000).catch(() => '');
    if (random.between(0, 2) === 0) return;
    rmSync(file);
    await sleep(random.between(2000, 6000));
    for (const failed of trial.failedHooks) await cluster.cli(`retry ${failed.split(' ')[1]}`);
  },
  async 'webhook fails'({ webhook, random }) {
    webhook.status = random.pick([undefined, 429, 500]);
    await sleep(random.between(5000, 25_000));
    webhook.status = 200;
  },
  async 'clocks off'({ cluster, random }) {
    for (const node of random.some([...cluster.kubelets.machines.keys()], 4))
      writeFileSync(
        clockFile(cluster, node),
        String(random.pick([-1, 1]) * random.between(2, 45) * 60_000),
      );
  },
};

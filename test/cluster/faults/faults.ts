import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Random } from '../../support/random';
import { NEW, OLD } from '../../support/synth';
import type { ApiProxy } from '../harness/api-proxy';
import type { Cluster } from '../harness/cluster';
import { issueToken } from '../harness/pod-environment';
import { sleep } from '../harness/processes';

const LEDGER = '/api/v1/namespaces/system-upgrade/configmaps/rke2-upgrade-ledger';

/** One seed's cluster, and what has been done to it. */
export interface Trial {
  cluster: Cluster;
  proxy: ApiProxy;
  random: Random;
  props: { version: string };
  dead: Set<string>;
  /** Nodes that were admitted before another's loss could be seen. What their restart breaches is not our doing. */
  excused: Set<string>;
}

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

async function loseNode(trial: Trial, name: string, lose: () => Promise<void>): Promise<void> {
  const { cluster, excused, proxy } = trial;
  const machine = cluster.kubelets.machines.get(name);
  const admitted = () =>
    cluster
      .nodes()
      .filter(({ metadata }) => metadata.annotations?.['rke2-upgrade/claim'])
      .forEach(({ metadata }) => excused.add(metadata.name));
  admitted();
  cluster.observer.excusing(() =>
    cluster.kubelets.workloads(machine).forEach((run) => void run.stop()),
  );
  await lose();
  await sleep(proxy.mode === 'slow' ? 5000 : 500);
  admitted();
}

/** A node in mid-restart would boot again in the simulation, whatever is done to it. */
const standing = ({ cluster }: Trial) =>
  [...cluster.kubelets.machines.values()].filter(({ up }) => up);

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
  'node added': ({ cluster }) => cluster.join({ name: 'agent-new', role: 'agent', version: OLD }),
  async 'node deleted'(trial) {
    const { name } = trial.random.pick(
      standing(trial).filter(({ spec }) => spec.role === 'agent'),
    ).spec;
    await loseNode(trial, name, () => trial.cluster.kubelets.remove(name));
  },
  async 'node dead'(trial) {
    const machine = trial.random.pick(standing(trial));
    const { name } = machine.spec;
    trial.dead.add(name);
    // The controller and the gate would move to another server.
    const stopJobs = () =>
      [...trial.cluster.kubelets.runs.values()]
        .filter((run) => run.machine === machine && run.pod.metadata.labels?.['job-name'])
        .map((run) => run.stop());
    await loseNode(
      trial,
      name,
      async () => void (await Promise.all([...stopJobs(), machine.goSilent()])),
    );
  },
  'target changed'({ cluster, props, random }) {
    props.version = random.pick([
      NEW.replace('r1', 'r2'),
      'v1.34.11+rke2r1',
      'v1.35.7+rke2r1',
      OLD,
    ]);
    return cluster.install(props);
  },
  'manifests applied again': ({ cluster, props }) => cluster.install(props),
  async 'clocks off'({ cluster, random }) {
    for (const node of random.some([...cluster.kubelets.machines.keys()], 4))
      writeFileSync(
        clockFile(cluster, node),
        String(random.pick([-1, 1]) * random.between(2, 45) * 60_000),
      );
  },
};

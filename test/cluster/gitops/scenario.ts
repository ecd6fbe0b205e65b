import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEW, OLD, parseYaml } from '../../support/synth';
import type { Cluster } from '../harness/cluster';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, names, servers } from '../harness/nodes';
import { HOOK_IMAGE } from '../harness/process-run';
import { kubeProgram, programFrom, sleep } from '../harness/processes';

/** Restarts that outlast the time in which a commit is applied, so that a pause lands in mid-rollout. */
export const STAGING = {
  suc: true,
  restartMs: 25_000,
  nodes: [...servers(1), ...agents(3)],
  workloads: [{ name: 'db', on: names(agents(3)), warmUpMs: 3000, mayLose: 1 }],
};
export const ABOUT_A_MINUTE_MS = 70_000;

export function startTool(cluster: Cluster, program: string, args: string[], env = {}): void {
  const folder = programFrom(
    'GITOPS_BIN',
    'a folder with argocd, redis-server, source-controller and kustomize-controller',
  );
  const PATH = [folder, kubeProgram(''), process.env.PATH].join(':');
  const options = {
    cwd: cluster.folder,
    env: {
      PATH,
      HOME: cluster.folder,
      TMPDIR: cluster.folder,
      KUBECONFIG: cluster.kubeconfig,
      ...env,
    },
  };
  cluster.processes.daemon(
    join(folder, program),
    args,
    join(cluster.folder, `${program}.log`),
    options,
  );
}

export function installCrds(cluster: Cluster, group: string): Promise<void> {
  const folder = programFrom('GITOPS_CRDS', 'a folder with the CRDs of Argo CD and of Flux');
  return cluster.applyCrds(
    readdirSync(folder)
      .flatMap((file) => parseYaml(readFileSync(join(folder, file), 'utf8')))
      .filter(({ spec }) => spec.group.endsWith(group)),
  );
}

/** Props with a hook that halts the first node, and passes when it is retried. */
export function failsOnce({ folder }: Cluster) {
  const command = ['sh', '-c', '! mkdir "$0"', join(folder, 'has-failed')];
  return { hooks: { afterNode: { image: HOOK_IMAGE, command } } };
}

export interface Tool {
  commit(version: string, staging?: object): Promise<string>;
  isHealthyAt(revision: string): Promise<boolean>;
  /** Makes it compare Git with the cluster now, and waits until it has. */
  reconcile(): Promise<void>;
}

export const isPaused = async ({ client }: Cluster) =>
  JSON.parse(
    (await client.get('/api/v1/namespaces/system-upgrade/configmaps/rke2-upgrade-settings')).data[
      'settings.json'
    ],
  ).paused;

/** A fresh install, a restart of the controller, and a bump with a pause in the middle. */
export async function followsGit(
  cluster: Cluster,
  tool: Tool,
  installed: string,
  whilePaused = async () => undefined,
): Promise<void> {
  await cluster.until('a healthy install', () => tool.isHealthyAt(installed), 180_000);
  await cluster.followPlans();
  await expectCleanFinish(cluster, { version: OLD });

  const crd = () =>
    cluster.client.get(
      '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/plans.upgrade.cattle.io',
    );
  const killedAt = Date.now();
  cluster.kubelets.running('system-upgrade-controller')[0].child.kill('SIGKILL');
  await cluster.until('the controller to return', () =>
    cluster.kubelets.logs.some(
      ({ at, line }) => at > killedAt && line.includes('Kind=Plan controller'),
    ),
  );
  const before = await crd();
  await tool.reconcile();
  expect(await crd()).toEqual(before);
  await cluster.until('no drift', () => tool.isHealthyAt(installed));

  let revision = await tool.commit(NEW);
  const healthy = (async () => {
    while (!(await tool.isHealthyAt(revision))) await sleep(200);
    return Date.now();
  })();
  healthy.catch(() => undefined);
  await cluster.until('the server', () => cluster.observer.restarted[0]);
  await cluster.gateSays(/server-1 has settled/);

  for (const paused of [true, false]) {
    revision = await tool.commit(NEW, { paused });
    await cluster.until(
      `paused: ${paused}`,
      async () => (await isPaused(cluster)) === paused,
      ABOUT_A_MINUTE_MS,
    );
    if (!paused) break;
    await cluster.until('the node under way', () =>
      cluster.observer.restarts.every(({ backAt }) => backAt),
    );
    await expectNothingMoves(cluster, 8000);
    expect(Object.values(cluster.versions())).toContain(OLD);
    await whilePaused();
  }
  await expectCleanFinish(cluster);
  expect(await healthy).toBeGreaterThan(
    cluster.kubelets.logs.findLast(({ line }) => /agent-\d has settled/.test(line)).at,
  );
}

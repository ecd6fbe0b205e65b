import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node' with { 'resolution-mode': 'import' };
import { messageOf } from '../../kube/api';
import { CannotRun } from '../cannot-run';

export interface KubeconfigFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** The context that the client makes up when it finds no kubeconfig. */
const MADE_UP_CONTEXT = 'loaded-context';

async function load(kubeconfig: string | undefined): Promise<KubeConfig> {
  // The package's index also loads a class for every API, which would double the command's start-up.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  const listed = process.env.KUBECONFIG
    ? process.env.KUBECONFIG.split(delimiter).filter((file) => existsSync(file))
    : undefined;
  const files = kubeconfig ? [kubeconfig] : listed;
  if (!files) config.loadFromDefault();
  // The client's own merge lets the last file win, and so reads another cluster than kubectl does.
  for (const file of files ?? []) {
    const part = new KubeConfig();
    part.loadFromFile(file);
    config.loadFromOptions({
      clusters: [...config.clusters, ...part.clusters],
      users: [...config.users, ...part.users],
      contexts: [...config.contexts, ...part.contexts],
      currentContext: config.currentContext || part.currentContext,
    });
  }
  return config;
}

export async function chooseCluster({
  kubeconfig,
  context,
}: KubeconfigFlags): Promise<{ config: KubeConfig; server: string }> {
  const config = await load(kubeconfig).catch((error: unknown) => {
    throw new CannotRun(`cannot read the kubeconfig: ${messageOf(error)}`);
  });
  const known = config
    .getContexts()
    .map(({ name }) => name)
    .filter((name) => name !== MADE_UP_CONTEXT);
  if (known.length === 0)
    throw new CannotRun(
      'found no kubeconfig; give --kubeconfig, or --from with saved kubectl output',
    );
  if (context) config.setCurrentContext(context);
  const server = config.getCurrentCluster()?.server.replace(/\/$/, '');
  if (!server)
    throw new CannotRun(
      `the kubeconfig has no context '${config.getCurrentContext() ?? ''}'; give --context (it has: ${known.join(', ')})`,
    );
  return { config, server };
}

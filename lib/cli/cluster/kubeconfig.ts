import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node' with { 'resolution-mode': 'import' };
import { messageOf } from '../../kube/api';
import { someOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';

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

export interface Context {
  readonly name: string;
  /** A configuration whose current context is this one. */
  open(): { config: KubeConfig; server: string };
}

/** Those named, or all, or else the current one. */
export async function chooseContexts(
  kubeconfig: string | undefined,
  names?: readonly string[] | 'all',
): Promise<Context[]> {
  const whole = await load(kubeconfig).catch((error: unknown) => {
    throw new CannotRun(`cannot read the kubeconfig: ${messageOf(error)}`);
  });
  const known = whole
    .getContexts()
    .map(({ name }) => name)
    .filter((name) => name !== MADE_UP_CONTEXT);
  if (known.length === 0)
    throw new CannotRun(
      'found no kubeconfig; give --kubeconfig, or --from with saved kubectl output',
    );

  const open = (name: string) => {
    const config = new (whole.constructor as typeof KubeConfig)();
    config.loadFromOptions({ ...whole, currentContext: name });
    const server = config.getCurrentCluster()?.server.replace(/\/$/, '');
    if (!server)
      throw new CannotRun(
        `the kubeconfig has no context '${name}'; give --context (it has: ${someOf(known, 20)})`,
      );
    return { config, server };
  };
  const chosen = names === 'all' ? known : (names ?? [whole.getCurrentContext() ?? '']);
  return [...new Set(chosen)].map((name) => ({ name, open: () => open(name) }));
}

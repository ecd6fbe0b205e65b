import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node' with { 'resolution-mode': 'import' };
import { parse } from 'yaml';
import { readText } from '../../files/text';
import { messageOf } from '../../kube/api';
import { someOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';

const LIMIT_MIB = 20;

interface Users {
  readonly users?: readonly { readonly user?: Record<string, unknown> }[];
}

/** The client overlooks kubectl's `tokenFile`, and reads the same file for its own in-cluster login. */
function withTokenFiles(file: string): string {
  const config = (parse(readText(file, LIMIT_MIB), { prettyErrors: false }) ?? {}) as Users;
  for (const { user } of config.users ?? []) {
    if (typeof user?.tokenFile !== 'string') continue;
    const tokenFile = resolve(dirname(file), user.tokenFile);
    Object.assign(user, {
      token: undefined,
      'auth-provider': { name: 'tokenFile', config: { tokenFile } },
    });
  }
  return JSON.stringify(config);
}

async function load(kubeconfig: string | undefined): Promise<KubeConfig> {
  // The package's index also loads a class for every API.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  const listed = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const files = kubeconfig ? [kubeconfig] : listed.filter((file) => existsSync(file));
  if (files.length === 0 && process.env.KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  // The client's own merge lets the last file win, and so reads another cluster than kubectl does.
  for (const file of files) {
    const part = new KubeConfig();
    part.loadFromString(withTokenFiles(file));
    part.makePathsAbsolute(dirname(file));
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
  const known = whole.getContexts().map(({ name }) => name);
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

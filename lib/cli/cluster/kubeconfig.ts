import { request as plainRequest } from 'node:http';
import { Agent, request as secureRequest, type RequestOptions } from 'node:https';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Api, messageOf, type Transport } from '../../kube/api';
import { CannotRun } from '../cannot-run';

export interface KubeconfigFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** The context that the client makes up when it finds no kubeconfig. */
const MADE_UP_CONTEXT = 'loaded-context';

export async function connect({ kubeconfig, context }: KubeconfigFlags): Promise<{ api: Api; server: string }> {
  // The package's index also loads a class for every API, which would double the command's start-up.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault();
  } catch (error) {
    throw new CannotRun(`cannot read the kubeconfig: ${messageOf(error)}`);
  }
  if (config.getCurrentContext() === MADE_UP_CONTEXT) throw new CannotRun('found no kubeconfig; give --kubeconfig, or --from with saved kubectl output');
  if (context) config.setCurrentContext(context);
  const server = config.getCurrentCluster()?.server.replace(/\/$/, '');
  if (!server) {
    const known = config.getContexts().map(({ name }) => name).join(', ') || 'none';
    throw new CannotRun(`the kubeconfig has no context '${config.getCurrentContext() ?? ''}'; give --context (it has: ${known})`);
  }

  const keptAlive = new Agent({ keepAlive: true });
  // One at a time, so that a login plugin runs once and the other requests get its cached answer.
  let authenticated: Promise<unknown> = Promise.resolve();
  const transport: Transport = async ({ method, path, headers, body, signal }) => {
    const options: RequestOptions = { method, signal, headers: { ...headers, 'accept-encoding': 'gzip' } };
    const applied = authenticated.then(() => config.applyToHTTPSOptions(options));
    authenticated = applied.catch(() => undefined);
    await applied;
    const secure = server.startsWith('https:');
    if (secure && !config.getCurrentCluster()?.proxyUrl) options.agent = keptAlive;
    return new Promise((resolve, reject) => {
      (secure ? secureRequest : plainRequest)(server + path, options, (response) => {
        const zipped = response.headers['content-encoding'] === 'gzip';
        resolve({ status: response.statusCode ?? 0, date: response.headers.date, body: zipped ? pipeline(response, createGunzip(), () => undefined) : response });
      }).on('error', reject).end(body);
    });
  };
  return { api: new Api(transport), server };
}

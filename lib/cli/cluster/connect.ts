import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { request as plainRequest } from 'node:http';
import { Agent, request as secureRequest, type RequestOptions } from 'node:https';
import { BlockList, isIPv4 } from 'node:net';
import { pipeline } from 'node:stream';
import { createSecureContext } from 'node:tls';
import { createGunzip } from 'node:zlib';
import type { KubeConfig } from '@kubernetes/client-node' with { 'resolution-mode': 'import' };
import { getProxyForUrl } from 'proxy-from-env';
import { Api, messageOf, type Transport } from '../../kube/api';
import { CannotRun } from '../cannot-run';
import type { Context } from './kubeconfig';

/** Long enough that one look at a token serves a whole snapshot. */
const LOGIN_REUSED_MS = 10_000;
/** Handshakes are most of what a small cluster costs. */
const SOCKETS_IN_A_FLEET = 2;

export interface Connection {
  readonly api: Api;
  readonly server: string;
}

async function givenUp(signal: AbortSignal): Promise<never> {
  await once(signal, 'abort');
  throw new Error(
    "the kubeconfig's login plugin did not answer; if it asks a question, log in with kubectl first",
  );
}

/** As kubectl does, lets a login plugin show its messages, and on a terminal ask its questions. */
function letPluginTalk(config: KubeConfig, interactive: boolean): void {
  const { apiVersion } = (config.getCurrentUser()?.exec ?? {}) as { apiVersion?: string };
  const info = JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive } });
  const execFn = (command: string, args: string[], { env = process.env }: SpawnOptions) => {
    const stdio: SpawnOptions['stdio'] = [interactive ? 'inherit' : 'ignore', 'pipe', 'pipe'];
    const child = spawn(command, args, { env: { ...env, KUBERNETES_EXEC_INFO: info }, stdio });
    child.stderr?.on('data', (said: Buffer) => process.stderr.write(said));
    return child;
  };
  Object.assign((config as unknown as { execAuth: object }).execAuth, { execFn });
}

/** As for kubectl, the kubeconfig's own proxy comes first, and loopback needs none. */
function useProxyVariables(config: KubeConfig, server: string): void {
  const cluster = config.getCurrentCluster();
  const isLoopback = /^https?:\/\/(localhost|127\.[\d.]+|\[::1\])(:|\/|$)/.test(server);
  if (cluster && !cluster.proxyUrl && !isLoopback && !isInDirectRange(server))
    Object.assign(cluster, { proxyUrl: getProxyForUrl(server) || undefined });
}

/** NO_PROXY often has CIDRs, which kubectl heeds and the library does not. */
function isInDirectRange(server: string): boolean {
  const direct = new BlockList();
  for (const entry of (process.env.NO_PROXY ?? process.env.no_proxy ?? '').split(',')) {
    const [, address = '', bits] = /^\s*([\d.]+)\/(\d|[12]\d|3[0-2])\s*$/.exec(entry) ?? [];
    if (isIPv4(address)) direct.addSubnet(address, Number(bits));
  }
  return direct.check(new URL(server).hostname);
}

export async function connect(context: Context, isInFleet = false): Promise<Connection> {
  const { config, server } = context.open();
  const secure = server.startsWith('https:');
  const interactive = !isInFleet && process.stdin.isTTY === true;
  letPluginTalk(config, interactive);
  useProxyVariables(config, server);
  const { proxyUrl = '' } = config.getCurrentCluster() ?? {};
  const isSocks = proxyUrl.startsWith('socks');
  const keptAlive = new Agent({
    keepAlive: true,
    // Node.js hangs up on the client library's own tunnel if the server answers very quickly.
    proxyEnv: proxyUrl && !isSocks ? { HTTPS_PROXY: proxyUrl } : undefined,
    maxSockets: isInFleet ? SOCKETS_IN_A_FLEET : Infinity,
  });

  async function logIn(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    // As kubectl does, it sends no credentials in the clear.
    if (!secure) return options;
    await config.applyToHTTPSOptions(options);
    // A token file often ends in a line break.
    const headers = Object.fromEntries(
      Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value).trim()]),
    );
    if (isSocks) return { ...options, headers };
    return {
      ...options,
      headers,
      agent: keptAlive,
      ...{ secureContext: createSecureContext(options) },
    };
  }

  let login = { at: performance.now(), options: logIn() };
  login.options.catch(() => undefined);
  // A person may take longer than a request is allowed to.
  if (interactive) {
    await login.options.catch((error: unknown) => {
      throw new CannotRun(`cannot log in to ${server}: ${messageOf(error)}`);
    });
  }
  const transport: Transport = async ({ method, path, headers, body, signal }) => {
    if (performance.now() - login.at > LOGIN_REUSED_MS)
      login = { at: performance.now(), options: logIn() };
    const credentials = await Promise.race([login.options, givenUp(signal)]);
    const options = {
      ...credentials,
      method,
      signal,
      headers: { ...(credentials.headers as object), ...headers, 'accept-encoding': 'gzip' },
    };
    return new Promise((resolve, reject) => {
      (secure ? secureRequest : plainRequest)(server + path, options, (response) => {
        const zipped = response.headers['content-encoding'] === 'gzip';
        resolve({
          status: response.statusCode ?? 0,
          date: response.headers.date,
          body: zipped ? pipeline(response, createGunzip(), () => undefined) : response,
        });
      })
        .on('error', reject)
        .end(body);
    });
  };
  return { api: new Api(transport), server };
}

import { once } from 'node:events';
import { request as plainRequest } from 'node:http';
import { Agent, request as secureRequest, type RequestOptions } from 'node:https';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { Api, type Transport } from '../../kube/api';
import type { Context } from './kubeconfig';

/** Long enough that one run of a login plugin serves a whole snapshot. */
const LOGIN_REUSED_MS = 10_000;

async function givenUp(signal: AbortSignal): Promise<never> {
  await once(signal, 'abort');
  throw new Error(
    "the kubeconfig's login plugin did not answer; if it asks a question, log in with kubectl first",
  );
}

export interface Connection {
  readonly api: Api;
  readonly server: string;
}

export function connect(context: Context, maxSockets = Infinity): Connection {
  const { config, server } = context.open();
  const secure = server.startsWith('https:');
  const keptAlive = new Agent({ keepAlive: true, maxSockets });

  async function logIn(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    // As kubectl does, it sends no credentials in the clear.
    if (!secure) return options;
    await config.applyToHTTPSOptions(options);
    return config.getCurrentCluster()?.proxyUrl ? options : { ...options, agent: keptAlive };
  }

  let login = { at: -Infinity, options: Promise.resolve<RequestOptions>({}) };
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

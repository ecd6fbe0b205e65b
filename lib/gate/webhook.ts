import { existsSync, readdirSync, readFileSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { rootCertificates } from 'node:tls';
import { CA_BUNDLE_FOLDER, WEBHOOK_FOLDER } from '../rules/names';

export const POST_TIMEOUT_MS = 10_000;

function trustedCertificates(): string[] {
  const files = existsSync(CA_BUNDLE_FOLDER) ? readdirSync(CA_BUNDLE_FOLDER) : [];
  const own = files
    .filter((file) => file.endsWith('.pem'))
    .map((file) => readFileSync(`${CA_BUNDLE_FOLDER}/${file}`, 'utf8'));
  return [...rootCertificates, ...own];
}

function send(url: URL, body: string): Promise<number> {
  const { Agent, request } = url.protocol === 'http:' ? http : https;
  const options = { proxyEnv: process.env, ca: trustedCertificates() };
  const headers = { 'content-type': 'application/json' };
  const signal = AbortSignal.timeout(POST_TIMEOUT_MS);
  return new Promise((resolve, reject) => {
    // A request that is still waiting for its proxy does not heed the signal.
    signal.addEventListener('abort', () =>
      reject(Object.assign(new Error(), { code: 'ETIMEDOUT' })),
    );
    request(url, { method: 'POST', agent: new Agent(options), headers, signal }, (response) => {
      resolve(response.statusCode ?? 0);
      response.destroy();
    })
      .on('error', reject)
      .end(body);
  });
}

/** Returns what went wrong, if anything. That never quotes an error, which could hold the URL. */
export async function post(webhook: number, message: object): Promise<string | undefined> {
  const file = `${WEBHOOK_FOLDER}/${webhook}`;
  if (!existsSync(file)) return 'its Secret or its key is missing';
  try {
    // The kubelet keeps the file current, so it is read for each message.
    const status = await send(new URL(readFileSync(file, 'utf8').trim()), JSON.stringify(message));
    return status >= 200 && status < 300 ? undefined : `HTTP ${status}`;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code ?? 'an error with no code';
  }
}

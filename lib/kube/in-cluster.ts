import { readFileSync } from 'node:fs';
import { connect, type ClientHttp2Session } from 'node:http2';
import { isIPv6 } from 'node:net';
import type { Transport } from './api';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';
/** Below the 100 streams that every API server allows on a connection. */
const STREAMS_PER_CONNECTION = 90;
const PING_MS = 5000;

interface Connection {
  readonly session: ClientHttp2Session;
  streams: number;
}

const serviceAccountFile = (name: string): string =>
  readFileSync(`${SERVICE_ACCOUNT}/${name}`, 'utf8').trim();

export const ownNamespace = (): string => serviceAccountFile('namespace');

function open(): Connection {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port } = process.env;
  const session = connect(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`, {
    ca: serviceAccountFile('ca.crt'),
  });
  // A watch on a dead connection looks just like a quiet cluster, so silence has to be disproved.
  let answered = true;
  const pings = setInterval(() => {
    if (!answered) session.destroy(new Error('the API server stopped answering'));
    answered = false;
    if (!session.destroyed && !session.connecting)
      session.ping((error) => {
        answered = !error;
      });
  }, PING_MS);
  session.on('connect', () => {
    answered = true;
  });
  session.on('close', () => clearInterval(pings));
  // Each stream gets the same error, and is where it is handled.
  session.on('error', () => undefined);
  return { session, streams: 0 };
}

/** HTTP/2 with the pod's own token: all of a gate's watches share a connection. */
export function inClusterTransport(): Transport {
  let connections: Connection[] = [];
  return ({ method, path, headers, body, signal }) =>
    new Promise((resolve, reject) => {
      connections = connections.filter(({ session }) => !session.closed && !session.destroyed);
      const connection =
        connections.find(({ streams }) => streams < STREAMS_PER_CONNECTION) ?? open();
      if (!connections.includes(connection)) connections.push(connection);

      // The kubelet rotates the token, so it is read for each request.
      const authorization = `Bearer ${serviceAccountFile('token')}`;
      const stream = connection.session.request(
        {
          ':method': method,
          ':path': path,
          authorization,
          'user-agent': 'rke2-upgrade-gate',
          ...headers,
        },
        { signal, endStream: false },
      );
      connection.streams++;
      stream.on('close', () => {
        connection.streams--;
        reject(new Error('the connection closed'));
      });
      stream.on('error', reject);
      stream.on('response', (response) =>
        resolve({ status: response[':status'] ?? 0, date: response.date, body: stream }),
      );
      stream.end(body);
    });
}

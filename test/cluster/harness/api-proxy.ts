import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { Agent, request } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { join } from 'node:path';
import type { Cluster } from './cluster';
import { sleep } from './processes';

const EXPIRED = {
  type: 'ERROR',
  object: {
    kind: 'Status',
    apiVersion: 'v1',
    metadata: {},
    status: 'Failure',
    reason: 'Expired',
    code: 410,
    message: 'too old resource version',
  },
};

/** Stands between the cluster's pods and its API server, to record what they ask and to fail them. */
export class ApiProxy {
  mode: 'well' | 'down' | 'slow' | 'throttling' = 'well';
  readonly revoked = new Set<string>();
  readonly requests: string[] = [];
  /** Called once a write has been made, before its answer is passed on. */
  onWritten: (request: Http2ServerRequest) => void = () => undefined;
  private readonly sockets = new Set<Socket>();
  private readonly expiries = new Set<() => void>();
  private readonly agent: Agent;

  constructor(private readonly cluster: Cluster) {
    this.agent = new Agent({ keepAlive: true, ca: cluster.client.ca });
  }

  async start(): Promise<this> {
    const { folder, client, kubelets } = this.cluster;
    const server = createSecureServer(
      { cert: client.ca, key: readFileSync(join(folder, 'apiserver.key')), allowHTTP1: true },
      (from, to) => this.serve(from, to),
    );
    server.on('connection', (socket: Socket) => {
      if (this.mode === 'down') socket.destroy();
      else this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    kubelets.service.upstreamPort = (server.address() as AddressInfo).port;
    return this;
  }

  async be(mode: ApiProxy['mode'], forMs: number): Promise<void> {
    this.mode = mode;
    if (mode === 'down') this.sockets.forEach((socket) => socket.destroy());
    await sleep(forMs);
    if (this.mode === mode) this.mode = 'well';
  }

  expireWatches(): void {
    this.expiries.forEach((expire) => expire());
  }

  private serve(from: Http2ServerRequest, to: Http2ServerResponse): void {
    this.requests.push(`${from.method} ${decodeURIComponent(from.url)}`);
    const refuse = (status: number) => void to.writeHead(status, { 'retry-after': '1' }).end();
    if (this.revoked.has(from.headers.authorization?.slice('Bearer '.length))) return refuse(401);
    if (this.mode === 'throttling') return refuse(429);

    // Each piece is late by the same time, and stays in order.
    let sent: Promise<unknown> = Promise.resolve();
    const send = (step: () => unknown) => {
      sent = Promise.all([sent, this.mode === 'slow' && sleep(1500)])
        .then(step)
        .catch(() => undefined);
    };
    const headers = Object.fromEntries(
      Object.entries(from.headers).filter(([name]) => !name.startsWith(':')),
    );
    // HTTP/2 needs no length. Without this, a DELETE would lose its options.
    if (from.method !== 'GET' && !headers['content-length'])
      headers['transfer-encoding'] = 'chunked';
    const upstream = request(
      {
        host: '127.0.0.1',
        port: this.cluster.client.port,
        method: from.method,
        path: from.url,
        headers,
        agent: this.agent,
      },
      (answer) => {
        if (from.method !== 'GET' && answer.statusCode < 300) this.onWritten(from);
        const passed = Object.entries(answer.headers).filter(
          ([name]) => !['connection', 'keep-alive', 'transfer-encoding'].includes(name),
        );
        send(() => to.writeHead(answer.statusCode, Object.fromEntries(passed)));
        let atLineEnd = true;
        const expire = () => {
          if (!atLineEnd) return;
          answer.removeAllListeners('data');
          send(() => to.end(`${JSON.stringify(EXPIRED)}\n`));
        };
        if (from.url.includes('watch=true') && answer.headers['content-type']?.includes('json'))
          this.expiries.add(expire);
        to.on('close', () => this.expiries.delete(expire));
        answer.on('data', (chunk: Buffer) => {
          atLineEnd = chunk.at(-1) === 10;
          send(() => to.write(chunk));
        });
        answer.on('end', () => send(() => to.end())).on('error', () => to.destroy());
      },
    );
    upstream.on('error', () => to.destroy());
    to.on('error', () => undefined).on('close', () => upstream.destroy());
    from.on('error', () => undefined).pipe(upstream);
  }
}

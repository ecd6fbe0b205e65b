import { createServer, type RequestListener } from 'node:http';
import { json } from 'node:stream/consumers';
import { listen } from './channel';
import type { Cluster } from './cluster';

export const WEBHOOK_TOKEN = 'T000-s3cr3t';

export class Webhook {
  readonly messages: any[] = [];
  /** With none, it never answers. */
  status?: number = 200;

  readonly answer: RequestListener = async (request, response) => {
    const message = await json(request);
    if (this.status === 200) this.messages.push(message);
    if (this.status) response.writeHead(this.status).end();
  };

  /** Of plain JSON messages. */
  get events(): string[] {
    return this.messages.map(({ event, subject }) => [event, subject].filter(Boolean).join(' '));
  }

  /** Returns the entry for `notify`. Without an origin, it listens by itself. */
  async install(cluster: Pick<Cluster, 'apply'>, secretName: string, origin?: string) {
    const url = `${origin ?? `http://127.0.0.1:${await listen(createServer(this.answer))}`}/${WEBHOOK_TOKEN}\n`;
    await cluster.apply([
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'system-upgrade' } },
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: secretName, namespace: 'system-upgrade' },
        stringData: { url },
      },
    ]);
    return { url: { secretName, key: 'url' } };
  }
}

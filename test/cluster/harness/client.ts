import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { sleep } from './processes';

/** The tests' own API client: nothing that judges the gate shares code with it. */
export class Client {
  private readonly agent: Agent;
  private closed = false;

  constructor(
    readonly port: number,
    readonly ca: string,
    private readonly token: string,
  ) {
    this.agent = new Agent({ keepAlive: true, ca });
  }

  private open(method: string, path: string, body?, token = this.token): Promise<any> {
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    return new Promise((resolve, reject) => {
      const payload = body && JSON.stringify(body);
      const length = payload ? { 'content-length': Buffer.byteLength(payload) } : {};
      request(
        {
          host: '127.0.0.1',
          port: this.port,
          method,
          path,
          headers: { ...headers, ...length },
          agent: this.agent,
        },
        resolve,
      )
        .on('error', reject)
        .end(payload);
    });
  }

  async call(method: string, path: string, body?, token?: string): Promise<any> {
    const response = await this.open(method, path, body, token);
    const answer = await text(response);
    if (response.statusCode >= 300)
      throw Object.assign(new Error(`${method} ${path}: ${answer}`), {
        status: response.statusCode,
      });
    return answer.startsWith('{') ? JSON.parse(answer) : answer;
  }

  get = (path: string, token?: string) => this.call('GET', path, undefined, token);
  post = (path: string, body) => this.call('POST', path, body);
  patch = (path: string, body) => this.call('PATCH', path, body);
  delete = (path: string, options?) => this.call('DELETE', path, options);

  /** A map by UID that stays current, with a call for each change. */
  async follow(
    path: string,
    onChange: (object, deleted: boolean) => void = () => undefined,
  ): Promise<Map<string, any>> {
    const objects = new Map<string, any>();
    const apply = (object, deleted: boolean) => {
      if (deleted) objects.delete(object.metadata.uid);
      else objects.set(object.metadata.uid, object);
      onChange(object, deleted);
    };
    const list = async () => {
      const { items, metadata } = await this.get(path);
      const listed = new Set(items.map((item) => item.metadata.uid));
      [...objects.values()]
        .filter((object) => !listed.has(object.metadata.uid))
        .forEach((object) => apply(object, true));
      items.forEach((item) => apply(item, false));
      return metadata.resourceVersion;
    };
    const watch = async (from: string) => {
      const response = await this.open('GET', `${path}?watch=true&resourceVersion=${from}`);
      for await (const line of createInterface({ input: response })) {
        const { type, object } = JSON.parse(line);
        if (type === 'ERROR' || !type) return;
        apply(object, type === 'DELETED');
      }
    };
    const first = await list();
    void (async () => {
      await watch(first).catch(() => undefined);
      while (!this.closed)
        await sleep(100)
          .then(list)
          .then(watch)
          .catch(() => undefined);
    })();
    return objects;
  }

  close(): void {
    this.closed = true;
    this.agent.destroy();
  }
}

import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { Resource } from './resources';
import type { RawObject } from './shapes';

export interface Request {
  readonly method: string;
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal: AbortSignal;
}

export interface Response {
  readonly status: number;
  readonly date?: string;
  readonly body: Readable;
}

export type Transport = (request: Request) => Promise<Response>;

class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;
export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message || error.name : String(error);

export interface Stored<T> {
  readonly resourceVersion: string;
  readonly value: T;
}

export interface WatchEvent {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  readonly object: RawObject & { readonly code?: number; readonly message?: string };
}

const CONTENT_TYPES = {
  create: ['POST', 'application/json'],
  replace: ['PUT', 'application/json'],
  merge: ['PATCH', 'application/merge-patch+json'],
  apply: ['PATCH', 'application/apply-patch+yaml'],
} as const;

const PAGE_SIZE = '250';
const WATCH_SECONDS = 300;
/** The Date header is cut to whole seconds, so a smaller difference means nothing. */
const CLOCK_TOLERANCE_MS = 2000;

export const keyOf = ({ metadata }: RawObject): string =>
  `${metadata.namespace ?? ''}/${metadata.name}`;
export const store = <T>(resource: Resource<T>, raw: RawObject): Stored<T> => ({
  resourceVersion: raw.metadata.resourceVersion ?? '',
  value: resource.convert(raw),
});

function statusMessage(body: string, status: number): string {
  try {
    return (JSON.parse(body) as { message?: string }).message ?? `HTTP ${status}`;
  } catch {
    return `HTTP ${status}`;
  }
}

/** The few Kubernetes API calls that we make. The gate has no room for a client library. */
export class Api {
  /** The time at which the monotonic clock read 0. */
  private epoch = Date.now() - performance.now();

  constructor(
    private readonly transport: Transport,
    private readonly timeoutMs = 20_000,
  ) {}

  /** The API server's time, which all gates share even if a node's own clock is off or jumps. */
  now(): number {
    return Math.round(this.epoch + performance.now());
  }

  async text(path: string): Promise<string> {
    return text(
      await this.open({
        method: 'GET',
        path,
        headers: {},
        signal: AbortSignal.timeout(this.timeoutMs),
      }),
    );
  }

  /** A consistent read of the one object that the resource names. */
  async get<T>(resource: Resource<T>): Promise<Stored<T> | undefined> {
    try {
      return store(
        resource,
        JSON.parse(await this.text(`${resource.path}/${resource.name}`)) as RawObject,
      );
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T>(
    resource: Resource<T>,
  ): Promise<{ resourceVersion: string; items: Map<string, Stored<T>> }> {
    const items = new Map<string, Stored<T>>();
    let page: Record<string, string> = resource.fromCache
      ? { resourceVersion: '0' }
      : { limit: PAGE_SIZE };
    for (;;) {
      const list = JSON.parse(await this.text(url(resource, page))) as {
        metadata: { resourceVersion: string; continue?: string };
        items: RawObject[] | null;
      };
      for (const raw of list.items ?? []) items.set(keyOf(raw), store(resource, raw));
      if (!list.metadata.continue) return { resourceVersion: list.metadata.resourceVersion, items };
      page = { limit: PAGE_SIZE, continue: list.metadata.continue };
    }
  }

  async *watch(
    resource: Resource<unknown>,
    resourceVersion: string,
    stop: AbortSignal,
  ): AsyncGenerator<WatchEvent> {
    const path = url(resource, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_SECONDS),
      resourceVersion,
    });
    const request = new AbortController();
    const abort = (): void => request.abort();
    const deadline = setTimeout(abort, WATCH_SECONDS * 1000 + this.timeoutMs);
    stop.addEventListener('abort', abort);
    try {
      stop.throwIfAborted();
      const body = await this.open({ method: 'GET', path, headers: {}, signal: request.signal });
      let partial = '';
      for await (const chunk of body.setEncoding('utf8')) {
        const lines = (partial + (chunk as string)).split('\n');
        partial = lines.pop() ?? '';
        for (const line of lines) {
          const event = JSON.parse(line) as WatchEvent;
          if (event.type === 'ERROR')
            throw new ApiError(
              event.object.code ?? 500,
              event.object.message ?? 'the watch failed',
            );
          yield event;
        }
      }
    } finally {
      clearTimeout(deadline);
      stop.removeEventListener('abort', abort);
    }
  }

  async write(verb: keyof typeof CONTENT_TYPES, path: string, object: object): Promise<void> {
    const [method, contentType] = CONTENT_TYPES[verb];
    const request = {
      method,
      path: `${path}?fieldManager=rke2-upgrade-gate`,
      headers: { 'content-type': contentType },
      body: JSON.stringify(object),
    };
    await text(await this.open({ ...request, signal: AbortSignal.timeout(this.timeoutMs) }));
  }

  private async open(request: Request): Promise<Readable> {
    const { status, date, body } = await this.transport(request);
    const serverTime = Date.parse(date ?? '') + 500;
    this.epoch =
      (Math.abs(serverTime - Date.now()) > CLOCK_TOLERANCE_MS ? serverTime : Date.now()) -
      performance.now();
    if (status >= 300) throw new ApiError(status, statusMessage(await text(body), status));
    return body;
  }
}

export function url(
  { path, name, labelSelector, fieldSelector }: Resource<unknown>,
  extra: Readonly<Record<string, string>> = {},
): string {
  const query = new URLSearchParams(extra);
  if (labelSelector) query.set('labelSelector', labelSelector);
  if (name ?? fieldSelector) query.set('fieldSelector', fieldSelector ?? `metadata.name=${name}`);
  return `${path}?${query.toString()}`;
}

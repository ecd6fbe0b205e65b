import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setImmediate } from 'node:timers/promises';
import { GATE_NAME } from '../rules/names';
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

/** The API server refused, or could not be reached. Any other error is a fault of ours. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

function unreachable(error: unknown): never {
  throw error instanceof ApiError ? error : new ApiError(messageOf(error));
}

/** A connection that breaks in mid-answer may look like the answer's end. */
function parseAnswer(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new ApiError('its answer was cut short, or is not JSON');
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
  delete: ['DELETE', 'application/json'],
} as const;

const PAGE_SIZE = '250';
/** A built-in kind's list has its metadata before its items. */
const CONTINUE = /^[^[]*"continue":"([^"]+)"/;
const HEAD_CHARACTERS = 2000;
const WATCH_SECONDS = 300;
/** The Date header is cut to whole seconds, so a smaller difference means nothing. */
const CLOCK_TOLERANCE_MS = 2000;

export const keyOf = ({ metadata }: RawObject): string =>
  `${metadata.namespace ?? ''}/${metadata.name}`;
export const store = <T>(resource: Resource<T>, raw: RawObject, like?: T): Stored<T> => ({
  resourceVersion: raw.metadata.resourceVersion ?? '',
  value: resource.convert(raw, like),
});

function statusMessage(body: string, status: number): string {
  try {
    return (JSON.parse(body) as { message?: string }).message ?? `HTTP ${status}`;
  } catch {
    return `HTTP ${status}`;
  }
}

/** The few Kubernetes API calls that we make. A client library would not fit in the gate's ConfigMap. */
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

  text(path: string): Promise<string> {
    return this.call({ method: 'GET', path, headers: {} });
  }

  /** A consistent read of the one object that the resource names. */
  async get<T>(resource: Resource<T>): Promise<Stored<T> | undefined> {
    try {
      return store(
        resource,
        parseAnswer(await this.text(`${resource.path}/${resource.name}`)) as RawObject,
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
    const pageAfter = (token?: string): Promise<string> =>
      this.text(url(resource, { limit: PAGE_SIZE, ...(token && { continue: token }) }));
    let last: Stored<T> | undefined;
    let body = await pageAfter();
    for (;;) {
      // The server makes the next page while this one is parsed.
      const early = CONTINUE.exec(body.slice(0, HEAD_CHARACTERS))?.[1];
      const next = early ? pageAfter(early) : undefined;
      next?.catch(() => undefined);
      if (next) await setImmediate();
      const list = parseAnswer(body) as {
        metadata: { resourceVersion: string; continue?: string };
        items: RawObject[] | null;
      };
      for (const raw of list.items ?? []) {
        last = store(resource, raw, last?.value);
        items.set(keyOf(raw), last);
      }
      const { resourceVersion, continue: token } = list.metadata;
      if (!token) return { resourceVersion, items };
      body = await (token === early && next ? next : pageAfter(token));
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
            throw new ApiError(event.object.message ?? 'the watch failed', event.object.code);
          yield event;
        }
      }
    } catch (error) {
      unreachable(error);
    } finally {
      clearTimeout(deadline);
      stop.removeEventListener('abort', abort);
    }
  }

  async write(
    verb: keyof typeof CONTENT_TYPES,
    path: string,
    object: object,
    isDryRun = false,
  ): Promise<RawObject> {
    const [method, contentType] = CONTENT_TYPES[verb];
    const answer = await this.call({
      method,
      path: `${path}?fieldManager=${GATE_NAME}${isDryRun ? '&dryRun=All' : ''}`,
      headers: { 'content-type': contentType },
      body: JSON.stringify(object),
    });
    return parseAnswer(answer) as RawObject;
  }

  private call(request: Omit<Request, 'signal'>): Promise<string> {
    const signal = AbortSignal.timeout(this.timeoutMs);
    return this.open({ ...request, signal })
      .then(text)
      .catch(unreachable);
  }

  private async open(request: Request): Promise<Readable> {
    const { status, date, body } = await this.transport(request);
    const driftMs = Date.parse(date ?? '') + 500 - this.now();
    if (Math.abs(driftMs) > CLOCK_TOLERANCE_MS) this.epoch += driftMs;
    if (status >= 300) throw new ApiError(statusMessage(await text(body), status), status);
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

/** Resources with the same key can share a watch. */
export const watchKey = (resource: Resource<unknown>): string =>
  `${url(resource)} ${resource.isWhole}`;

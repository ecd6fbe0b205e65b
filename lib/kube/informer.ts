import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, keyOf, store, type Api, type Stored } from './api';
import type { Resource } from './resources';
import type { RawObject } from './shapes';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

/** Called with neither when the informer has loaded or failed. */
export type Listener<T> = (before?: T, after?: T) => void;

/** A copy of some objects that a watch keeps current. */
export class Informer<T> {
  /** False until the first list, and from any failure until the next list. */
  synced = false;
  error: unknown;
  private items = new Map<string, Stored<T>>();
  private cachedValues?: T[];
  private readonly stopping = new AbortController();

  constructor(
    private readonly api: Api,
    readonly resource: Resource<T>,
    private readonly listener: Listener<T> = () => undefined,
  ) {
    void this.run();
  }

  values(): readonly T[] {
    return (this.cachedValues ??= [...this.items.values()].map(({ value }) => value));
  }

  stored(name: string, namespace = ''): Stored<T> | undefined {
    return this.items.get(`${namespace}/${name}`);
  }

  /** Takes in the answer to our own write, which the watch may deliver only after the next look. */
  accept(raw: RawObject): void {
    if (this.items.has(keyOf(raw))) this.put(raw);
  }

  stop(): void {
    this.stopping.abort();
  }

  private put(raw: RawObject): void {
    const before = this.items.get(keyOf(raw));
    if (Number(before?.resourceVersion) >= Number(raw.metadata.resourceVersion)) return;
    const after = store(this.resource, raw, before?.value);
    this.items.set(keyOf(raw), after);
    this.changed(before?.value, after.value);
  }

  private remove(key: string): void {
    const before = this.items.get(key);
    this.items.delete(key);
    this.changed(before?.value);
  }

  private changed(before?: T, after?: T): void {
    this.cachedValues = undefined;
    this.listener(before, after);
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    let retryMs = FIRST_RETRY_MS;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        await this.follow(await this.load(), signal);
      } catch (error) {
        if (signal.aborted) return;
        [this.synced, this.error] = [false, error];
        this.changed();
        const hasWorked = performance.now() - began > LONGEST_RETRY_MS;
        retryMs = hasWorked ? FIRST_RETRY_MS : Math.min(retryMs * 2, LONGEST_RETRY_MS);
        await sleep(retryMs * (0.5 + Math.random() / 2));
      }
    }
  }

  /** Returns the resourceVersion to watch from. */
  private async load(): Promise<string> {
    // The old copy goes first, so that a large cluster is never in memory twice.
    for (const key of this.items.keys()) this.remove(key);
    const { items, resourceVersion } = await this.api.list(this.resource);
    [this.items, this.synced, this.error] = [items, true, undefined];
    for (const { value } of items.values()) this.changed(undefined, value);
    this.changed();
    return resourceVersion;
  }

  private async follow(from: string, signal: AbortSignal): Promise<void> {
    let resourceVersion = from;
    while (!signal.aborted) {
      const began = performance.now();
      for await (const { type, object } of this.api.watch(this.resource, resourceVersion, signal)) {
        resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
        if (type === 'DELETED') this.remove(keyOf(object));
        else if (type !== 'BOOKMARK') this.put(object);
      }
      if (performance.now() - began < FIRST_RETRY_MS) throw new ApiError('the watch ended at once');
    }
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { keyOf, store, type Api, type Stored } from './api';
import type { Resource } from './resources';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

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
    private readonly onChange: () => void,
  ) {
    void this.run();
  }

  values(): readonly T[] {
    return (this.cachedValues ??= [...this.items.values()].map(({ value }) => value));
  }

  stored(name: string, namespace = ''): Stored<T> | undefined {
    return this.items.get(`${namespace}/${name}`);
  }

  stop(): void {
    this.stopping.abort();
  }

  private changed(): void {
    this.cachedValues = undefined;
    this.onChange();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    let retryMs = FIRST_RETRY_MS;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        const { items, resourceVersion } = await this.api.list(this.resource);
        [this.items, this.synced, this.error] = [items, true, undefined];
        this.changed();
        await this.follow(resourceVersion, signal);
      } catch (error) {
        if (signal.aborted) return;
        [this.synced, this.error] = [false, error];
        this.changed();
        retryMs =
          performance.now() - began > LONGEST_RETRY_MS
            ? FIRST_RETRY_MS
            : Math.min(retryMs * 2, LONGEST_RETRY_MS);
        await sleep(retryMs * (0.5 + Math.random() / 2));
      }
    }
  }

  private async follow(from: string, signal: AbortSignal): Promise<void> {
    let resourceVersion = from;
    while (!signal.aborted) {
      const began = performance.now();
      for await (const { type, object } of this.api.watch(this.resource, resourceVersion, signal)) {
        resourceVersion = object.metadata.resourceVersion ?? resourceVersion;
        if (type === 'BOOKMARK') continue;
        if (type === 'DELETED') this.items.delete(keyOf(object));
        else this.items.set(keyOf(object), store(this.resource, object));
        this.changed();
      }
      if (performance.now() - began < FIRST_RETRY_MS) throw new Error('the watch ended at once');
    }
  }
}

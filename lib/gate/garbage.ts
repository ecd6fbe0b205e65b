import { getHeapStatistics } from 'node:v8';

const MOST_GARBAGE_BYTES = 8 * 2 ** 20;

let keptBytes = 0;

/** V8 would let the garbage of several looks pile up, and that of a large cluster outweighs the cluster. */
export function collectGarbage(): void {
  if (getHeapStatistics().used_heap_size - keptBytes < MOST_GARBAGE_BYTES) return;
  globalThis.gc?.();
  keptBytes = getHeapStatistics().used_heap_size;
}

import { collect, COLLECTIONS, type CollectionName } from '../../lib/cli/cluster/collections';
import { takeSnapshot, withAwaited } from '../../lib/cli/cluster/snapshot';
import type { Source } from '../../lib/cli/cluster/sources';
import { Subject } from '../../lib/cli/subject';
import { NOW } from './objects';

/** A whole cluster: a kind that is not among the objects has none. */
export const sourceOf = (objects: any[], { metrics = '', now = NOW } = {}): Source => ({
  read: async (collection) => collect(collection, objects),
  metrics: async () => metrics,
  now: () => now,
});

/** What a gate would observe among the objects. */
export async function rolloutOf(objects: any[], now = NOW) {
  const source = sourceOf(objects, { now });
  const snapshot = await withAwaited(
    await takeSnapshot(source, Object.keys(COLLECTIONS) as CollectionName[]),
    source,
  );
  return new Subject(snapshot, snapshot.plans).rolloutOf(snapshot.plans[0]);
}

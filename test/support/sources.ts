import { collect, COLLECTIONS, type CollectionName } from '../../lib/cli/cluster/collections';
import { takeSnapshot, withAwaited } from '../../lib/cli/cluster/snapshot';
import type { Source } from '../../lib/cli/cluster/sources';
import { Subject } from '../../lib/cli/subject';
import { Admission } from '../../lib/rules/rollout/admission';
import { reconcile } from '../../lib/rules/rollout/reconcile';
import { NOW, sceneObjects, type Scene } from './objects';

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
  return new Subject(snapshot, snapshot.plans).rolloutOf(
    snapshot.plans.find(({ name }) => name === 'server-plan'),
  );
}

export async function admissionIn(scene: Scene) {
  const rollout = await rolloutOf(sceneObjects(scene));
  return new Admission(rollout, rollout.target);
}

/** Why the node would be held if it were the only one to ask. */
export async function holdOn(node: string, scene: Scene) {
  const admission = await admissionIn(scene);
  return admission.hold(admission.rollout.view.node(node));
}

/** One look by the gate. */
export async function lookAt(
  objects: any[],
  now = NOW,
  timers: ReadonlyMap<string, number> = new Map(),
) {
  const rollout = await rolloutOf(objects, now);
  return reconcile(rollout, { ledger: rollout.ledger, timers });
}

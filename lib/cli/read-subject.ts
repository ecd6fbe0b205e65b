import type { RawObject } from '../kube/shapes';
import { qualified } from '../rules/model';
import type { Rollout } from '../rules/rollout/rollout';
import { CannotRun } from './cannot-run';
import { collect, COLLECTIONS, type CollectionName } from './cluster/collections';
import { takeSnapshot, withApplied, withAwaited } from './cluster/snapshot';
import type { Source } from './cluster/sources';
import { choosePlans, Subject } from './subject';

/** The Plans in `files` as if applied, or without them the Plans in the cluster. */
export async function readSubject(
  source: Source,
  reads: readonly CollectionName[],
  files?: readonly RawObject[],
  namespace?: string,
): Promise<Subject> {
  const manifests = files?.map((raw) => ({ ...raw, metadata: { namespace, ...raw.metadata } }));
  const given = manifests && collect(COLLECTIONS.plans, manifests).map(qualified);
  const twice = given?.find((name, index) => given.indexOf(name) !== index);
  if (twice)
    throw new CannotRun(
      `the files define the Plan ${twice} more than once; name one cluster's files`,
    );

  const cluster = await takeSnapshot(source, reads, namespace);
  const noPlans = cluster.unread.get('plans');
  if (!manifests && noPlans)
    throw new CannotRun(`cannot read Plans (${noPlans}); name the files that hold them`);
  const snapshot = await withAwaited(manifests ? withApplied(cluster, manifests) : cluster, source);
  return new Subject(snapshot, choosePlans(snapshot, namespace, given));
}

/** For the commands that have a meaning only with the gate. */
export function gatedRollout({ rollout, standstills, snapshot }: Subject): Rollout {
  if (rollout) return rollout;
  const [standstill] = standstills.values();
  if (standstill)
    throw new CannotRun(`the gate does nothing: ${standstill.reason} ${standstill.advice}`);
  const unread = snapshot.unread.get('settings');
  if (unread) throw new CannotRun(`cannot read the gate's settings (${unread})`);
  throw new CannotRun('found no rollout with a gate; stock Plans, as with gate: false, have none');
}

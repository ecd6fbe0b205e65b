import { anyObjects } from '../../kube/resources';
import type { RawObject } from '../../kube/shapes';
import { indexBy } from '../../rules/lists';
import { qualified, type AnyObject, type Plan, type QueryAnswer } from '../../rules/model';
import { SETTINGS_KEY } from '../../rules/names';
import { matches } from '../../rules/selector';
import { readSettings, type Precondition } from '../../rules/state/settings';
import {
  collect,
  collectionIn,
  COLLECTIONS,
  type Collection,
  type CollectionName,
  type Collections,
} from './collections';
import { NO_SUCH_KIND, type Source } from './sources';

export interface Snapshot extends Collections {
  readonly now: number;
  /** What could not be read, and why. Such a collection is empty. */
  readonly unread: ReadonlyMap<CollectionName, string>;
  /** The objects that `gate.waitFor` names, by `JSON.stringify` of the entry. */
  readonly awaited: ReadonlyMap<string, QueryAnswer>;
}

const ALL = Object.keys(COLLECTIONS) as CollectionName[];

export async function takeSnapshot(
  source: Source,
  wanted: readonly CollectionName[],
  namespace?: string,
): Promise<Snapshot> {
  const unread = new Map<CollectionName, string>();
  const results = await Promise.all(
    ALL.map(async (name) =>
      wanted.includes(name) ? source.read(collectionIn(name, namespace)) : [],
    ),
  );
  const collections = Object.fromEntries(
    ALL.map((name, index) => {
      const result = results[index] ?? [];
      if ('unavailable' in result && result !== NO_SUCH_KIND) unread.set(name, result.unavailable);
      return [name, 'unavailable' in result ? [] : result];
    }),
  ) as unknown as Collections;
  return { ...collections, now: source.now(), unread, awaited: new Map() };
}

function awaitedCollection(entry: Precondition): Collection<AnyObject> {
  const includes = ({
    apiVersion,
    metadata: { name, namespace, labels = {} },
  }: RawObject): boolean =>
    apiVersion === entry.apiVersion &&
    (entry.name ?? name) === name &&
    (entry.namespace ?? namespace) === namespace &&
    matches(entry.selector ?? {}, labels);
  return { kind: entry.kind, resource: anyObjects(entry), includes };
}

async function answerFor(entry: Precondition, source: Source): Promise<QueryAnswer> {
  const objects = await source.read(awaitedCollection(entry));
  if (objects === NO_SUCH_KIND) return { kind: 'no-such-kind' };
  if ('unavailable' in objects) return { kind: 'unreadable', why: objects.unavailable };
  return { kind: 'objects', objects };
}

export async function withAwaited(snapshot: Snapshot, source: Source): Promise<Snapshot> {
  const awaited = new Map<string, QueryAnswer>();
  for (const { data } of snapshot.settings) {
    const settings = readSettings(data[SETTINGS_KEY]);
    for (const entry of settings.kind === 'read' ? settings.value.waitFor : [])
      awaited.set(JSON.stringify(entry), await answerFor(entry, source));
  }
  return { ...snapshot, awaited };
}

/** The cluster as it would be with these manifests applied. Workloads in them are not running yet, and are left out. */
export function withApplied(snapshot: Snapshot, manifests: readonly RawObject[]): Snapshot {
  const over = <T extends { namespace: string; name: string }>(
    present: readonly T[],
    applied: readonly T[],
  ): T[] => [
    ...new Map([...present, ...applied].map((object) => [qualified(object), object])).values(),
  ];
  const plans = collect(COLLECTIONS.plans, manifests).map((plan) => {
    const live = snapshot.plans.find((other) => qualified(other) === qualified(plan));
    const resolved = live?.spec.channel === plan.spec.channel ? live?.latestVersion : undefined;
    const workOf = ({ spec }: Plan): string =>
      `${spec.version} ${spec.channel} ${spec.serviceAccountName}`;
    const isSameWork = live !== undefined && workOf(live) === workOf(plan);
    return {
      ...plan,
      createdAt: live?.createdAt ?? plan.createdAt,
      latestVersion: plan.latestVersion ?? resolved,
      approval: live?.approval,
      latestHash: plan.latestHash ?? (isSameWork ? live.latestHash : undefined),
    };
  });
  const controllers = collect(COLLECTIONS.deployments, manifests).filter(isSuc);
  return {
    ...snapshot,
    plans: over(snapshot.plans, plans),
    deployments: over(snapshot.deployments, controllers),
    settings: over(snapshot.settings, collect(COLLECTIONS.settings, manifests)),
    namespaces: over(
      snapshot.namespaces,
      collect(COLLECTIONS.namespaces, manifests).map((namespace) => ({
        ...namespace,
        namespace: '',
      })),
    ),
    serviceAccounts: over(
      snapshot.serviceAccounts,
      collect(COLLECTIONS.serviceAccounts, manifests),
    ),
  };
}

export const isSuc = ({ name, images }: Collections['deployments'][number]): boolean =>
  name === 'system-upgrade-controller' ||
  images.some((image) => image.includes('system-upgrade-controller'));

/** One line for each cause, such as "Pod, Job: not permitted". */
export function describeUnread({ unread, awaited }: Snapshot): string[] {
  const kindsByCause = indexBy([...unread], ([, cause]) => [cause]);
  const lines = [...kindsByCause].map(([cause, collections]) => {
    const kinds = new Set(collections.map(([name]) => COLLECTIONS[name].kind));
    return `${[...kinds].join(', ')}: ${cause}`;
  });
  const ofWaitFor = [...awaited.values()].flatMap((answer) =>
    answer.kind === 'unreadable' ? [`what gate.waitFor names: ${answer.why}`] : [],
  );
  return [...lines, ...new Set(ofWaitFor)];
}

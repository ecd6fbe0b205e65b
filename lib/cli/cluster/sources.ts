import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, messageOf, watchKey, type Api } from '../../kube/api';
import { Informer } from '../../kube/informer';
import { pods, type Resource } from '../../kube/resources';
import type { RawObject } from '../../kube/shapes';
import { CannotRun, LoginRefused } from '../cannot-run';
import { collect, type Collection } from './collections';
import type { Connection } from './connect';

export interface Unavailable {
  readonly unavailable: string;
}

export const NO_SUCH_KIND: Unavailable = { unavailable: 'no such kind' };

/** Where a snapshot of a cluster comes from. */
export interface Source {
  read<T>(collection: Collection<T>): Promise<readonly T[] | Unavailable>;
  metrics(): Promise<string | Unavailable>;
  /** Asks whether the pod could be created, and creates nothing. Answers with the refusal, if any. */
  tryPod?(namespace: string, pod: object): Promise<string | undefined | Unavailable>;
  now(): number;
}

export function savedSource(objects: readonly RawObject[], absence = 'none in --from'): Source {
  const kinds = new Set(objects.map(({ kind }) => kind));
  // Servers renew their Leases every few seconds, so the latest shows when the file was saved.
  const renewals = objects.flatMap((raw) =>
    raw.kind === 'Lease'
      ? Date.parse((raw as { spec?: { renewTime?: string } }).spec?.renewTime ?? '') || []
      : [],
  );
  const savedAt = renewals.length > 0 ? renewals.reduce((a, b) => Math.max(a, b)) : Date.now();
  return {
    read: (collection) =>
      Promise.resolve(
        kinds.has(collection.kind) ? collect(collection, objects) : { unavailable: absence },
      ),
    metrics: () => Promise.resolve({ unavailable: absence }),
    now: () => savedAt,
  };
}

function following(api: Api): <T>(resource: Resource<T>) => Promise<readonly T[]> {
  const informers = new Map<string, Informer<unknown>>();
  return async <T>(resource: Resource<T>) => {
    const informer = informers.get(watchKey(resource)) ?? new Informer<unknown>(api, resource);
    informers.set(watchKey(resource), informer);
    while (!informer.synced && informer.error === undefined) await sleep(10);
    if (!informer.synced) throw informer.error;
    return informer.values() as readonly T[];
  };
}

function refusalIn(error: unknown): string | Unavailable {
  const message = messageOf(error);
  if (hasStatus(error, 404)) return { unavailable: 'their namespace does not exist yet' };
  if (/cannot create resource/.test(message)) return { unavailable: 'not permitted' };
  const isRefusal = [400, 403, 422].some((status) => hasStatus(error, status));
  return isRefusal ? message.replace(/^pods "[^"]*" is forbidden: /, '') : { unavailable: message };
}

/** With `follow`, each read after the first is answered from a watch. */
export async function liveSource({ api, server }: Connection, follow = false): Promise<Source> {
  const list = follow
    ? following(api)
    : async <T>(resource: Resource<T>) =>
        [...(await api.list(resource)).items.values()].map(({ value }) => value);
  const explain = (error: unknown): Unavailable => {
    if (hasStatus(error, 403)) return { unavailable: 'not permitted' };
    if (hasStatus(error, 401))
      throw new LoginRefused(`${server} refused the login, which may have expired; log in again`);
    throw new CannotRun(`cannot read the cluster at ${server}: ${messageOf(error)}`);
  };
  // Any login may read this, so a wrong address cannot pass for a cluster that has none of our kinds.
  await api.text('/api').catch((error) => {
    if (explain(error))
      throw new CannotRun(`${server} does not accept this login; check the kubeconfig's user`);
  });
  return {
    read: ({ resource }) =>
      list(resource).catch((error) => (hasStatus(error, 404) ? NO_SUCH_KIND : explain(error))),
    metrics: () =>
      api.text('/metrics').catch((error) => ({
        unavailable: hasStatus(error, 403) ? 'not permitted' : messageOf(error),
      })),
    tryPod: (namespace, pod) =>
      api
        .write('create', pods(encodeURIComponent(namespace)).path, pod, true)
        .then(() => undefined, refusalIn),
    now: () => api.now(),
  };
}

/** From the flags to the clusters that a command is about. */
import type { RawObject } from '../../kube/shapes';
import { namesOf, someOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';
import { connect } from './connect';
import { chooseContexts, type Context } from './kubeconfig';
import { readManifests } from './manifests';
import { liveSource, savedSource, type Source } from './sources';

export interface ClusterFlags {
  readonly kubeconfig?: string;
  readonly context?: readonly string[];
  readonly allContexts?: boolean;
  readonly from?: readonly string[];
}

export interface Cluster {
  /** Its context, or its file. */
  readonly name: string;
  open(follow?: boolean): Promise<Source>;
}

const hasNodes = (objects: readonly RawObject[]): boolean =>
  objects.some(({ kind, apiVersion }) => kind === 'Node' && apiVersion === 'v1');

const saved = (name: string, objects: readonly RawObject[]): Cluster => ({
  name,
  open: () => Promise.resolve(savedSource(objects)),
});

/** Each file or folder with Nodes is a cluster. If only one has any, the others are parts of it. */
async function savedClusters(paths: readonly string[]): Promise<Cluster[]> {
  const files = [];
  for (const name of new Set(paths)) files.push({ name, objects: await readManifests([name]) });
  const whole = files.filter(({ objects }) => hasNodes(objects));
  if (whole.length <= 1)
    return [
      saved(
        paths.join(),
        files.flatMap(({ objects }) => objects),
      ),
    ];
  const part = files.find((file) => !whole.includes(file));
  if (part)
    throw new CannotRun(
      `${someOf(namesOf(whole))} are different clusters, and ${part.name} could belong to any; give each cluster a folder`,
    );
  return whole.map(({ name, objects }) => saved(name, objects));
}

const contextsOf = ({ kubeconfig, context, allContexts }: ClusterFlags): Promise<Context[]> =>
  chooseContexts(kubeconfig, allContexts ? 'all' : context);

export async function chooseClusters(flags: ClusterFlags): Promise<Cluster[]> {
  if (flags.from) return savedClusters(flags.from);
  const contexts = await contextsOf(flags);
  return contexts.map((context) => ({
    name: context.name,
    open: async (follow) => liveSource(await connect(context, contexts.length > 1), follow),
  }));
}

export function theOnly<One extends { readonly name: string }>(
  clusters: readonly One[],
  who = 'this command',
): One {
  const [first] = clusters;
  if (first && clusters.length === 1) return first;
  throw new CannotRun(`${who} takes one cluster, and was given ${someOf(namesOf(clusters))}`);
}

export const openSource = async (flags: ClusterFlags): Promise<Source> =>
  theOnly(await chooseClusters(flags)).open();

export const chooseContext = async (flags: ClusterFlags): Promise<Context> =>
  theOnly(await contextsOf(flags));

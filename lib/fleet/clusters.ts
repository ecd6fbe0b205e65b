/** From a folder of YAML files to each cluster's checked props. */
import { readdirSync, type Dirent } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileProblem } from '../files/text';
import { indexBy } from '../rules/lists';
import { someOf } from '../rules/wording';
import { clusterOf, type Cluster, type Shared } from './cluster';
import { FleetError, type FileFault } from './faults';
import { PropsFile } from './props-file';

export interface FleetPaths {
  readonly clusters: string;
  readonly defaults?: string;
  readonly groups?: string;
}

interface Found {
  readonly files: readonly { name: string; file: string }[];
  readonly faults: readonly FileFault[];
}

const YAML_EXTENSION = /\.ya?ml$/i;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith('.'))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    throw new FleetError([{ file: folder, message: fileProblem(error) }]);
  }
}

/** The defaults and the groups may lie among the clusters. */
function filesIn(folder: string, others: readonly (string | undefined)[] = []): Found {
  const isOther = ({ name }: Dirent): boolean =>
    others.some((path) => path && resolve(path) === resolve(folder, name));
  const entries = entriesOf(folder).filter((entry) => !isOther(entry));
  const files = entries
    .filter(({ name }) => YAML_EXTENSION.test(name))
    .map(({ name }) => ({ name: name.replace(YAML_EXTENSION, ''), file: join(folder, name) }));
  // Some file systems would give them one folder.
  const namesakes = [...indexBy(files, ({ name }) => [name.toLowerCase()]).values()];
  const faults = [
    ...entries
      .filter((entry) => entry.isDirectory())
      .map(({ name }) => ({
        file: join(folder, name),
        message: 'folders are not read: move its files up, or synthesize it as a fleet of its own',
      })),
    ...entries
      .filter(({ name }) => /\.(json|ya?ml\.txt)$/i.test(name))
      .map(({ name }) => ({
        file: join(folder, name),
        message: 'only .yaml and .yml files are read: rename it, or move it out',
      })),
    ...namesakes.flatMap(([first, ...others]) =>
      others.map(({ file }) => ({
        file,
        message: `${first.file} names the same cluster: keep one`,
      })),
    ),
    ...files
      .filter(({ name }) => /^(defaults|kustomization)$/i.test(name))
      .map(({ file }) => ({
        file,
        message: 'by its name this is no cluster: give it as the defaults, or move it out',
      })),
  ];
  return { files, faults };
}

/** A mistake in a shared file is said once, with the clusters that it reaches. */
export function fleetError(
  found: readonly (FileFault & { cluster?: string })[],
  defaults?: string,
): FleetError {
  const distinct = [
    ...indexBy(found, ({ file, line, message }) => [`${file}:${line} ${message}`]).values(),
  ].map((alike) => {
    const [{ file, line, message }] = alike;
    const reached = alike.flatMap(({ cluster }) => cluster ?? []);
    return {
      file,
      line,
      message: reached.length === alike.length ? `${message} (for ${someOf(reached)})` : message,
    };
  });
  distinct.sort(
    (a, b) =>
      Number(b.file === defaults) - Number(a.file === defaults) ||
      a.file.localeCompare(b.file) ||
      (a.line ?? 0) - (b.line ?? 0),
  );
  return new FleetError(distinct);
}

function readAll({ files, faults }: Found, paths: Omit<FleetPaths, 'clusters'>): Cluster[] {
  const groups = paths.groups === undefined ? undefined : filesIn(paths.groups);
  const shared: Shared = {
    defaults: paths.defaults === undefined ? undefined : new PropsFile(paths.defaults),
    groups: new Map(groups?.files.map(({ name, file }) => [name, new PropsFile(file)])),
  };
  const ofShared = [shared.defaults ?? [], ...shared.groups.values()]
    .flat()
    .flatMap((file) => file.faults);
  const found: (FileFault & { cluster?: string })[] = [
    ...ofShared,
    ...faults,
    ...(groups?.faults ?? []),
  ];
  const clusters = files.map(({ name, file }) => {
    const { cluster, faults } = clusterOf(name, new PropsFile(file), shared);
    found.push(
      ...faults.map((fault) => ({ ...fault, cluster: fault.file === file ? undefined : name })),
    );
    return cluster;
  });
  if (found.length > 0) throw fleetError(found, paths.defaults);
  return clusters;
}

export function readClusters(paths: FleetPaths): Cluster[] {
  const { files, faults } = filesIn(paths.clusters, [paths.defaults, paths.groups]);
  const none = {
    file: paths.clusters,
    message: 'it has no cluster: add a file such as staging.yaml',
  };
  return readAll({ files, faults: files.length > 0 ? faults : [...faults, none] }, paths);
}

export function readCluster(file: string, paths: Omit<FleetPaths, 'clusters'>): Cluster[] {
  return readAll(
    { files: [{ name: basename(file).replace(YAML_EXTENSION, ''), file }], faults: [] },
    paths,
  );
}

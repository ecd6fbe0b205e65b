/** From a folder of YAML files to each cluster's checked props. */
import { readdirSync, type Dirent } from 'node:fs';
import { join } from 'node:path';
import { isPlainObject } from '../constructs/props/combinators';
import { describeFault, type Fault } from '../constructs/props/faults';
import { rolloutFaults } from '../constructs/props/parse';
import type { RollingRke2UpgradeProps } from '../constructs/props/types';
import { fileProblem } from '../files/text';
import { indexBy } from '../rules/lists';
import { someOf } from '../rules/wording';
import { FleetError, type FileFault } from './faults';
import { PropsFile } from './props-file';

export interface Cluster {
  readonly name: string;
  readonly props: RollingRke2UpgradeProps;
}

type Props = Readonly<Record<string, unknown>>;

const YAML_EXTENSION = /\.ya?ml$/i;

/** Maps merge key by key, anything else replaces, and null drops the default. */
function merged(defaults: Props, own: Props): Props {
  return Object.fromEntries(
    Object.entries({ ...defaults, ...own })
      .filter(([, value]) => value !== null)
      .map(([key, value]) => {
        const below = defaults[key];
        return [
          key,
          isPlainObject(value) ? merged(isPlainObject(below) ? below : {}, value) : value,
        ];
      }),
  );
}

/** A cluster's own version or channel replaces whichever of the two is the default. */
const propsOf = (defaults: Props, own: Props): Props =>
  merged(
    (own.version ?? own.channel) ? { ...defaults, version: null, channel: null } : defaults,
    own,
  );

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith('.'))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    throw new FleetError([{ file: folder, message: fileProblem(error) }]);
  }
}

function clusterFiles(folder: string): {
  files: { name: string; file: string }[];
  faults: FileFault[];
} {
  const entries = entriesOf(folder);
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
    ...(files.length === 0
      ? [{ file: folder, message: 'it has no cluster: add a file such as staging.yaml' }]
      : []),
  ];
  return { files, faults };
}

function placed(fault: Fault, own: PropsFile, defaults: PropsFile | undefined): FileFault {
  const [here, shared] = [own.locate(fault.path), defaults?.locate(fault.path)];
  const { file, line, typedNumber } = shared && shared.depth > here.depth ? shared : here;
  return { file, line, message: describeFault(fault, typedNumber) };
}

export function readClusters(folder: string, defaultsFile: string | undefined): Cluster[] {
  const defaults = defaultsFile === undefined ? undefined : new PropsFile(defaultsFile);
  const { files, faults } = clusterFiles(folder);
  const found: (FileFault & { cluster?: string })[] = [...(defaults?.faults ?? []), ...faults];

  const clusters = files.map(({ name, file }) => {
    const own = new PropsFile(file);
    const props = propsOf({ clusterName: name, ...defaults?.props }, own.props);
    const readable = own.faults.length === 0 && !defaults?.faults.length;
    for (const fault of readable
      ? rolloutFaults(props).map((one) => placed(one, own, defaults))
      : own.faults)
      found.push({ ...fault, cluster: fault.file === file ? undefined : name });
    return { name, props };
  });
  if (found.length === 0) return clusters;

  // A mistake in the defaults is said once, with the clusters that it reaches.
  const distinct = [
    ...indexBy(found, ({ file, line, message }) => [`${file}:${line} ${message}`]).values(),
  ].map((alike) => {
    const [{ file, line, message, cluster }] = alike;
    return {
      file,
      line,
      message: cluster
        ? `${message} (for ${someOf(alike.map((one) => one.cluster ?? ''))})`
        : message,
    };
  });
  distinct.sort(
    (a, b) =>
      Number(b.file === defaultsFile) - Number(a.file === defaultsFile) ||
      a.file.localeCompare(b.file) ||
      (a.line ?? 0) - (b.line ?? 0),
  );
  throw new FleetError(distinct);
}

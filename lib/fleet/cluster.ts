/** From a cluster's file, and those that it builds on, to its checked props. */
import { dirname, resolve } from 'node:path';
import * as v from 'valibot';
import { isPlainObject, suggestion } from '../constructs/props/combinators';
import { describeFault, NO_SUCH_PROP, type Fault } from '../constructs/props/faults';
import { rolloutFaults, schemaFaults } from '../constructs/props/parse';
import type { RollingRke2UpgradeProps } from '../constructs/props/types';
import { fileProblem, readText } from '../files/text';
import { EXTRAS, extrasSchema, type Extras, type Patch } from './extras';
import type { FileFault } from './faults';
import type { PropsFile } from './props-file';

export interface Cluster {
  readonly name: string;
  readonly props: RollingRke2UpgradeProps;
  readonly labels?: Readonly<Record<string, string>>;
  readonly patches: readonly (Patch & Omit<FileFault, 'message'>)[];
}

export interface Shared {
  readonly defaults?: PropsFile;
  readonly groups: ReadonlyMap<string, PropsFile>;
}

type Props = Readonly<Record<string, unknown>>;

const CA_LIMIT_MIB = 4;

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

/** A version or a channel replaces whichever of the two is below it. */
const layered = (below: Props, own: Props): Props =>
  merged((own.version ?? own.channel) ? { ...below, version: null, channel: null } : below, own);

/** One file, with its extras taken out. Many clusters share it. */
class Layer {
  readonly props: Record<string, unknown> = {};
  readonly extras: Extras = {};
  readonly faults: FileFault[];

  constructor(readonly file: PropsFile) {
    this.faults = [...file.faults];
    const extras: Record<string, unknown> = {};
    for (const [key, value] of Object.entries(file.props)) {
      if (!Object.hasOwn(EXTRAS, key)) this.props[key] = value;
      else if (key !== 'labels' && value !== null) extras[key] = value;
    }
    const result = v.safeParse(extrasSchema, extras);
    if (result.success) this.extras = result.output;
    this.faults.push(...schemaFaults(result.issues).map((fault) => placed(fault, [file])));
    if (file.props.caBundleFile === null) this.props.caBundle = null;
    if (this.extras.caBundleFile) this.readCaBundle(this.extras.caBundleFile);
  }

  private readCaBundle(path: string): void {
    const refuse = (fix: string) =>
      this.faults.push(placed({ path: ['caBundleFile'], value: path, fix }, [this.file]));
    if (this.props.caBundle) return void refuse('give this or caBundle, not both');
    try {
      this.props.caBundle = readText(resolve(dirname(this.file.file), path), CA_LIMIT_MIB);
    } catch (error) {
      refuse(`${fileProblem(error)}; the path is relative to this file`);
    }
  }
}

const layers = new WeakMap<PropsFile, Layer>();
const layerOf = (file: PropsFile): Layer => layers.getOrInsertComputed(file, () => new Layer(file));

/** In the file that has most of its path, and of those in the last. */
function placed(fault: Fault, files: readonly PropsFile[]): FileFault {
  const places = files.map((one) => one.locate(fault.path));
  const { file, line, typedNumber } = places.reduce((best, one) =>
    one.depth >= best.depth ? one : best,
  );
  return { file, line, message: describeFault(fault, typedNumber) };
}

/** The construct knows nothing of the extras, so it cannot suggest one. */
function withExtraSuggested(fault: Fault): Fault {
  const [key, deeper] = fault.path;
  if (deeper !== undefined || !fault.fix.startsWith(NO_SUCH_PROP)) return fault;
  const extra = suggestion(String(key), Object.keys(EXTRAS));
  const isCloser = extra.startsWith('did') && !fault.fix.includes('did you');
  return isCloser ? { ...fault, fix: `${NO_SUCH_PROP}; ${extra}` } : fault;
}

function groupsOf(
  own: PropsFile,
  { defaults, groups }: Shared,
): { files: PropsFile[]; faults: FileFault[] } {
  const naming = 'groups' in own.props ? own : defaults;
  const names = (naming && layerOf(naming).extras.groups) ?? [];
  const files = names.flatMap((name) => groups.get(name) ?? []);
  const unknown = names.flatMap((name, index) => {
    const fix =
      groups.size > 0
        ? `there is no such group; ${suggestion(name, [...groups.keys()])}`
        : 'the fleet has no groups';
    return groups.has(name) || !naming
      ? []
      : placed({ path: ['groups', index], value: name, fix }, [naming]);
  });
  const nested = files
    .filter((file) => 'groups' in file.props)
    .map((file) =>
      placed(
        {
          path: ['groups'],
          value: file.props.groups,
          fix: 'a group has no groups; list them in the cluster',
        },
        [file],
      ),
    );
  return { files, faults: [...unknown, ...nested] };
}

export function clusterOf(
  name: string,
  own: PropsFile,
  shared: Shared,
): { cluster: Cluster; faults: FileFault[] } {
  const groups = groupsOf(own, shared);
  const files = [shared.defaults ?? [], groups.files, own].flat();
  const stack = files.map(layerOf);
  const props = stack.reduce<Props>((below, layer) => layered(below, layer.props), {
    clusterName: name,
  });
  const labelled = files.reduce<Props>(
    (below, { props }) => merged(below, 'labels' in props ? { labels: props.labels } : {}),
    {},
  );
  const patches = stack.flatMap(({ file, extras }) =>
    (extras.patches ?? []).map((patch, index) => ({
      ...patch,
      ...file.locate(['patches', index]),
    })),
  );

  const unreadable = [...groups.faults, ...stack.flatMap(({ faults }) => faults)];
  const ofValues = (): Fault[] => [
    ...rolloutFaults(props).map(withExtraSuggested),
    ...schemaFaults(v.safeParse(extrasSchema, labelled).issues),
  ];
  const faults =
    unreadable.length > 0 ? unreadable : ofValues().map((fault) => placed(fault, files));
  return { cluster: { name, props, patches, ...labelled }, faults };
}

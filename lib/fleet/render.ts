/** From clusters to YAML. All of it is made before any is written, since a patch can still fail. */
import { App, Chart, JsonPatch } from 'cdk8s';
import { RollingRke2Upgrade } from '../constructs/rolling-rke2-upgrade';
import type { RawObject } from '../kube/shapes';
import { someOf } from '../rules/wording';
import type { Cluster } from './cluster';
import { fleetError } from './clusters';
import type { FileFault } from './faults';
import { yamlWriter, type YamlDocument } from './yaml-writer';

export interface Rendered {
  readonly name: string;
  /** Apart, so that a pause, which is in `setup`, can be applied while the Plans wait for another cluster. */
  readonly parts: Readonly<Record<'setup' | 'plans', readonly YamlDocument[]>>;
}

/** Returns what is wrong with the patch, if anything. */
function applyPatch(
  objects: RawObject[],
  { kind, name, operations }: Cluster['patches'][number],
): string | undefined {
  const ofKind = objects.filter((object) => object.kind === kind);
  const targets = ofKind.filter(({ metadata }) => (name ?? metadata.name) === metadata.name);
  if (ofKind.length === 0) return `there is no ${kind} to patch`;
  if (targets.length === 0)
    return `there is no ${kind} ${name}: use one of ${someOf(
      ofKind.map(({ metadata }) => metadata.name),
      8,
    )}`;

  for (const target of targets) {
    for (const { op, path, from = '', value } of operations) {
      const patch =
        op === 'copy' || op === 'move'
          ? JsonPatch[op](from, path)
          : JsonPatch[op](path, structuredClone(value));
      try {
        // cdk8s would let a path that is not there pass.
        if (op === 'replace' || op === 'remove')
          JsonPatch.apply(target, JsonPatch.test(path, valueAt(target, path) ?? null));
        JsonPatch.apply(target, patch);
      } catch {
        return `the patch cannot ${op} ${path} in the ${kind} ${target.metadata.name}: correct the path`;
      }
    }
  }
  return undefined;
}

const valueAt = (object: unknown, pointer: string): unknown =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce((parent, step) => (parent as Record<string, unknown> | undefined)?.[step], object);

export function render(clusters: readonly Cluster[]): Rendered[] {
  const toYaml = yamlWriter();
  const faults: (FileFault & { cluster: string })[] = [];
  const rendered = clusters.map(({ name, props, labels, patches }) => {
    // An App of its own: within one, cdk8s is quadratic in the number of charts.
    const chart = new Chart(new App(), 'cluster', { labels });
    new RollingRke2Upgrade(chart, 'upgrade', props);
    const objects = chart.toJson() as RawObject[];
    for (const patch of patches) {
      const message = applyPatch(objects, patch);
      if (message) faults.push({ file: patch.file, line: patch.line, message, cluster: name });
    }
    const setup = objects.filter(({ kind }) => kind !== 'Plan').map(toYaml);
    return {
      name,
      parts: { setup, plans: objects.filter(({ kind }) => kind === 'Plan').map(toYaml) },
    };
  });
  if (faults.length > 0) throw fleetError(faults);
  return rendered;
}

export const joinDocuments = (documents: readonly YamlDocument[]): string =>
  documents.map((pieces) => pieces.join('')).join('---\n');

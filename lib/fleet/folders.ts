/** Writes a kustomize folder for each cluster. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FleetError } from './faults';
import { joinDocuments, type Rendered } from './render';

const kustomization = (resources: readonly string[]): string =>
  [
    'apiVersion: kustomize.config.k8s.io/v1beta1',
    'kind: Kustomization',
    'resources:',
    ...resources.map((one) => `  - ${one}`),
    '',
  ].join('\n');

/** By folder, what its kustomization has to list. */
function resourcesIn(outdir: string, { name, parts }: Rendered): [string, string[]][] {
  const ofParts = Object.keys(parts).map((part): [string, string[]] => [
    join(outdir, name, part),
    [`${part}.k8s.yaml`],
  ]);
  return [[join(outdir, name), Object.keys(parts)], ...ofParts];
}

const kustomizationIn = (folder: string): string | undefined =>
  ['kustomization.yaml', 'kustomization.yml']
    .map((name) => join(folder, name))
    .find((file) => existsSync(file));

/** A kustomization that is there already may be the user's, and is left as it is. */
export function writeFolders(outdir: string, clusters: readonly Rendered[]): void {
  const folders = clusters.flatMap((cluster) => resourcesIn(outdir, cluster));
  const faults = folders.flatMap(([folder, resources]) => {
    const file = kustomizationIn(folder);
    if (!file) return [];
    const lacking = resources.filter((one) => !readFileSync(file, 'utf8').includes(one));
    if (lacking.length === 0) return [];
    return {
      file,
      message: `it is not ours, and leaves out the manifests: add ${lacking.join(' and ')} to its resources`,
    };
  });
  if (faults.length > 0) throw new FleetError(faults);

  for (const { name, parts } of clusters) {
    for (const [part, documents] of Object.entries(parts)) {
      const file = join(outdir, name, part, `${part}.k8s.yaml`);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, joinDocuments(documents));
    }
  }
  for (const [folder, resources] of folders)
    if (!kustomizationIn(folder))
      writeFileSync(join(folder, 'kustomization.yaml'), kustomization(resources));
}

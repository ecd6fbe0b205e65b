import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart, Yaml } from 'cdk8s';
import { RollingRke2Upgrade } from '../constructs/rolling-rke2-upgrade';
import type { RawObject } from '../kube/shapes';
import { readClusters } from './clusters';

export interface FleetProps {
  /** A folder with one YAML file of props for each cluster, named after it. */
  readonly clusters: string;
  /**
   * A YAML file of the props that all clusters start from.
   * @default none
   */
  readonly defaults?: string;
  /**
   * Where each cluster's folder goes.
   * @default that of `cdk8s synth`, or else `dist`
   */
  readonly outdir?: string;
}

function writeKustomization(folder: string, resources: readonly string[]): void {
  const lines = [
    'apiVersion: kustomize.config.k8s.io/v1beta1',
    'kind: Kustomization',
    'resources:',
    ...resources.map((resource) => `  - ${resource}`),
  ];
  writeFileSync(join(folder, 'kustomization.yaml'), `${lines.join('\n')}\n`);
}

/** Writing YAML is most of the cost, and most objects are the same as in the cluster before. */
function yamlWriter(): (object: RawObject) => string {
  const last = new Map<string, { readonly json: string; readonly yaml: string }>();
  return (object) => {
    const [key, json] = [`${object.kind} ${object.metadata.name}`, JSON.stringify(object)];
    const known = last.get(key);
    const yaml = known?.json === json ? known.yaml : Yaml.stringify(object);
    last.set(key, { json, yaml });
    return yaml;
  };
}

/** Writes a kustomize folder for each cluster, and returns their names. */
export function synthFleet({
  clusters: clusterFolder,
  defaults,
  outdir = process.env.CDK8S_OUTDIR ?? 'dist',
}: FleetProps): string[] {
  const clusters = readClusters(clusterFolder, defaults);
  const toYaml = yamlWriter();
  for (const { name, props } of clusters) {
    // An App of its own: within one, cdk8s is quadratic in the number of charts.
    const chart = new Chart(new App(), 'cluster');
    new RollingRke2Upgrade(chart, 'upgrade', props);
    const objects = chart.toJson() as RawObject[];
    // Apart, so that a pause, which is in `setup`, can be applied while the Plans wait for another cluster.
    const parts = {
      setup: objects.filter(({ kind }) => kind !== 'Plan'),
      plans: objects.filter(({ kind }) => kind === 'Plan'),
    };
    for (const [part, own] of Object.entries(parts)) {
      const folder = join(outdir, name, part);
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, `${part}.k8s.yaml`), own.map(toYaml).join('---\n'));
      writeKustomization(folder, [`${part}.k8s.yaml`]);
    }
    writeKustomization(join(outdir, name), Object.keys(parts));
  }
  return clusters.map(({ name }) => name);
}

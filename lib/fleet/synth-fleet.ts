import { readClusters } from './clusters';
import { writeFolders } from './folders';
import { render } from './render';

export interface FleetProps {
  /** A folder with one YAML file of props for each cluster, named after it. */
  readonly clusters: string;
  /**
   * A YAML file of the props that all clusters start from.
   * @default none
   */
  readonly defaults?: string;
  /**
   * A folder with one YAML file of props for each group that clusters can name.
   * @default none
   */
  readonly groups?: string;
  /**
   * Where each cluster's folder goes.
   * @default that of `cdk8s synth`, or else `dist`
   */
  readonly outdir?: string;
}

/** Writes a kustomize folder for each cluster, and returns their names. */
export function synthFleet({
  outdir = process.env.CDK8S_OUTDIR ?? 'dist',
  ...paths
}: FleetProps): string[] {
  const clusters = readClusters(paths);
  writeFolders(outdir, render(clusters));
  return clusters.map(({ name }) => name);
}

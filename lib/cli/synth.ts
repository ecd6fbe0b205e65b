import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { FleetError } from '../fleet/faults';
import { counted } from '../rules/wording';
import { EXIT } from './flags';

const EXAMPLES = `
A fleet's folder has clusters/, and may have defaults.yaml and groups/.

Examples:
  rke2-rollout synth cluster.yaml > upgrade.k8s.yaml
  rke2-rollout synth fleet/ --outdir dist`;

function sharedIn(fleet: string) {
  const first = (...names: string[]) =>
    names.map((name) => join(fleet, name)).find((path) => existsSync(path));
  return { defaults: first('defaults.yaml', 'defaults.yml'), groups: first('groups') };
}

async function synth(path: string, outdir?: string): Promise<string> {
  // Only this command needs cdk8s.
  const [{ readCluster, readClusters }, { joinDocuments, render }, { writeFolders }] =
    await Promise.all([
      import('../fleet/clusters.js'),
      import('../fleet/render.js'),
      import('../fleet/folders.js'),
    ]);
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const folder = isFolder ? path : dirname(path);
  // One cluster of a fleet, or its folder of clusters, is what it is in that fleet.
  const isInFleet = basename(resolve(folder)) === 'clusters';
  const shared = isFolder || isInFleet ? sharedIn(isInFleet ? join(folder, '..') : folder) : {};
  const inner = join(path, 'clusters');
  const clusters = render(
    isFolder
      ? readClusters({ ...shared, clusters: existsSync(inner) ? inner : path })
      : readCluster(path, shared),
  );
  if (!isFolder && !outdir)
    return joinDocuments(clusters.flatMap(({ parts }) => [...parts.setup, ...parts.plans]));
  writeFolders(outdir ?? 'dist', clusters);
  return `Wrote ${counted(clusters.length, 'cluster')} to ${outdir ?? 'dist'}.\n`;
}

export function addSynthCommand(program: Command): void {
  program
    .command('synth')
    .description('turn YAML files of props into manifests')
    .argument('<path>', "one cluster's file, or a fleet's folder")
    .option('--outdir <folder>', "where each cluster's folder goes; for a fleet, dist")
    .addHelpText('after', EXAMPLES)
    .action(async (path: string, { outdir }: { outdir?: string }) => {
      try {
        process.stdout.write(await synth(path, outdir));
      } catch (error) {
        if (!(error instanceof FleetError)) throw error;
        process.stderr.write(`${error.message}\n`);
        process.exitCode = EXIT.errorsFound;
      }
    });
}

import type { Command } from 'commander';
import { stringify } from 'yaml';
import { printable } from '../rules/wording';
import { openSource } from './cluster/clusters';
import { readManifests } from './cluster/manifests';
import { savedSource } from './cluster/sources';
import { withSavedClusterFlags, type CommonFlags } from './flags';
import { importCluster } from './importing/cluster-file';
import { paragraph, terminalOf } from './output/layout';

const EXAMPLES = `
Examples:
  rke2-rollout import > cluster.yaml
  rke2-rollout import plans.yaml --offline > cluster.yaml`;

const IN_A_FILE = terminalOf({ isTTY: false, columns: 0 }, {});

export function addImportCommand(program: Command): void {
  withSavedClusterFlags(program.command('import'))
    .description("turn existing Plans into a cluster's file")
    .argument(
      '[files...]',
      "the Plans' and the controller's manifests; without any, those in the cluster",
    )
    .option('--offline', 'read no cluster')
    .addHelpText('after', EXAMPLES)
    .action(async (paths: string[], flags: CommonFlags & { offline?: boolean }) => {
      const manifests = paths.length > 0 ? await readManifests(paths) : undefined;
      const source = flags.offline ? savedSource([], '--offline') : await openSource(flags);
      const { props, notes } = await importCluster(source, manifests, flags.namespace);
      const lines = notes.flatMap((note) =>
        paragraph(printable(note), IN_A_FILE, 4).map((line, index) =>
          index ? line.slice(2) : `- ${line.trim()}`,
        ),
      );
      process.stdout.write(
        lines.map((line) => `# ${line}\n`).join('') +
          stringify(props, { compat: 'yaml-1.1', aliasDuplicateObjects: false }),
      );
      if (!process.stdout.isTTY) process.stderr.write(lines.map((line) => `${line}\n`).join(''));
    });
}

import { Option, type Command } from 'commander';
import type { RawObject } from '../kube/shapes';
import { dryRun } from './checks/dry-run';
import { buildCheckReport, type CheckReport } from './checks/report';
import { crossesMinor } from './checks/versions';
import { chooseClusters, theOnly } from './cluster/clusters';
import { READ_BY_GATE, type CollectionName } from './cluster/collections';
import { readManifests } from './cluster/manifests';
import { savedSource, type Source } from './cluster/sources';
import { EXIT, withFleetFlags, type CommonFlags } from './flags';
import { isFleet, reportOnFleet } from './fleet';
import { renderCheck } from './output/check';
import { CHECK_VIEW } from './output/fleet';
import { asJson, terminalOf } from './output/layout';
import { readSubject } from './read-subject';

const READS: readonly CollectionName[] = [
  ...READ_BY_GATE,
  'namespaces',
  'serviceAccounts',
  'podSecurityPolicies',
  'bindings',
];

const EXAMPLES = `
Examples:
  rke2-rollout check                   the Plans in the cluster
  rke2-rollout check dist/             synthesized Plans, before they are applied
  rke2-rollout check --offline dist/   the Plans alone, with no cluster
  rke2-rollout check --all-contexts    a row for each cluster
  rke2-rollout check --from saved.json`;

/** Judges the Plans in `files` as if applied, or without them the Plans in the cluster. */
export async function check(
  source: Source,
  files?: readonly RawObject[],
  namespace?: string,
): Promise<CheckReport> {
  const subject = await readSubject(source, READS, files, namespace);
  // They are megabytes, and say only which removed APIs are in use.
  const [metrics, dryRuns] = await Promise.all([
    crossesMinor(subject) ? source.metrics() : '',
    dryRun(subject, source, files),
  ]);
  return buildCheckReport(subject, metrics, dryRuns);
}

export function addCheckCommand(program: Command): void {
  withFleetFlags(program.command('check'))
    .description('say what Plans would do to a cluster, and what is in their way')
    .argument(
      '[files...]',
      "files or folders of manifests, or '-'; without any, the Plans in the cluster",
    )
    .addOption(
      new Option('--offline', 'read no cluster').conflicts([
        'from',
        'kubeconfig',
        'context',
        'allContexts',
      ]),
    )
    .addHelpText('after', EXAMPLES)
    .action(async (paths: string[], flags: CommonFlags & { offline?: boolean }) => {
      const manifests = paths.length > 0 ? await readManifests(paths) : undefined;
      const ask = (source: Source) => check(source, manifests, flags.namespace);
      const clusters = flags.offline ? [] : await chooseClusters(flags);
      if (isFleet(clusters, flags)) {
        process.exitCode = await reportOnFleet(clusters, flags, ask, CHECK_VIEW);
        return;
      }
      const report = await ask(
        flags.offline ? savedSource([], '--offline') : await theOnly(clusters).open(),
      );
      process.stdout.write(
        flags.output === 'json'
          ? asJson(report)
          : renderCheck(report, terminalOf(process.stdout, process.env)),
      );
      process.exitCode = report.ok ? EXIT.fine : EXIT.errorsFound;
    });
}

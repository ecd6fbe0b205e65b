import { Option, type Command } from 'commander';
import { qualified } from '../rules/model';
import { CannotRun } from './cannot-run';
import { buildCheckReport, type CheckReport } from './checks/report';
import { collect, COLLECTIONS, READ_BY_GATE, type CollectionName } from './cluster/collections';
import { readManifests } from './cluster/manifests';
import { takeSnapshot, withApplied, withAwaited } from './cluster/snapshot';
import { openSource, savedSource, type Source } from './cluster/sources';
import { EXIT, withCommonFlags, type CommonFlags } from './flags';
import type { RawObject } from '../kube/shapes';
import { renderCheck } from './output/check';
import { asJson, terminalOf } from './output/layout';
import { choosePlans, Subject } from './subject';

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
  rke2-rollout check --from saved.json`;

/** Judges the Plans in `files` as if applied, or without them the Plans in the cluster. */
export async function check(
  source: Source,
  files?: readonly RawObject[],
  namespace?: string,
): Promise<CheckReport> {
  const manifests = files?.map((raw) => ({ ...raw, metadata: { namespace, ...raw.metadata } }));
  const given = manifests && collect(COLLECTIONS.plans, manifests).map(qualified);
  const twice = given?.find((name, index) => given.indexOf(name) !== index);
  if (twice)
    throw new CannotRun(
      `the files define the Plan ${twice} more than once; name one cluster's files`,
    );

  const [cluster, metrics] = await Promise.all([
    takeSnapshot(source, READS, namespace),
    source.metrics(),
  ]);
  const noPlans = cluster.unread.get('plans');
  if (!manifests && noPlans)
    throw new CannotRun(`cannot read Plans (${noPlans}); name the files that hold them`);
  const snapshot = await withAwaited(manifests ? withApplied(cluster, manifests) : cluster, source);
  return buildCheckReport(new Subject(snapshot, choosePlans(snapshot, namespace, given)), metrics);
}

export function addCheckCommand(program: Command): void {
  withCommonFlags(program.command('check'))
    .description('say what Plans would do to a cluster, and what is in their way')
    .argument(
      '[files...]',
      "files or folders of manifests, or '-'; without any, the Plans in the cluster",
    )
    .addOption(
      new Option('--offline', 'read no cluster').conflicts(['from', 'kubeconfig', 'context']),
    )
    .addHelpText('after', EXAMPLES)
    .action(async (paths: string[], flags: CommonFlags & { offline?: boolean }) => {
      const manifests = paths.length > 0 ? await readManifests(paths) : undefined;
      const report = await check(
        flags.offline ? savedSource([], '--offline') : await openSource(flags),
        manifests,
        flags.namespace,
      );
      process.stdout.write(
        flags.output === 'json'
          ? asJson(report)
          : renderCheck(report, terminalOf(process.stdout, process.env)),
      );
      process.exitCode = report.ok ? EXIT.fine : EXIT.errorsFound;
    });
}

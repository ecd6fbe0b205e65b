import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { formatDuration, parseDuration } from '../rules/amounts';
import { HALT_CONFIRMED_MS } from '../rules/history/halt-events';
import { parseRelease } from '../rules/versions/version';
import { CannotRun, LoginRefused } from './cannot-run';
import { READ_BY_GATE, type CollectionName } from './cluster/collections';
import { takeSnapshot, withAwaited } from './cluster/snapshot';
import { chooseClusters, theOnly } from './cluster/clusters';
import type { Source } from './cluster/sources';
import { isFleet, reportOnFleet } from './fleet';
import { STATUS_VIEW } from './output/fleet';
import { EXIT, withFleetFlags, type CommonFlags } from './flags';
import { jsonFollower, logFollower, screenFollower, type Follower } from './output/follow';
import { asJson, terminalOf, type Terminal } from './output/layout';
import { renderStatus } from './output/status';
import { buildStatusReport, type StatusReport } from './progress/report';
import { choosePlans, Subject } from './subject';

interface StatusFlags extends CommonFlags {
  readonly watch?: boolean;
  readonly wait?: boolean;
  readonly timeout?: number;
  readonly target?: string;
}

const READS: readonly CollectionName[] = [
  ...READ_BY_GATE,
  'namespaces',
  'resolveFailures',
  'jobRefusals',
];

const REFRESH_MS = 500;
const HALT_SHOWN_MS = 3000;

const EXAMPLES = `
Examples:
  rke2-rollout status
  rke2-rollout status --watch
  rke2-rollout status --all-contexts
  rke2-rollout status --wait --target v1.34.10+rke2r1 --timeout 2h`;

export async function status(
  source: Source,
  { namespace, target }: Pick<StatusFlags, 'namespace' | 'target'> = {},
): Promise<StatusReport> {
  const snapshot = await withAwaited(await takeSnapshot(source, READS, namespace), source);
  for (const needed of ['plans', 'nodes'] as const) {
    if (snapshot.unread.has(needed))
      throw new CannotRun(
        `cannot read ${needed} (${snapshot.unread.get(needed)}), and status needs them`,
      );
  }
  return buildStatusReport(new Subject(snapshot, choosePlans(snapshot, namespace)), target);
}

async function follow(source: Source, flags: StatusFlags, follower: Follower): Promise<number> {
  const deadline = performance.now() + (flags.timeout ?? Infinity);
  let report = await status(source, flags);
  let haltedSince: number | undefined;
  let lost: CannotRun | undefined;
  for (;;) {
    const stuck = lost ? lost instanceof LoginRefused : report.state === 'halted';
    haltedSince = stuck ? (haltedSince ?? performance.now()) : undefined;
    const haltedForMs = haltedSince === undefined ? 0 : performance.now() - haltedSince;
    if (lost) follower.note(`${lost.message}; trying again`);
    else if (!stuck || haltedForMs >= HALT_SHOWN_MS) follower.update(report);
    const halted = haltedForMs >= HALT_CONFIRMED_MS;
    if (halted && lost) throw lost;
    if (flags.wait && (report.state === 'done' || halted)) break;
    if (performance.now() >= deadline) {
      follower.end(report);
      process.stderr.write(`rke2-rollout: gave up after ${formatDuration(flags.timeout ?? 0)}\n`);
      return report.state === 'done' ? EXIT.fine : EXIT.errorsFound;
    }
    await sleep(REFRESH_MS);
    // The API server restarts in the course of a rollout.
    [report, lost] = await status(source, flags).then(
      (next) => [next, undefined] as const,
      (error: unknown) => {
        if (error instanceof CannotRun) return [report, error] as const;
        throw error;
      },
    );
  }
  follower.end(report);
  return report.state === 'done' ? EXIT.fine : EXIT.errorsFound;
}

function followerFor(flags: StatusFlags, terminal: Terminal): Follower {
  if (flags.output === 'json') return jsonFollower(!flags.watch);
  return process.stdout.isTTY ? screenFollower(terminal) : logFollower(process.stdout);
}

function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined)
    throw new InvalidArgumentError('Give a duration with its unit, such as 90m.');
  return ms;
}

function release(text: string): string {
  if (!parseRelease(text))
    throw new InvalidArgumentError('Give a release such as v1.34.10+rke2r1.');
  return text;
}

export function addStatusCommand(program: Command): void {
  withFleetFlags(program.command('status'))
    .description("show each stage's progress and each node's state")
    .addOption(new Option('-w, --watch', 'keep showing it').conflicts('from'))
    .addOption(
      new Option(
        '--wait',
        'keep showing it until every node has settled (exit 0) or the rollout halts (exit 1)',
      ).conflicts('from'),
    )
    .option('--timeout <duration>', 'with --wait or --watch, give up after this long', duration)
    .option(
      '--target <version>',
      'count the rollout as finished only once the Plans have this version',
      release,
    )
    .addHelpText('after', EXAMPLES)
    .action(async (flags: StatusFlags) => {
      const follows = Boolean(flags.watch ?? flags.wait);
      const clusters = await chooseClusters(flags);
      if (isFleet(clusters, flags) && !follows) {
        process.exitCode = await reportOnFleet(
          clusters,
          flags,
          (one) => status(one, flags),
          STATUS_VIEW,
        );
        return;
      }
      const source = await theOnly(clusters, '--wait or --watch').open(follows);
      const terminal = terminalOf(process.stdout, process.env);
      if (follows) {
        const follower = followerFor(flags, terminal);
        process.exitCode = await follow(source, flags, follower);
        return;
      }
      const report = await status(source, flags);
      process.stdout.write(
        flags.output === 'json' ? asJson(report) : renderStatus(report, terminal),
      );
      process.exitCode = report.state === 'halted' ? EXIT.errorsFound : EXIT.fine;
    });
}

import type { Command } from 'commander';
import type { RawObject } from '../kube/shapes';
import { CannotRun } from './cannot-run';
import { openSource } from './cluster/clusters';
import { READ_BY_GATE } from './cluster/collections';
import { readManifests } from './cluster/manifests';
import type { Source } from './cluster/sources';
import { EXIT, withReadingFlags, type CommonFlags } from './flags';
import { buildForecast, type Forecast } from './forecast/report';
import { asJson, terminalOf } from './output/layout';
import { renderForecast, renderForecastAsMarkdown } from './output/plan';
import { readSubject } from './read-subject';

const EXAMPLES = `
Examples:
  rke2-rollout plan dist/               before the manifests are applied
  rke2-rollout plan dist/ -o markdown   for a pull request or a ticket
  rke2-rollout plan                     what is left of the present rollout`;

export async function plan(
  source: Source,
  files?: readonly RawObject[],
  namespace?: string,
): Promise<Forecast> {
  const subject = await readSubject(source, [...READ_BY_GATE, 'histories'], files, namespace);
  for (const needed of ['nodes', 'pods'] as const) {
    const why = subject.snapshot.unread.get(needed);
    if (why) throw new CannotRun(`cannot read ${needed} (${why}), and plan needs them`);
  }
  return buildForecast(subject);
}

export function addPlanCommand(program: Command): void {
  withReadingFlags(program.command('plan'), ['text', 'markdown', 'json'])
    .description('forecast the order and the duration')
    .argument(
      '[files...]',
      "files or folders of manifests, or '-'; without any, the Plans in the cluster",
    )
    .addHelpText('after', EXAMPLES)
    .action(async (paths: string[], flags: CommonFlags) => {
      const manifests = paths.length > 0 ? await readManifests(paths) : undefined;
      const forecast = await plan(await openSource(flags), manifests, flags.namespace);
      const render = { text: renderForecast, markdown: renderForecastAsMarkdown, json: asJson }[
        flags.output
      ];
      process.stdout.write(render(forecast, terminalOf(process.stdout, process.env)));
      process.exitCode = forecast.ok ? EXIT.fine : EXIT.errorsFound;
    });
}

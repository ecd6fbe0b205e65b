import { InvalidArgumentError, type Command } from 'commander';
import { NO_HISTORY, readHistory, type History } from '../rules/history/history';
import { HISTORY_CONFIG_MAP, HISTORY_KEY } from '../rules/names';
import { CannotRun } from './cannot-run';
import { openSource } from './cluster/clusters';
import { takeSnapshot } from './cluster/snapshot';
import type { Source } from './cluster/sources';
import { withReadingFlags, type CommonFlags } from './flags';
import { renderHistory } from './output/history';
import { asJson, terminalOf } from './output/layout';

const EXAMPLES = `
Examples:
  rke2-rollout history
  rke2-rollout history --last 1
  rke2-rollout history -o json   as it is stored`;

export async function history(source: Source, namespace?: string): Promise<History> {
  const { histories, unread } = await takeSnapshot(source, ['histories'], namespace);
  const why = unread.get('histories');
  if (why) throw new CannotRun(`cannot read the ConfigMap ${HISTORY_CONFIG_MAP} (${why})`);
  const [stored, second] = histories.filter(
    (one) => (namespace ?? one.namespace) === one.namespace,
  );
  if (!stored) return NO_HISTORY;
  if (second)
    throw new CannotRun(`${stored.namespace} and ${second.namespace} both have a history; give -n`);

  const reading = readHistory(stored.data[HISTORY_KEY]);
  if (reading.kind === 'read') return reading.value;
  const problem =
    reading.kind === 'newer' ? 'a later release wrote it; use that one' : reading.problem;
  throw new CannotRun(`cannot read the ConfigMap ${HISTORY_CONFIG_MAP}: ${problem}`);
}

function onlyLast(whole: History, count: number): History {
  const since = whole.rollouts.at(-count - 1) && whole.rollouts.at(-count)?.startedAt;
  if (!since) return whole;
  const events = whole.events.filter(
    ({ at, kind }) => at > since || (at === since && kind !== 'replaced'),
  );
  return { ...whole, rollouts: whole.rollouts.slice(-count), events };
}

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

export function addHistoryCommand(program: Command): void {
  withReadingFlags(program.command('history'))
    .description('show the record of the last rollouts')
    .option('--last <count>', 'only this many rollouts', count)
    .addHelpText('after', EXAMPLES)
    .action(async (flags: CommonFlags & { last?: number }) => {
      const whole = await history(await openSource(flags), flags.namespace);
      const shown = flags.last ? onlyLast(whole, flags.last) : whole;
      const terminal = terminalOf(process.stdout, process.env);
      process.stdout.write(
        flags.output === 'json' ? asJson(shown) : renderHistory(shown, terminal),
      );
    });
}

import { roughDuration } from '../../rules/amounts';
import type { History, HistoryEvent, RecordedRollout, Restart } from '../../rules/history/history';
import { indexBy } from '../../rules/lists';
import { counted, utc } from '../../rules/wording';
import { asPrintable, joinBlocks, paragraph, table, type Terminal } from './layout';

/** The heading and the table say these already. */
const IMPLIED: readonly HistoryEvent['kind'][] = ['started', 'stage', 'replaced', 'finished'];
/** Every node but the first waits for these, so they are named only if there was nothing else. */
const ROUTINE = ['earlier-stage', 'later-step', 'first-node', 'image', 'settings'];

const dayAndTime = (at: number): string => utc(at).slice(5, 19);

function heading({ version, startedAt, endedAt, outcome }: RecordedRollout): string {
  const state = endedAt ? `${outcome} after ${roughDuration(endedAt - startedAt)}` : 'not finished';
  return `${version}: started ${utc(startedAt)}, ${state}`;
}

function rowOf({ node, admittedAt, backAt, endedAt, outcome, waited }: Restart): string[] {
  const after = (at?: number): string => (at ? `+${roughDuration(at - admittedAt)}` : '-');
  const wait = waited.find(({ hold }) => !ROUTINE.includes(hold)) ?? waited[0];
  // A workload's name says enough, without its kind.
  const cause = wait?.hold === 'budget' ? wait.blocker?.split(' ').at(-1) : wait?.hold;
  return [
    node,
    dayAndTime(admittedAt),
    after(backAt),
    outcome && outcome !== 'settled' ? outcome : after(endedAt),
    wait ? `${cause} ${roughDuration(wait.ms)}` : '-',
  ];
}

function restartBlocks({ restarts, omitted }: RecordedRollout, terminal: Terminal): string[][] {
  const steps = [...indexBy(restarts, ({ to }) => [to])];
  const tables = steps.map(([to, alike]) => [
    ...(steps.length > 1 ? [`To ${to}:`] : []),
    ...table([['NODE', 'ADMITTED (UTC)', 'BACK', 'SETTLED', 'WAITED FOR'], ...alike.map(rowOf)]),
    ...alike.flatMap(({ node, snapshot }) =>
      snapshot ? [`Snapshot on ${node}:`, `  ${snapshot}`] : [],
    ),
  ]);
  const lost = omitted ? `There was no room for ${counted(omitted, 'earlier restart')}.` : '';
  return [...tables, lost ? paragraph(lost, terminal, 0) : []];
}

function eventLines({ at, message, by }: HistoryEvent, terminal: Terminal): string[] {
  const time = `${dayAndTime(at)}  `;
  const [first = '', ...rest] = paragraph(
    by ? `${message} By ${by}` : message,
    terminal,
    time.length,
  );
  return [time + first.trimStart(), ...rest];
}

/** Oldest first, so that the latest is next to the prompt. */
export function renderHistory(given: History, terminal: Terminal): string {
  const { rollouts, events } = asPrintable(given);
  const eventsIn = (from: number, to = Infinity): string[] =>
    events
      .filter(({ at, kind }) => at >= from && at < to && !IMPLIED.includes(kind))
      .flatMap((event) => eventLines(event, terminal));
  return joinBlocks([
    eventsIn(0, rollouts[0]?.startedAt),
    rollouts.length === 0 ? ['No rollout is on record.'] : [],
    ...rollouts.flatMap((rollout, index) => [
      paragraph(terminal.color.bold(heading(rollout)), terminal, 0),
      ...restartBlocks(rollout, terminal),
      eventsIn(rollout.startedAt, rollouts[index + 1]?.startedAt),
    ]),
  ]);
}

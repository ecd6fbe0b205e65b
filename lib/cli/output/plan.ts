import { roughDuration } from '../../rules/amounts';
import { indexBy } from '../../rules/lists';
import { counted, someOf, utc } from '../../rules/wording';
import type { Forecast, ForecastHold } from '../forecast/report';
import { asPrintable, joinBlocks, paragraph, remedyLines, type Terminal } from './layout';
import { timeline } from './timeline';

const MARKDOWN_COLUMNS = 80;

function duration({
  restarts,
  version,
  workingMs,
  durationMs,
  endsAt,
  lastWindow,
  ok,
}: Forecast): string {
  const inAll = durationMs > workingMs ? `, or ${roughDuration(durationMs)} with the waits` : '';
  const work = `${counted(restarts.length, 'restart')} to ${version} in about ${roughDuration(workingMs)}${inAll}.`;
  if (!ok) return `Once that is cleared, the rest is ${work}`;
  return `${work} It would end at ${utc(endsAt)}${lastWindow ? `, from the window that ${lastWindow}` : ''}.`;
}

function verdict(forecast: Forecast): string {
  const { ok, restarts, holds, leftOut, version } = forecast;
  const held = new Set(holds.flatMap(({ nodes }) => nodes));
  const sentences = [
    !ok &&
      `It would not finish as things stand${held.size > 0 ? `: ${someOf([...held])} would be held` : ''}.`,
    restarts.length > 0 ? duration(forecast) : ok && `No node in the rollout is behind ${version}.`,
    leftOut.length > 0 && `Left out, and behind: ${someOf(leftOut)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

function limit({ bottleneck, workingMs }: Forecast): string | undefined {
  if (!bottleneck) return undefined;
  const { what, ms, advice = '' } = bottleneck;
  return `Most limiting: ${what}, for ${roughDuration(ms)} of ${roughDuration(workingMs)}. ${advice}`.trim();
}

function disruptions({ disrupted, withinBudget }: Forecast): string[] {
  const lines = disrupted.map(({ nodes, note }) => `At ${someOf(nodes)}: ${note}`);
  const within = `${counted(withinBudget.length, 'budget')} will be kept.`;
  return [...lines, ...(withinBudget.length > 0 ? [within] : [])];
}

const holdLine = ({ id, nodes, reason }: ForecastHold): string =>
  `[${id}] ${nodes.length > 0 ? `${someOf(nodes)}: ` : ''}${reason}`;

const isForPerson = ({ halts, id }: ForecastHold): boolean =>
  halts || ['approval', 'paused', 'cordoned'].includes(id);

function holdSections({ holds }: Forecast): [string, ForecastHold[]][] {
  return [
    ['Needs a person', holds.filter(isForPerson)],
    ['Held for as long as this lasts', holds.filter((hold) => !isForPerson(hold))],
  ];
}

export function renderForecast(given: Forecast, terminal: Terminal): string {
  const forecast = asPrintable(given);
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [terminal.color.bold(title), ...lines] : [];
  const item = (text: string): string[] => {
    const [first = '', ...rest] = paragraph(text, terminal);
    return [`- ${first.trimStart()}`, ...rest];
  };
  const limiting = limit(forecast);
  return joinBlocks([
    timeline(forecast, terminal.columns),
    section('Disruption', disruptions(forecast).flatMap(item)),
    ...holdSections(forecast).map(([title, holds]) =>
      section(
        title,
        holds.flatMap((hold) => [...item(holdLine(hold)), ...remedyLines(hold.remedy, terminal)]),
      ),
    ),
    section('Assumed', forecast.restarts.length > 0 ? forecast.assumptions.flatMap(item) : []),
    limiting ? paragraph(limiting, terminal, 0) : [],
    paragraph(verdict(forecast), terminal, 0),
  ]);
}

/** GitHub finds mentions, issues and links even in escaped text, but none in code. */
function fenced(lines: readonly string[]): string[] {
  const backticks = lines.flatMap((line) => line.match(/`+/g) ?? []);
  const fence = '`'.repeat(Math.max(2, ...backticks.map(({ length }) => length)) + 1);
  return [`${fence}text`, ...lines, fence];
}

/** Whatever holds a name or a reason from the cluster is in a code block. */
export function renderForecastAsMarkdown(given: Forecast, terminal: Terminal): string {
  const forecast = asPrintable(given);
  const wrapped = (text: string): string[] =>
    paragraph(text, { ...terminal, columns: MARKDOWN_COLUMNS }, 0);
  const section = (title: string, lines: readonly string[]): string[][] =>
    lines.length > 0 ? [[`### ${title}`], fenced(lines)] : [];
  const byStage = indexBy(forecast.restarts, ({ plan, version }) => [`${plan} to ${version}`]);
  const order = [...byStage].flatMap(([stage, own]) =>
    wrapped(`${stage}: ${own.map(({ node }) => node).join(', ')}`),
  );
  const summary = [verdict(forecast), limit(forecast) ?? []].flat();
  return joinBlocks([
    ['## RKE2 rollout forecast'],
    fenced(summary.flatMap(wrapped)),
    ...holdSections(forecast).flatMap(([title, holds]) =>
      section(
        title,
        holds.flatMap((hold) => wrapped(`${holdLine(hold)} ${hold.remedy}`)),
      ),
    ),
    ...section('Disruption', disruptions(forecast).flatMap(wrapped)),
    ...section('Timeline', timeline(forecast, MARKDOWN_COLUMNS)),
    ...section('Assumed', forecast.assumptions.flatMap(wrapped)),
    ...(order.length > 0
      ? [['<details><summary>The whole order</summary>'], fenced(order), ['</details>']]
      : []),
  ]);
}

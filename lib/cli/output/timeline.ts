/** A forecast as bars. Soaks and closed windows are lines of their own, so that they take no width. */
import { roughDuration } from '../../rules/amounts';
import { indexBy, sum } from '../../rules/lists';
import { utc } from '../../rules/wording';
import type { Forecast } from '../forecast/report';

type Restarts = Forecast['restarts'];

/** Beyond so many restarts, a row stands for several. */
const MOST_ROWS = 30;
const LONGEST_NAME = 30;

function batches(restarts: Restarts, size: number): Restarts[] {
  const count = Math.ceil(restarts.length / size);
  return Array.from({ length: count }, (_, index) =>
    restarts.slice(index * size, (index + 1) * size),
  );
}

/** Generated names differ at their ends. */
function labelOf([first, ...others]: Restarts): string {
  const label = `${first?.node}${others.length > 0 ? ` +${others.length}` : ''}`;
  return label.length > LONGEST_NAME ? `...${label.slice(3 - LONGEST_NAME)}` : label;
}

function waitLine({ id, plan, from, to }: Forecast['waits'][number]): string {
  if (id === 'approval') return `-- approval of ${plan}`;
  if (id === 'soak') return `-- ${plan} soaks for ${roughDuration(to - from)}`;
  return `-- the window is closed until ${utc(to)}`;
}

export function timeline(
  { restarts, waits, startsAt, endsAt }: Forecast,
  columns: number,
): string[] {
  const workedBy = (at: number): number =>
    at -
    startsAt -
    sum(
      waits.filter(({ from, to }) => from >= startsAt && to <= at).map(({ from, to }) => to - from),
    );
  const waitsBefore = (at: number): number => waits.filter(({ to }) => to <= at).length;
  const parts = indexBy(restarts, ({ plan, version, admittedAt }) => [
    `${plan} ${version} ${waitsBefore(admittedAt)}`,
  ]);
  const rows = [...parts.values()].flatMap((part) =>
    batches(part, Math.ceil(restarts.length / MOST_ROWS)),
  );

  const totalMs = Math.max(1, workedBy(endsAt));
  const nameWidth = Math.max(0, ...rows.map((row) => labelOf(row).length));
  const timeWidth = '+10h59m'.length;
  const barWidth = Math.max(10, Math.min(columns, 100) - nameWidth - timeWidth - 7);
  const columnOf = (at: number): number => Math.round((workedBy(at) / totalMs) * barWidth);

  const lines: string[] = [];
  let [waitsShown, heading] = [0, ''];
  for (const row of rows) {
    const { plan, version, admittedAt } = row[0] ?? { admittedAt: 0 };
    lines.push(...waits.slice(waitsShown, (waitsShown = waitsBefore(admittedAt))).map(waitLine));
    if (heading !== `${plan} to ${version}`) lines.push((heading = `${plan} to ${version}`));
    const from = Math.min(columnOf(admittedAt), barWidth - 1);
    const to = Math.max(from + 1, ...row.map(({ settledAt }) => columnOf(settledAt)));
    const bar = `${' '.repeat(from)}${'#'.repeat(to - from)}`.padEnd(barWidth);
    const time = `+${roughDuration(workedBy(admittedAt))}`;
    lines.push(`  ${labelOf(row).padEnd(nameWidth)} ${time.padStart(timeWidth)} |${bar}|`);
  }
  return lines;
}

import { indexBy, sum } from '../../rules/lists';
import { counted, someOf } from '../../rules/wording';
import type { CheckReport } from '../checks/report';
import { isError, type FindingId } from '../finding';
import type { StatusReport } from '../progress/report';
import { asPrintable, joinBlocks, paragraph, table, type Terminal } from './layout';

export interface FleetRow<Report> {
  readonly cluster: string;
  readonly report?: Report;
  /** Why there is no report. */
  readonly error?: string;
}

/** How one command's report becomes a row. */
export interface FleetView<Report> {
  readonly headings: readonly string[];
  /** The first is its state, in a word. */
  cells(report: Report): [string, ...string[]];
  isBad(report: Report): boolean;
  /** What a person has to know, below the table. */
  note(report: Report): string | undefined;
}

const OUTAGES: readonly FindingId[] = ['gate-down', 'gate-failing', 'controller-down'];

const outageIn = ({ findings }: StatusReport) => findings.find(({ id }) => OUTAGES.includes(id));

function stateOf(report: StatusReport): string {
  const { state, hold, checkpoint } = report;
  if (state === 'halted') return state;
  const cause = outageIn(report) ?? checkpoint ?? hold;
  return cause?.id ?? (state === 'done' ? 'finished' : state);
}

export const STATUS_VIEW: FleetView<StatusReport> = {
  headings: ['STATE', 'DONE', 'TARGET'],
  cells(report) {
    const { stages } = report;
    const done = `${sum(stages.map((one) => one.done))}/${sum(stages.map((one) => one.total))}`;
    return [stateOf(report), done, stages.find(({ target }) => target)?.target ?? '-'];
  },
  isBad: ({ state }) => state === 'halted',
  note(report) {
    const { nodes, findings, checkpoint } = report;
    const node = nodes.find(({ state }) => state === 'failed') ?? nodes.find(({ halts }) => halts);
    if (node) return `${node.name}: ${node.reason}`;
    return (findings.find(isError) ?? outageIn(report))?.cause ?? checkpoint?.reason;
  },
};

export const CHECK_VIEW: FleetView<CheckReport> = {
  headings: ['RESULT', 'NODES', 'ERRORS', 'WARNINGS'],
  cells({ ok, nodes, findings }) {
    const errors = findings.filter(isError).length;
    return [ok ? 'ok' : 'errors', ...[nodes.length, errors, findings.length - errors].map(String)];
  },
  isBad: ({ ok }) => !ok,
  note: ({ findings }) => someOf([...new Set(findings.map(({ id }) => id))], 6) || undefined,
};

export function renderFleet<Report>(
  given: readonly FleetRow<Report>[],
  view: FleetView<Report>,
  terminal: Terminal,
): string {
  const rows = asPrintable(given).map(({ cluster, report, error }) => {
    const [state, ...rest] = report ? view.cells(report) : ['unreachable'];
    const isBad = !report || view.isBad(report);
    const cells = [cluster, isBad ? terminal.color.red(state) : state, ...rest];
    return { cluster, state, cells, note: report ? view.note(report) : error };
  });
  const notes = [...indexBy(rows, ({ note }) => (note ? [note] : []))].map(([note, alike]) => [
    ...paragraph(someOf(alike.map(({ cluster }) => cluster)), terminal, 0),
    ...paragraph(note, terminal),
  ]);
  const counts = [...indexBy(rows, ({ state }) => [state])].map(
    ([state, { length }]) => `${length} ${state}`,
  );
  return joinBlocks([
    table([['CLUSTER', ...view.headings], ...rows.map(({ cells }) => cells)]),
    ...notes,
    paragraph(`${counted(rows.length, 'cluster')}: ${counts.join(', ')}.`, terminal, 0),
  ]);
}

import { counted, someOf } from '../../rules/wording';
import type { CheckReport, NodeIdentity } from '../checks/report';
import { isError } from '../finding';
import {
  asPrintable,
  findingBlocks,
  footnotes,
  joinBlocks,
  paragraph,
  table,
  type Terminal,
} from './layout';

/** The table has the rest. */
const MOST_NAMES = 20;

export function nodeTable<Row extends NodeIdentity>(
  nodes: readonly Row[],
  heading: string,
  lastCell: (node: Row) => string,
): string[] {
  const rows = nodes.map((node) => [
    node.name,
    node.role,
    node.version,
    node.plans.join(',') || '-',
    lastCell(node),
  ]);
  return rows.length > 0 ? table([['NODE', 'ROLE', 'VERSION', 'PLAN', heading], ...rows]) : [];
}

export function renderCheck(given: CheckReport, terminal: Terminal): string {
  const report = asPrintable(given);
  const { green, red } = terminal.color;
  const errors = report.findings.filter(isError).length;
  const verdict =
    report.findings.length === 0
      ? 'No problems found.'
      : `${counted(errors, 'error')}, ${counted(report.findings.length - errors, 'warning')}.`;
  return joinBlocks([
    nodeTable(report.nodes, 'OUTCOME', ({ outcome }) => outcome),
    report.nodes.length > 0
      ? paragraph(`To restart: ${someOf(report.restarts, MOST_NAMES) || 'no node'}.`, terminal, 0)
      : [],
    report.schedule.flatMap((line) => paragraph(line, terminal, 0)),
    ...findingBlocks(report.findings, terminal),
    ...footnotes(report, terminal),
    [(report.ok ? green : red)(verdict)],
  ]);
}

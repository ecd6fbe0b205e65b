import { stripVTControlCharacters } from 'node:util';
import { createColors } from 'picocolors';
import wrapAnsi from 'wrap-ansi';
import { indexBy } from '../../rules/lists';
import { counted, printable } from '../../rules/wording';
import { isError, type Finding } from '../finding';

export interface Terminal {
  readonly columns: number;
  readonly color: ReturnType<typeof createColors>;
}

/** More findings of one id than this would bury the others. */
const MOST_OF_A_KIND = 5;

export function terminalOf(
  { isTTY, columns }: Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>,
  env: NodeJS.ProcessEnv,
): Terminal {
  return {
    columns: (isTTY && columns) || 80,
    color: createColors(Boolean(isTTY) && !env.NO_COLOR && env.TERM !== 'dumb'),
  };
}

/** A report with all of its text made safe to print, whoever wrote that. */
export const asPrintable = <Report extends object>(report: Report): Report =>
  JSON.parse(JSON.stringify(report), (_, value: unknown) =>
    typeof value === 'string' ? printable(value) : value,
  ) as Report;

const widthOf = (text: string): number => stripVTControlCharacters(text).length;

export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [column, cell] of row.entries())
      widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  return rows.map((row) =>
    row
      .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell)))
      .join('  ')
      .trimEnd(),
  );
}

export function paragraph(text: string, { columns }: Terminal, indent = 2): string[] {
  return wrapAnsi(text, Math.min(columns, 100) - indent)
    .split('\n')
    .map((line) => ' '.repeat(indent) + line);
}

/** Never wrapped, so that it can be pasted. */
const pasteable = (text: string, { color }: Terminal): string[] =>
  text.split('\n').map((line) => `    ${color.cyan(line)}`);

/** A command follows its purpose. What looks like one in a quoted log is none. */
const COMMAND_OR_QUOTE = /(?<=: )((?:kubectl|rke2-rollout) .*?)(?: ; |$)|"(?:[^"\\]|\\.)*"/g;

/** A remedy, with each command in it on a line of its own. */
export function remedyLines(remedy: string, terminal: Terminal): string[] {
  const prose = (text: string): string[] => (text.trim() ? paragraph(text.trim(), terminal) : []);
  const lines: string[] = [];
  let from = 0;
  for (const { 0: whole, 1: command, index } of remedy.matchAll(COMMAND_OR_QUOTE)) {
    if (!command) continue;
    lines.push(...prose(remedy.slice(from, index)), ...pasteable(command, terminal));
    from = index + whole.length;
  }
  return [...lines, ...prose(remedy.slice(from))];
}

export function findingBlocks(findings: readonly Finding[], terminal: Terminal): string[][] {
  const { red, yellow, bold } = terminal.color;
  return [...indexBy(findings, ({ id }) => [id])].flatMap(([id, alike]) => [
    ...alike
      .slice(0, MOST_OF_A_KIND)
      .map((one) => [
        `${(isError(one) ? red : yellow)(one.severity)} ${bold(id)}`,
        ...paragraph(one.cause, terminal),
        ...remedyLines(`Fix: ${one.fix}`, terminal),
        ...(one.paste ? pasteable(one.paste, terminal) : []),
      ]),
    ...(alike.length > MOST_OF_A_KIND
      ? [
          [
            `${counted(alike.length - MOST_OF_A_KIND, 'more finding')} of ${id}; -o json lists them all.`,
          ],
        ]
      : []),
  ]);
}

export function footnotes(
  { otherPlans, skipped }: { otherPlans: readonly string[]; skipped: readonly string[] },
  terminal: Terminal,
): string[][] {
  return [
    otherPlans.length > 0
      ? ['Other Plans, not judged:', ...paragraph(otherPlans.join(', '), terminal)]
      : [],
    skipped.length > 0
      ? [
          'Not read from the cluster, so what depends on them was skipped:',
          ...skipped.flatMap((line) => paragraph(line, terminal)),
        ]
      : [],
  ];
}

export const joinBlocks = (blocks: readonly (readonly string[])[]): string =>
  `${blocks
    .filter((block) => block.length > 0)
    .map((block) => block.join('\n'))
    .join('\n\n')}\n`;

export const asJson = (report: object): string => `${JSON.stringify(report, undefined, 2)}\n`;

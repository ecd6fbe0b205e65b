import { roughDuration } from '../../rules/amounts';
import { indexBy } from '../../rules/lists';
import { counted, namesOf, someOf } from '../../rules/wording';
import type { State } from '../progress/node-state';
import type { StatusReport } from '../progress/report';
import { nodeTable } from './check';
import {
  asPrintable,
  findingBlocks,
  footnotes,
  joinBlocks,
  paragraph,
  remedyLines,
  table,
  type Terminal,
} from './layout';

const BAR_WIDTH = 24;
const COLORS = {
  done: 'green',
  restarting: 'cyan',
  settling: 'cyan',
  held: 'yellow',
  waiting: 'dim',
  failed: 'red',
  skipped: 'dim',
} as const;

const painted = (state: State, { color }: Terminal): string => color[COLORS[state]](state);

function bars({ stages }: StatusReport, { color }: Terminal): string[] {
  return table(
    stages
      .filter(({ total }) => total > 0)
      .map(({ plan, done, total, target }) => {
        const filled = Math.floor((done / total) * BAR_WIDTH);
        return [
          plan,
          `[${color.green('#'.repeat(filled))}${'-'.repeat(BAR_WIDTH - filled)}]`,
          `${done}/${total}`,
          target ?? 'no version yet',
        ];
      }),
  );
}

/** One block for each reason, however many nodes share it; those that need a person come first. */
function reasons({ nodes }: StatusReport, terminal: Terminal): string[][] {
  const explained = nodes
    .filter(({ reason, state }) => reason && state !== 'skipped')
    .sort((a, b) => Number(b.halts ?? false) - Number(a.halts ?? false));
  return [
    ...indexBy(explained, ({ state, reason, remedy }) => [`${state} ${reason} ${remedy}`]).values(),
  ].map((alike) => {
    const [{ state, reason = '', remedy = '', leftMs }] = alike;
    const left = leftMs === undefined ? '' : ` ${roughDuration(leftMs)} left.`;
    return [
      `${painted(state, terminal)} ${someOf(namesOf(alike))}`,
      ...paragraph(reason + left, terminal),
      ...remedyLines(remedy, terminal),
    ];
  });
}

/** An approval can be given while the window is closed, so that its next opening is not lost. */
function hiddenCheckpoint({ hold, checkpoint }: StatusReport, terminal: Terminal): string[] {
  if (!hold || !checkpoint) return [];
  return [
    ...paragraph(checkpoint.reason, terminal, 0),
    ...remedyLines(checkpoint.remedy, terminal),
  ];
}

export function verdictOf({ state, hold, step, stages }: StatusReport): string {
  const sum = (key: 'done' | 'total'): number =>
    stages.reduce((count, stage) => count + stage[key], 0);
  const done = `${sum('done')} of ${counted(sum('total'), 'node')} done`;
  const progress = step ? `${done}. ${step}` : done;
  if (sum('total') === 0) return 'No rollout: no Plan selects a node.';
  if (hold)
    return `${hold.id === 'paused' ? 'Paused' : 'Outside the window'}: ${progress}. ${hold.remedy}`;
  return {
    done: `Finished: ${progress}.`,
    rolling: `Rolling: ${progress}.`,
    halted: `Halted: ${progress}.`,
  }[state];
}

export function renderStatus(given: StatusReport, terminal: Terminal): string {
  const report = asPrintable(given);
  const detail = ({ state, reason }: StatusReport['nodes'][number]): string =>
    painted(state, terminal) + (state === 'skipped' ? `: ${reason?.slice(0, -1)}` : '');
  return joinBlocks([
    bars(report, terminal),
    nodeTable(report.nodes, 'STATE', detail),
    ...reasons(report, terminal),
    hiddenCheckpoint(report, terminal),
    ...findingBlocks(report.findings, terminal),
    ...footnotes(report, terminal),
    paragraph(verdictOf(report), terminal, 0),
  ]);
}

/** What fits on one screen: the bars, the nodes in motion, and why the others wait. */
export function renderLive(given: StatusReport, terminal: Terminal, rows: number): string {
  const report = asPrintable(given);
  const moving = report.nodes.filter(
    ({ state, reason }) => (state === 'restarting' || state === 'settling') && !reason,
  );
  const inMotion = [...indexBy(moving, ({ state }) => [state]).values()].map(
    (alike) => `${painted(alike[0].state, terminal)} ${someOf(namesOf(alike))}`,
  );
  const lines = joinBlocks([
    bars(report, terminal),
    [verdictOf(report)],
    ...findingBlocks(report.findings, terminal),
    inMotion,
    ...reasons(report, terminal),
  ])
    .trimEnd()
    .split('\n');
  return lines.slice(0, Math.max(1, rows - 2)).join('\n');
}

/** For a log: one line for each thing that can change, by what it is about. */
export function plainLines(given: StatusReport): Map<string, string> {
  const report = asPrintable(given);
  const words = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(' ');
  return new Map([
    ...report.findings.map(({ severity, id, cause, fix, paste }): [string, string] => [
      `${id} ${cause}`,
      words(`${severity} ${id}:`, cause, fix, paste),
    ]),
    ...[
      ...indexBy(report.nodes, ({ state, reason, remedy }) => [
        words(`${state}${reason ? ':' : ''}`, reason, remedy),
      ]),
    ].flatMap(([said, alike]): [string, string][] =>
      // Those in motion are the news; the others are many, and wait for the same.
      alike[0].state === 'held'
        ? [[said, `${someOf(namesOf(alike))} ${said}`]]
        : alike.map(({ name }) => [name, `${name} ${said}`]),
    ),
    ['', verdictOf(report)],
  ]);
}

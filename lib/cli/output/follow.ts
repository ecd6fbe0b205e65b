import logUpdate from 'log-update';
import type { StatusReport } from '../progress/report';
import { asJson, type Terminal } from './layout';
import { plainLines, renderLive, renderStatus } from './status';

/** Shows a rollout as it goes. */
export interface Follower {
  update(report: StatusReport): void;
  note(message: string): void;
  end(report: StatusReport): void;
}

export function screenFollower(terminal: Terminal): Follower {
  let view = '';
  return {
    update: (report) => logUpdate((view = renderLive(report, terminal, process.stdout.rows))),
    note: (message) => logUpdate(`${view}\n${terminal.color.yellow(message)}`),
    end(report) {
      logUpdate.clear();
      logUpdate.done();
      process.stdout.write(renderStatus(report, terminal));
    },
  };
}

export function logFollower(stream: NodeJS.WriteStream): Follower {
  let shown = new Map<string, string>();
  const show = (lines: Map<string, string>): void => {
    const time = new Date().toISOString().slice(11, 19);
    for (const [about, line] of lines)
      if (shown.get(about) !== line) stream.write(`${time} ${line}\n`);
    shown = lines;
  };
  return {
    update: (report) => show(plainLines(report)),
    note: (message) => show(new Map([...shown, ['\n', message]])),
    end: () => undefined,
  };
}

/** With `--wait`, the last report alone, and progress on standard error. Otherwise a line of JSON at each change. */
export function jsonFollower(onlyLast: boolean): Follower {
  const log = logFollower(process.stderr);
  if (onlyLast) return { ...log, end: (report) => void process.stdout.write(asJson(report)) };
  let shown = '';
  const update = (report: StatusReport): void => {
    // A soak's time left changes at every look, and is no news.
    const gist = JSON.stringify(report, (key, value: unknown) =>
      key === 'leftMs' ? undefined : value,
    );
    if (gist !== shown) process.stdout.write(`${JSON.stringify(report)}\n`);
    shown = gist;
  };
  return { ...log, update };
}

import { formatDuration, scaled } from '../../rules/amounts';
import type { Rollout } from '../../rules/rollout/rollout';
import { scheduleHold } from '../../rules/rollout/turn';
import { formatTime } from '../../rules/schedule/window';
import { counted } from '../../rules/wording';

/** The gate's settings in words: in the manifests they are JSON, in seconds and milliseconds. */
export function describeSchedule(rollout: Rollout): string[] {
  const {
    stages,
    settings: { windows, blackouts },
  } = rollout;
  const hold = scheduleHold(rollout);
  return [
    ...stages
      .filter(({ nodes }) => nodes.length > 0)
      .map(
        ({ plan, nodes, concurrency, soakMs }) =>
          `${plan}: ${counted(nodes.length, 'node')}, ${scaled(concurrency, nodes.length, Math.ceil)} at a time${soakMs ? `, then a soak of ${formatDuration(soakMs)}` : ''}`,
      ),
    ...windows.map(
      ({ days, start, end, timeZone }) =>
        `Window: ${days.length === 7 ? 'every day' : days.join(', ')} from ${formatTime(start)} to ${formatTime(end)} ${timeZone}`,
    ),
    ...blackouts.map(({ from, to }) => `Blackout: ${from === to ? from : `${from} to ${to}`}`),
    ...(hold ? [`Now ${hold.reason} ${hold.remedy}`] : []),
  ];
}

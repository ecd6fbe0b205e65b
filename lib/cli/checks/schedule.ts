import { formatDuration } from '../../rules/amounts';
import { describeRemedy } from '../../rules/hold';
import { indexBy } from '../../rules/lists';
import { isServer } from '../../rules/nodes/roles';
import { concurrencyOf } from '../../rules/schedule/concurrency';
import type { Rollout, Stage } from '../../rules/rollout/rollout';
import { scheduleHold } from '../../rules/schedule/pause';
import { formatTime } from '../../rules/schedule/window';
import { counted } from '../../rules/wording';

function describeStage(stage: Stage): string {
  const { plan, nodes, drain, soakMs, approval } = stage;
  const parts = [
    `${plan}: ${counted(nodes.length, 'node')}`,
    `${concurrencyOf(stage)} at a time`,
    drain && 'drained',
    soakMs && `then a soak of ${formatDuration(soakMs)}`,
    approval && 'then an approval',
  ];
  return parts.filter(Boolean).join(', ');
}

/** The steps that this cluster has yet to take, and who restarts at each. */
function describeRoute({ route, stages }: Rollout): string[] {
  const byStep = indexBy(
    stages.flatMap(({ nodes }) => nodes),
    (node) => route.stepsOf(node),
  );
  return route.steps.flatMap((step) => {
    const [title, nodes] = [route.describe(step), byStep.get(step)];
    if (!title || !nodes) return [];
    const servers = nodes.filter(isServer).length;
    return `${title}: ${counted(servers, 'server')} and ${counted(nodes.length - servers, 'agent')}`;
  });
}

/** The gate's settings in words: in the manifests they are JSON, in seconds and milliseconds. */
export function describeSchedule(rollout: Rollout): string[] {
  const {
    stages,
    settings: { windows, blackouts },
  } = rollout;
  const hold = scheduleHold(rollout);
  return [
    ...describeRoute(rollout),
    ...stages.filter(({ nodes }) => nodes.length > 0).map(describeStage),
    ...windows.map(
      ({ days, start, end, timeZone }) =>
        `Window: ${days.length === 7 ? 'every day' : days.join(', ')} from ${formatTime(start)} to ${formatTime(end)} ${timeZone}`,
    ),
    ...blackouts.map(({ from, to }) => `Blackout: ${from === to ? from : `${from} to ${to}`}`),
    ...(hold ? [`Now ${hold.reason} ${describeRemedy(hold)}`] : []),
  ];
}

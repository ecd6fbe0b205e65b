/** What has happened since the history was last brought up to date. Each event follows from the two, so none is made twice. */
import { roughDuration } from '../amounts';
import { describeRemedy } from '../hold';
import { REQUEST_ANNOTATIONS } from '../rollout/requests';
import { planNamed, type Rollout } from '../rollout/rollout';
import { presentCheckpoint, presentCheckpointHold } from '../schedule/checkpoints';
import { asRelease } from '../versions/version';
import { counted } from '../wording';
import type { NewEvent } from './halt-events';
import type { History, HistoryEvent, RecordedRollout } from './history';

const LONGEST_TEXT = 1200;
const LONGEST_BY = 200;

/** Whether the present rollout has had such an event. */
function isRecorded({ events, rollouts }: History, { kind, subject, version }: NewEvent): boolean {
  const since = rollouts.at(-1)?.startedAt ?? 0;
  return events.some(
    (one) =>
      one.at >= since && one.kind === kind && one.subject === subject && one.version === version,
  );
}

function endEvent(
  { version, outcome, startedAt, restarts, omitted = 0 }: RecordedRollout,
  now: number,
): NewEvent {
  if (outcome === 'replaced')
    return { kind: 'replaced', version, message: `Another version has replaced ${version}.` };
  const count = restarts.filter((one) => one.outcome !== 'withdrawn').length + omitted;
  const took = `${counted(count, 'restart')} in ${roughDuration(now - startedAt)}`;
  return { kind: 'finished', version, message: `Every node has settled at ${version}: ${took}.` };
}

/** The end of the last rollout, and the start of a new one. */
export function rolloutEvents(before: History, after: History, rollout: Rollout): NewEvent[] {
  const wasOpen = before.rollouts.findIndex(({ endedAt }) => endedAt === undefined);
  const last = after.rollouts[wasOpen];
  const ends = last?.outcome ? [endEvent(last, rollout.now)] : [];
  const begun = after.rollouts[before.rollouts.length];
  if (!begun) return ends;
  const due = rollout.stages
    .flatMap(({ nodes }) => nodes)
    .filter((node) => rollout.route.stepsOf(node).length > 0);
  const message = `The rollout of ${begun.version} has started, with ${counted(due.length, 'node')} to upgrade.`;
  return [...ends, { kind: 'started', message }];
}

export function stageEvents(history: History, rollout: Rollout): NewEvent[] {
  if (history.rollouts.at(-1)?.endedAt !== undefined || !rollout.target) return [];
  const version = asRelease(rollout.target);
  const begun = new Set(
    [...rollout.claims.values()].flatMap(({ claim, state }) =>
      state === 'current' ? claim.plan : [],
    ),
  );
  const events = [...begun].map((plan): NewEvent => ({
    kind: 'stage',
    version,
    subject: plan,
    message: `${plan} has begun ${version}.`,
  }));
  const awaited = presentCheckpointHold(rollout);
  if (awaited?.id === 'approval') {
    events.push({
      kind: 'awaiting-approval',
      version: asRelease(presentCheckpoint(rollout).version),
      subject: awaited.blocker?.name,
      message: `${awaited.reason} ${describeRemedy(awaited)}`,
    });
  }
  for (const { plan } of rollout.stages) {
    const { approval } = planNamed(rollout, plan) ?? {};
    const at = asRelease(approval?.version ?? '');
    const isOfThisRollout = history.rollouts.at(-1)?.restarts.some(({ to }) => to === at);
    if (approval && (isOfThisRollout || at === version))
      events.push({
        kind: 'approved',
        version: at,
        subject: plan,
        by: approval.by,
        message: `${plan} was approved at ${at}.`,
      });
  }
  return events.filter((event) => !isRecorded(history, event));
}

export function pauseEvents(
  { events }: History,
  { settings, pausedByHand }: Rollout,
  by?: string,
): NewEvent[] {
  const wasPaused =
    events.findLast(({ kind }) => kind === 'paused' || kind === 'resumed')?.kind === 'paused';
  if (wasPaused === (pausedByHand || settings.paused)) return [];
  if (wasPaused) return [{ kind: 'resumed', message: 'The rollout was resumed.' }];
  return [
    {
      kind: 'paused',
      by,
      message: `The rollout was paused ${pausedByHand ? 'by hand' : 'in Git'}.`,
    },
  ];
}

export function requestEvents({ events }: History, { claims }: Rollout): NewEvent[] {
  return [...claims.values()].flatMap(({ claim, node }): NewEvent[] => {
    if (claim.retriedAt === undefined) return [];
    const [kind, request] = claim.accepted
      ? (['accepted', 'accept'] as const)
      : (['retried', 'retry'] as const);
    const at = claim.retriedAt;
    if (events.some((one) => one.at === at && one.kind === kind && one.subject === node.name))
      return [];
    // With kubectl, the value is a word of no meaning.
    const by = /^by (.*)/s.exec(node.annotations[REQUEST_ANNOTATIONS[request]] ?? '')?.[1];
    const message = claim.accepted
      ? `${node.name} was accepted as it is.`
      : `${node.name} is being tried again.`;
    return [{ kind, at, subject: node.name, by, message }];
  });
}

export function withEvents(
  history: History,
  added: readonly NewEvent[],
  at: number,
  version: string,
): History {
  if (added.length === 0) return history;
  const complete = added.map((event): HistoryEvent => ({
    at,
    version,
    ...event,
    message: event.message.slice(0, LONGEST_TEXT),
    by: event.by?.slice(0, LONGEST_BY),
  }));
  return { ...history, events: [...history.events, ...complete] };
}

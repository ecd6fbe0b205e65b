import { NO_HISTORY, readHistory } from '../../rules/history/history';
import { describeRemedy, type Hold, type HoldId } from '../../rules/hold';
import { expectedFindings, holdFor } from '../../rules/hosts/findings';
import { indexBy, sum } from '../../rules/lists';
import { HISTORY_KEY } from '../../rules/names';
import { Admission } from '../../rules/rollout/admission';
import type { Rollout } from '../../rules/rollout/rollout';
import { targetOf } from '../../rules/rollout/stages';
import { verificationHold } from '../../rules/rollout/verify';
import { scheduleHold } from '../../rules/schedule/pause';
import { formatOpening, nextOpening } from '../../rules/schedule/window';
import { isBehind } from '../../rules/versions/route';
import { asRelease } from '../../rules/versions/version';
import { namesOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';
import { describeUnread } from '../cluster/snapshot';
import { gatedRollout } from '../read-subject';
import type { Subject } from '../subject';
import { bottleneckOf, type Bottleneck } from './bottleneck';
import { modelCluster } from './model-cluster';
import { Simulation, type ExpectedRestart } from './simulation';
import { Timings } from './timings';

export interface ForecastHold {
  readonly id: HoldId;
  /** None if it is about the whole rollout. */
  readonly nodes: readonly string[];
  readonly reason: string;
  readonly remedy: string;
  /** As opposed to one that was asked for, or that may clear by itself. */
  readonly halts: boolean;
}

/** Times are in milliseconds since 1970. */
export interface Forecast {
  /** False if it would not finish as things stand. */
  readonly ok: boolean;
  readonly version: string;
  readonly startsAt: number;
  readonly endsAt: number;
  /** From now to the end. */
  readonly durationMs: number;
  /** That, without soaks and closed windows. */
  readonly workingMs: number;
  /** With `window`: the opening in which the last node is admitted. */
  readonly lastWindow?: string;
  readonly restarts: readonly {
    node: string;
    plan: string;
    version: string;
    admittedAt: number;
    settledAt: number;
  }[];
  readonly waits: readonly { id: HoldId; plan?: string; from: number; to: number }[];
  /** The budgets that no order of restarts can keep. */
  readonly disrupted: readonly { workload: string; nodes: readonly string[]; note: string }[];
  /** The others, which lose only the pods that they can spare. */
  readonly withinBudget: readonly string[];
  readonly holds: readonly ForecastHold[];
  /** Those that are behind, and in no stage. */
  readonly leftOut: readonly string[];
  readonly bottleneck?: Bottleneck;
  readonly assumptions: readonly string[];
}

type NodeHold = readonly [node: string | undefined, hold: Hold];

function historyOf({ snapshot }: Subject, { namespace }: Rollout) {
  const stored = snapshot.histories.find((one) => one.namespace === namespace);
  const reading = readHistory(stored?.data[HISTORY_KEY]);
  return reading.kind === 'read' ? reading.value : NO_HISTORY;
}

/** What the model cluster has been spared: a pause, a halt and failed host checks. */
function presentHolds(rollout: Rollout, destination: string): NodeHold[] {
  const { route, stages, settings } = rollout;
  const ofHosts = stages
    .flatMap(({ nodes }) => nodes)
    .flatMap((node): NodeHold[] => {
      const failed = route
        .stepsOf(node)
        .flatMap((step) =>
          expectedFindings(node, step, settings.waiveHostChecks).flatMap((check) =>
            check.onlyWarns ? [] : holdFor(node, check, step),
          ),
        );
      return failed.slice(0, 1).map((hold) => [node.name, hold]);
    });
  const agreed = { ...rollout, disagreement: undefined };
  const general = [scheduleHold(rollout), verificationHold(agreed, destination)].flatMap(
    (hold): NodeHold[] =>
      hold?.id === 'paused' || hold?.id === 'past-target' ? [[undefined, hold]] : [],
  );
  return [...general, ...new Admission(agreed, destination).halts, ...ofHosts];
}

function grouped(holds: readonly NodeHold[]): ForecastHold[] {
  const alike = indexBy(holds, ([, hold]) => [`${hold.reason} ${describeRemedy(hold)}`]);
  return [...alike.values()].map((same) => {
    const [[, hold]] = same;
    const nodes = same.flatMap(([node]) => node ?? []);
    return {
      id: hold.id,
      nodes,
      reason: hold.reason,
      remedy: describeRemedy(hold),
      halts: hold.needsPerson === true,
    };
  });
}

function disruptions(restarts: readonly ExpectedRestart[]): Forecast['disrupted'] {
  const all = restarts.flatMap(({ node, exceeded }) =>
    exceeded.filter(({ goesDown }) => goesDown).map((excess) => ({ node, ...excess })),
  );
  return [...indexBy(all, ({ budget }) => [budget.label])].map(([workload, alike]) => ({
    workload,
    nodes: [...new Set(namesOf(alike.map(({ node }) => node)))],
    note: alike[0].note,
  }));
}

function lastWindowOf(
  { settings, now }: Rollout,
  { intervals, restarts }: Simulation,
): string | undefined {
  const { windows, blackouts } = settings;
  if (windows.length === 0 || restarts.length === 0) return undefined;
  const opened = intervals.findLast(({ hold }) => hold.id === 'window');
  const soaked = intervals.findLast(({ hold }) => hold.id === 'soak');
  // A soak may end in a later opening than it began in.
  const at = Math.max(opened?.to ?? now, soaked?.to ?? now);
  const opening = nextOpening(windows, blackouts, at);
  return opening && `${at === opened?.to ? 'opens' : 'is open'} on ${formatOpening(opening)}`;
}

function assumptionsFor(
  subject: Subject,
  simulation: Simulation,
  timings: Timings,
  hasHolds: boolean,
): string[] {
  const { restarts, rollout } = simulation;
  const { longhornVolumes, cephClusters } = subject.snapshot;
  const isDrained = rollout.stages.some(({ drain, nodes }) => drain && nodes.length > 0);
  const all = [
    ...timings.assumptions([...new Set(restarts.map(({ node }) => node))]),
    'The commit is applied now, every host passes its checks, and every restart goes well.',
    hasHolds &&
      'The holds above are cleared at once, and the nodes that they name take no time and disrupt nothing.',
    isDrained && 'Drained pods end up spread as they are now.',
    longhornVolumes.length + cephClusters.length > 0 &&
      'Storage is healthy as soon as a node has settled.',
    ...describeUnread(subject.snapshot).map((line) => `Not read, and so left out: ${line}.`),
  ];
  return all.filter((line) => line !== false);
}

export function buildForecast(subject: Subject): Forecast {
  const present = gatedRollout(subject);
  const destination = subject.plans.map(targetOf).find(Boolean);
  if (!destination)
    throw new CannotRun(
      'the controller has not resolved the channel yet; pin a version to see its forecast',
    );

  const timings = new Timings(present, historyOf(subject, present));
  const claims = [...present.claims.values()].flatMap(({ claim, state }) =>
    state === 'current' ? claim : [],
  );
  const ledger = { ...present.ledger, claims };
  const simulation = new Simulation(
    modelCluster(subject.snapshot, present, destination),
    ledger,
    timings,
  );
  simulation.run();

  const { restarts, intervals, stuck } = simulation;
  const approvals = intervals.filter(({ hold }) => hold.id === 'approval');
  const holds = grouped([
    ...presentHolds(present, destination),
    ...stuck,
    ...approvals.map(({ hold }): NodeHold => [undefined, hold]),
  ]);
  const disrupted = disruptions(restarts);
  const withinBudget = new Set(restarts.flatMap(({ budgets }) => budgets));
  for (const { workload } of disrupted) withinBudget.delete(workload);
  const endsAt = restarts.reduce(
    (latest, { settledAt }) => Math.max(latest, settledAt),
    present.now,
  );
  const waits = intervals.filter(({ from }) => from < endsAt);
  return {
    ok: stuck.size === 0 && !holds.some(({ halts }) => halts),
    version: asRelease(destination),
    startsAt: restarts[0]?.admittedAt ?? present.now,
    endsAt,
    durationMs: endsAt - present.now,
    workingMs: endsAt - present.now - sum(waits.map(({ from, to }) => to - from)),
    lastWindow: lastWindowOf(present, simulation),
    restarts: restarts.map(({ node, plan, version, admittedAt, settledAt }) => ({
      node: node.name,
      plan,
      version: asRelease(version),
      admittedAt,
      settledAt,
    })),
    waits: waits.map(({ hold, from, to }) => ({ id: hold.id, plan: hold.blocker?.name, from, to })),
    disrupted,
    withinBudget: [...withinBudget].sort(),
    holds,
    leftOut: namesOf(
      subject.nodes.filter(
        (node) => !present.stageOf.has(node.name) && isBehind(node, destination),
      ),
    ),
    bottleneck: bottleneckOf(restarts),
    assumptions: assumptionsFor(subject, simulation, timings, holds.length > 0),
  };
}

/** What the gate remembers of workloads, so that it can tell one that is short from one that is smaller. */
import { count } from '../lists';
import { qualified, type ClusterView, type Pod, type WorkloadRef } from '../model';
import { claimsUnderWay, type OpenClaim, type Rollout } from '../rollout/rollout';
import { progressTowards, withinRoom } from '../state/ledger';
import { momentMs } from '../state/settings';
import type { Timers } from '../state/timers';
import {
  isOperatorKind,
  isReplicated,
  isSteady,
  readWorkload,
  workloadLabel,
  type Sizes,
} from './workloads';

/** See `Progress.shortfalls`. */
export type Shortfalls = Readonly<Record<string, number>>;

export const shortfallKey = (ref: WorkloadRef): string =>
  ref.kind === 'Deployment' ? qualified(ref) : workloadLabel(ref);

type Moment = Pick<Rollout, 'view' | 'now'>;

const replicated = (view: ClusterView) => view.workloads().filter(({ ref }) => isReplicated(ref));

export function currentShortfalls({ view, now }: Moment): Shortfalls {
  const shortfalls: Record<string, number> = {};
  for (const objects of replicated(view)) {
    const { ref, desired, pods } = readWorkload(objects);
    const lacking = desired - count(pods, (pod) => isSteady(pod, now));
    if (lacking > 0) shortfalls[shortfallKey(ref)] = lacking;
  }
  return shortfalls;
}

/** While a node is under way, what a Deployment lacks may be our doing. */
export function shortfallsOf(rollout: Rollout, version: string): Shortfalls | undefined {
  const recorded = progressTowards(rollout.ledger, version).shortfalls;
  if (recorded || claimsUnderWay(rollout).length > 0) return recorded;
  return currentShortfalls(rollout);
}

/** An excuse shrinks as the trouble clears, and does not come back. */
function remainingShortfalls(
  { view, now, claims, settings }: Rollout,
  before: Shortfalls,
): Shortfalls {
  // A kubelet that has just restarted can show a broken pod as Ready.
  const hasRecovered = (pod: Pod): boolean =>
    isSteady(pod, now) &&
    (!claims.has(pod.node ?? '') || now - pod.readyChangedAt > settings.settleMs);
  const remaining = { ...before };
  for (const objects of replicated(view)) {
    const key = shortfallKey(objects.ref);
    const excused = before[key];
    if (excused === undefined) continue;
    const { desired, pods } = readWorkload(objects);
    const lacking = desired - count(pods, hasRecovered);
    if (lacking > 0) remaining[key] = Math.min(excused, lacking);
    else delete remaining[key];
  }
  return remaining;
}

const operatorGroupsOf = ({ record }: OpenClaim) =>
  record?.owners.filter(({ kind }) => isOperatorKind(kind)) ?? [];

/** A ledger that was rebuilt, or written by release 0.1.0, has only what its claims say. */
export function knownSizes({ ledger, claims }: Rollout): Sizes {
  if (ledger.sizes) return ledger.sizes;
  const groups = [...claims.values()].flatMap(operatorGroupsOf);
  return Object.fromEntries(groups.map((group) => [workloadLabel(group), group.desired]));
}

/**
 * An operator's kind has no replica count to read. An operator replaces a lost member promptly, if
 * only with a Pending pod, so one that has had no pod for more than a moment was scaled away.
 */
function currentSizes(rollout: Rollout, timers: Timers): Sizes {
  const { view, claims, settings } = rollout;
  const before = knownSizes(rollout);
  // Some operators wait for the node.
  const away = [...claims.values()].filter(({ node }) => node.cordoned || !node.ready);
  const awaitingNode = new Set(away.flatMap(operatorGroupsOf).map(workloadLabel));
  const groups = new Map(
    view
      .workloads()
      .filter(({ ref }) => isOperatorKind(ref.kind))
      .map((objects) => [objects.label, readWorkload(objects, before)]),
  );

  const sizes: [string, number][] = [];
  for (const label of new Set([...Object.keys(before), ...groups.keys()])) {
    const { present = 0, pods = [] } = groups.get(label) ?? {};
    const ready = pods.filter((pod) => pod.ready && !pod.runsOnce).length;
    let size = Math.max(before[label] ?? 0, ready);
    for (let member = size; member > present && !awaitingNode.has(label); member--)
      if (timers.hasHeld(`missing ${label} ${member}`, momentMs(settings))) size = member - 1;
    if (size > 1) sizes.push([label, size]);
  }
  return Object.fromEntries(withinRoom(sizes));
}

export function remember(rollout: Rollout, timers: Timers): Rollout {
  const { progress } = rollout.ledger;
  const shortfalls = progress?.shortfalls && remainingShortfalls(rollout, progress.shortfalls);
  const ledger = {
    ...rollout.ledger,
    progress: progress && { ...progress, shortfalls },
    sizes: currentSizes(rollout, timers),
  };
  return { ...rollout, ledger };
}

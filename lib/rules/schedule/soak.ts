import { formatDuration } from '../amounts';
import type { Hold } from '../hold';
import { progressTowards } from '../state/ledger';
import { utc } from '../wording';
import { isLive, qualified, type Node, type Pod } from '../model';
import type { Rollout, Stage } from '../rollout/rollout';
import { isPodIgnored, isLongBroken, isSteady } from '../budgets/workloads';

/** Deployments and autoscalers start pods all day; only one that stays unready says something about its node. */
const START_UP_GRACE_MS = 300_000;

const unreadyLabel = (pod: Pod): string => pod.workload ?? `Pod ${qualified(pod)}`;

function lastingPodsOn({ view }: Rollout, node: Node): Pod[] {
  return view.podsOn(node.name).filter((pod) => isLive(pod) && !pod.runsOnce && !pod.isOfRollout);
}

const isStartingUp = (pod: Pod, now: number): boolean =>
  pod.starting && now - pod.createdAt < START_UP_GRACE_MS;

/** Workloads on the node that are unready before it restarts. */
export function unreadyOn(rollout: Rollout, node: Node): string[] {
  return lastingPodsOn(rollout, node)
    .filter((pod) => !isSteady(pod, rollout.now) && !isStartingUp(pod, rollout.now))
    .map(unreadyLabel);
}

export function owesSoak(rollout: Rollout, stage: Stage, version: string): boolean {
  return (
    Boolean(stage.soakMs) &&
    stage.nodes.length > 0 &&
    !progressTowards(rollout.ledger, version).soaked.includes(stage.plan)
  );
}

/** What breaks the stage's soak at this moment. */
export function soakTrouble(
  rollout: Rollout,
  stage: Stage,
  version: string,
): { what: string; isLasting: boolean } | undefined {
  const { view, settings, now } = rollout;
  const { timeoutMs } = settings;
  const { unreadyBefore } = progressTowards(rollout.ledger, version);
  for (const node of stage.nodes) {
    if (!node.ready)
      return {
        what: `${node.name} is not Ready`,
        isLasting: now - node.readyChangedAt > timeoutMs,
      };
    const broken = lastingPodsOn(rollout, node).find(
      (pod) =>
        !pod.ready &&
        !isStartingUp(pod, now) &&
        !unreadyBefore.includes(unreadyLabel(pod)) &&
        !isPodIgnored(view, settings.ignore, pod),
    );
    if (!broken) continue;
    const what = `${qualified(broken)} on ${node.name} is not Ready`;
    return { what, isLasting: isLongBroken(broken, { now, timeoutMs }) };
  }
  return undefined;
}

export function soakHold(rollout: Rollout, stage: Stage, version: string): Hold | undefined {
  if (!owesSoak(rollout, stage, version)) return undefined;
  const { plan, soakMs = 0 } = stage;
  const hold = {
    id: 'soak',
    blocker: { kind: 'Plan', namespace: rollout.namespace, name: plan },
  } as const;
  const soak = `${plan} has to stay healthy for ${formatDuration(soakMs)}`;
  const trouble = soakTrouble(rollout, stage, version);
  if (trouble) {
    const advice = 'Repair that, or add the workload to gate.ignore; the clock then starts again.';
    return {
      ...hold,
      reason: `${soak}, and ${trouble.what}.`,
      advice,
      needsPerson: trouble.isLasting,
    };
  }
  const since = progressTowards(rollout.ledger, version).soakingSince?.[plan] ?? rollout.now;
  const until = since + soakMs;
  return { ...hold, reason: `${soak}.`, advice: `That ends at ${utc(until)}.`, until };
}

import type { Agenda } from '../rollout/actions';
import { progressTowards, type Ledger } from '../state/ledger';
import type { Timers, TimerState } from '../state/timers';
import { isLive, qualified, type Node, type Pod } from '../model';
import { unfinishedNodes, type Rollout, type Stage } from '../rollout/rollout';
import {
  isExempt,
  isRolloutPod,
  isSteady,
  workloadLabel,
  workloadRefOf,
} from '../budgets/workloads';

/** Deployments and autoscalers start pods all day; only one that stays unready says something about its node. */
const START_UP_GRACE_MS = 300_000;

function unreadyLabel(pod: Pod): string {
  const ref = workloadRefOf(pod);
  return ref ? workloadLabel(ref) : `Pod ${qualified(pod)}`;
}

function lastingPodsOn({ view }: Rollout, node: Node): Pod[] {
  return view.podsOn(node.name).filter((pod) => isLive(pod) && !pod.runsOnce && !isRolloutPod(pod));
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
export function soakTrouble(rollout: Rollout, stage: Stage, version: string): string | undefined {
  const { view, settings, now } = rollout;
  const { unreadyBefore } = progressTowards(rollout.ledger, version);
  for (const node of stage.nodes) {
    if (!node.ready) return `${node.name} is not Ready`;
    const broken = lastingPodsOn(rollout, node).find(
      (pod) =>
        !pod.ready &&
        !isStartingUp(pod, now) &&
        !unreadyBefore.includes(unreadyLabel(pod)) &&
        !isExempt(view, settings.ignore, pod),
    );
    if (broken) return `${qualified(broken)} on ${node.name} is not Ready`;
  }
  return undefined;
}

const timerOf = (plan: string, version: string): string => `soak ${plan} ${version}`;

/** For those who only look on: the soaks' timers as the gate last stored them. */
export function storedSoakTimers({ progress }: Ledger): TimerState {
  const { version = '', soakingSince = {} } = progress ?? {};
  return new Map(Object.entries(soakingSince).map(([plan, at]) => [timerOf(plan, version), at]));
}

/** Times the soak of each stage that the next one is waiting for. */
export function advanceSoaks(
  rollout: Rollout,
  version: string,
  timers: Timers,
  agenda: Agenda,
): Rollout {
  const { stages, ledger } = rollout;
  const before = progressTowards(ledger, version);
  const next = stages.findIndex((stage) => unfinishedNodes(rollout, stage, version).length > 0);
  const soaking = stages
    .slice(0, Math.max(0, next))
    .filter((stage) => owesSoak(rollout, stage, version) && !soakTrouble(rollout, stage, version));
  if (soaking.length === 0 && !before.soakingSince) return rollout;

  const soaked = [...before.soaked];
  let soakingSince: Record<string, number> | undefined;
  for (const { plan, soakMs = 0 } of soaking) {
    const timer = timerOf(plan, version);
    if (timers.hasHeld(timer, soakMs)) {
      soaked.push(plan);
      agenda.notices.push({ reason: 'Soaked', plan, message: `${plan} has soaked.` });
      continue;
    }
    // Of two gates' times the later stands, or they would overwrite each other for ever.
    const since = Math.max(timers.since(timer), before.soakingSince?.[plan] ?? 0);
    soakingSince = { ...soakingSince, [plan]: since };
  }
  return { ...rollout, ledger: { ...ledger, progress: { ...before, soaked, soakingSince } } };
}

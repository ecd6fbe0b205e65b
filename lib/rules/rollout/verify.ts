/** The last Plan's pod only waits. The gate completes that Plan, by giving its nodes SUC's label for "done". */
import { nodeRef, type Hold } from '../hold';
import type { Job, Node, Plan } from '../model';
import { planLabel, SUC_LABEL } from '../names';
import { isLongAway } from '../nodes/node-health';
import { brokenChartHold } from '../schedule/charts';
import { unfinishedStageHold, waitingFor } from '../schedule/stage-order';
import { hasUnverifiedRollout } from '../state/ledger';
import { Storage } from '../storage/storage';
import { invalidTarget } from '../versions/refusals';
import { asRelease, standing } from '../versions/version';
import { namesOf, someOf } from '../wording';
import type { Agenda } from './actions';
import { planNamed, unfinishedNodes, type Rollout } from './rollout';
import { nodesOf } from './stages';

/** Prometheus's stock alerts fire for a Job that has been active for 12 hours. */
const JOB_RENEWED_MS = 6 * 3_600_000;

/** Why the rollout cannot be called a success yet. Undefined once every node in it has settled at the target. */
export function verificationHold(rollout: Rollout, version: string): Hold | undefined {
  const stopped = rollout.disagreement ?? invalidTarget(version);
  if (stopped) return stopped;

  const nodes = rollout.stages.flatMap((stage) => stage.nodes);
  const past = nodes.filter((node) => standing(node.kubeletVersion, version) === 'past');
  if (past[0]) {
    return {
      id: 'past-target',
      blocker: nodeRef(past[0]),
      reason: `${someOf(namesOf(past))} (${past[0].kubeletVersion}) cannot go back to ${asRelease(version)}.`,
      advice: `Set the version to ${past[0].kubeletVersion} or later, or label them rke2-upgrade=disabled.`,
      needsPerson: true,
    };
  }
  const notReady = nodes.filter(({ ready }) => !ready);
  const lost = lostNodeHold(rollout, notReady);
  if (lost) return lost;
  const unfinished =
    rollout.stages.map((stage) => unfinishedStageHold(rollout, stage, version)).find(Boolean) ??
    waitingFor(rollout, notReady);
  return unfinished ? { ...unfinished, id: 'unverified' } : aftermathHold(rollout, version);
}

/** One that has died since it settled has no hold of its own. Once the rollout is over, it is not its concern. */
function lostNodeHold(rollout: Rollout, nodes: readonly Node[]): Hold | undefined {
  const isLost = (node: Node): boolean =>
    !rollout.claims.has(node.name) && isLongAway(rollout, node);
  const awaited = hasUnverifiedRollout(rollout.ledger)
    ? waitingFor(rollout, nodes.filter(isLost))
    : undefined;
  return awaited && { ...awaited, id: 'unverified', needsPerson: true };
}

/** What the restarts may have left broken beyond the nodes. Trouble that comes after a rollout is not its concern. */
export function aftermathHold(rollout: Rollout, version: string): Hold | undefined {
  if (!hasUnverifiedRollout(rollout.ledger)) return undefined;
  return brokenChartHold(rollout, version) ?? new Storage(rollout, version).anyHold();
}

function isSpent(job: Job, plan: Plan, { view, now }: Rollout): boolean {
  const label = planLabel(plan.name);
  const node = view.node(job.labels[SUC_LABEL.node] ?? '');
  const isForOldTarget = job.labels[label] !== plan.latestHash;
  const isDone = node?.labels[label] === plan.latestHash;
  return (
    isForOldTarget || isDone || job.failure !== undefined || now - job.createdAt > JOB_RENEWED_MS
  );
}

export function verify(rollout: Rollout, isVerified: boolean, agenda: Agenda): void {
  const { settings, stages, route, view } = rollout;
  const target = route.destination;
  const plan = planNamed(rollout, settings.verifyPlan);
  if (!plan?.latestHash || !target || rollout.disagreement) return;

  const label = planLabel(plan.name);
  const servers = nodesOf(plan, view.nodes());
  // A node that is only away for a while does not undo a rollout. One that joins behind the target does.
  const hasWork = stages.some((stage) => unfinishedNodes(rollout, stage, target).length > 0);
  for (const node of servers) {
    if (isVerified) agenda.changeNode(node, { labels: { [label]: plan.latestHash } });
    else if (hasWork) agenda.changeNode(node, { labels: { [label]: null } });
  }
  if (isVerified && servers.every(({ labels }) => labels[label] !== plan.latestHash)) {
    const message = `Every node has settled at ${asRelease(target)}.`;
    agenda.notices.push({ reason: 'Verified', plan: plan.name, message });
  }

  for (const job of rollout.jobs.filter(({ labels }) => labels[SUC_LABEL.plan] === plan.name))
    if (isSpent(job, plan, rollout)) agenda.add({ type: 'delete-job', job });
}

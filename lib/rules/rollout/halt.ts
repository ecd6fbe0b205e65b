/** A halt ends only when its node recovers or a person acts on it. */
import { formatDuration } from '../amounts';
import { nodeRef, type Hold, type Remedy } from '../hold';
import { qualified } from '../model';
import { drainFor, drainOf } from '../nodes/drain';
import { hookFailure } from '../nodes/hooks';
import { awaitsItsJob, jobPodsOn, jobsOn, refusalOfJob } from '../nodes/jobs';
import { kubeletTrouble, nodeTrouble } from '../nodes/node-health';
import { accept, leaveOut, noJobRemedy, refusalRemedy, remedyFor, retry } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import { whyUnsettled } from '../nodes/settling';
import { hasNoTriesLeft } from '../state/claim';
import { quoted, someOf } from '../wording';
import {
  hasRestarted,
  isAdmitted,
  isAwaitingRestart,
  type OpenClaim,
  type Rollout,
} from './rollout';

const halt = ({ node }: OpenClaim, what: string, { advice, commands }: Remedy): Hold => ({
  id: 'halted',
  blocker: nodeRef(node),
  reason: `the rollout is halted: ${what}.`,
  advice,
  commands,
  needsPerson: true,
});

function jobRemedy({ node, record }: OpenClaim, withoutLastWords: string): Remedy {
  return {
    advice: record?.lastWords
      ? `Its Job last said: ${quoted(record.lastWords)}.`
      : withoutLastWords,
    commands: isServer(node) ? [retry(node)] : [retry(node), leaveOut(node)],
  };
}

function drainHalt(rollout: Rollout, open: OpenClaim): Hold | undefined {
  const { node, claim } = open;
  const settings = drainFor(rollout, node, claim.version);
  if (!settings || claim.step !== 'drain' || claim.drainFrom === undefined) return undefined;
  const { pods, refusal } = drainOf(node.name, settings, rollout, claim.drainFrom);
  if (refusal)
    return halt(open, `${node.name} is cordoned, and ${refusal.reason.slice(0, -1)}`, refusal);

  // As for kubectl, a timeout of 0 is none.
  const timeoutMs = settings.timeout || Infinity;
  const isLate = open.overdue || rollout.now - claim.drainFrom > timeoutMs;
  if (!isLate || pods.length === 0) return undefined;
  const limit = formatDuration(Math.min(timeoutMs, rollout.settings.timeoutMs));
  const left = someOf(pods.map(qualified));
  return halt(open, `the drain of ${node.name} has taken over ${limit}, and ${left} has not left`, {
    advice: 'It goes on trying. Look at that pod and its PodDisruptionBudget.',
    commands: [leaveOut(node)],
  });
}

function refusedJobHalt(rollout: Rollout, open: OpenClaim): Hold | undefined {
  const { name } = open.node;
  const [job] = rollout.jobRefusals.length > 0 ? jobsOn(rollout, name) : [];
  const refusal =
    job && jobPodsOn(rollout, name).length === 0 && refusalOfJob(job, rollout.jobRefusals);
  return refusal
    ? halt(open, `the pod of the Job on ${name} was refused`, refusalRemedy(refusal))
    : undefined;
}

function hookHalt(rollout: Rollout, open: OpenClaim): Hold | undefined {
  const failure = hookFailure(rollout, open);
  if (!failure) return undefined;
  const { what, advice, commands = [] } = failure;
  const ways = hasRestarted(open) ? [retry, accept] : [retry];
  const waysOn = ways.map((way) => way(open.node));
  return halt(open, what, { advice, commands: [...commands, ...waysOn] });
}

type Recheck = (open: OpenClaim) => Hold | undefined;

function failedJobsHalt(open: OpenClaim): Hold | undefined {
  const { node, claim } = open;
  if (!hasNoTriesLeft(claim)) return undefined;
  const remedy = jobRemedy(open, 'Each vanished before its end: find what deletes them.');
  return halt(open, `${claim.failedJobs} Jobs have failed on ${node.name}`, remedy);
}

/** For a node that has not settled within `gate.timeout`: how far it got. */
function overdueHalt(rollout: Rollout, open: OpenClaim, recheck: Recheck): Hold | undefined {
  const trouble = open.overdue ? whyUnsettled(rollout, open) : undefined;
  if (!trouble) return undefined;
  const { node } = open;
  const late = `${node.name} was admitted over ${formatDuration(rollout.settings.timeoutMs)} ago`;
  const what = `${late} and ${trouble}`;

  const awaitsItsLabel = isAwaitingRestart(open) && node.ready && !isAdmitted(node);
  const obstacle = awaitsItsLabel ? recheck(open) : undefined;
  if (obstacle) return halt(open, `${late}, and ${obstacle.reason.slice(0, -1)}`, obstacle);

  const hasNotGoneDown = isAwaitingRestart(open) && !kubeletTrouble(rollout, node);
  if (hasNotGoneDown && awaitsItsJob(rollout, node))
    return halt(open, `${late}, and SUC has made no Job for it`, noJobRemedy(rollout));
  if (hasNotGoneDown) return halt(open, what, jobRemedy(open, "Look at RKE2's log on the host."));

  if (nodeTrouble(rollout, node)) return halt(open, what, remedyFor(rollout, node));
  // The node is well, so it is one of its workloads.
  return halt(open, what, {
    advice: 'Repair that, or pin a version that mends it.',
    commands: hasRestarted(open) ? [accept(node)] : [],
  });
}

/** `recheck` says what keeps a drained node from its Job. */
export function haltedBy(rollout: Rollout, open: OpenClaim, recheck: Recheck): Hold | undefined {
  if (!isAwaitingRestart(open))
    return hookHalt(rollout, open) ?? overdueHalt(rollout, open, recheck);
  return (
    failedJobsHalt(open) ??
    hookHalt(rollout, open) ??
    refusedJobHalt(rollout, open) ??
    drainHalt(rollout, open) ??
    overdueHalt(rollout, open, recheck)
  );
}

/** Nothing is amiss with it, but after so long it has to prove that first. */
export const lateHold = ({ node }: OpenClaim): Hold => ({
  id: 'concurrency',
  blocker: nodeRef(node),
  reason: `${node.name} is back late.`,
  advice: 'Waiting for it to settle.',
});

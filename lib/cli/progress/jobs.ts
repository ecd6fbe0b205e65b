/** What SUC does not say about a node's Job. */
import { formatDuration } from '../../rules/amounts';
import { describeRemedy } from '../../rules/hold';
import { lastWordsIn, refusalOfJob } from '../../rules/nodes/jobs';
import { refusalRemedy } from '../../rules/nodes/remedies';
import { jobPlanFor, planNamed } from '../../rules/rollout/rollout';
import { isGated, isVerifier } from '../../rules/rollout/stages';
import { cannotPull } from '../../rules/hosts/check-pods';
import { isFinished, type Job, type Node, type Plan, type Pod } from '../../rules/model';
import { planLabel, SUC_LABEL } from '../../rules/names';
import { asRelease } from '../../rules/versions/version';
import { shellWord } from '../../rules/wording';
import type { Subject } from '../subject';

export interface Explanation {
  readonly reason: string;
  readonly remedy: string;
}

export interface NodeJob {
  readonly job?: Job;
  /** The Job's newest pod. */
  readonly pod?: Pod;
  readonly trouble?: Explanation;
}

/** The first pod often dies with the runtime that it restarts; only repeated failures mean something. */
const FAILURES_THAT_MATTER = 3;
const POD_OVERDUE_MS = 60_000;
/** A lone server has no scheduler for part of its restart, and a busy kubelet may need a few tries at a container. */
const START_OVERDUE_MS = 180_000;
/** As a rollout begins, SUC lists nodes whose Jobs it is still creating or replacing. */
const STARTING_MS = 10_000;

/** SUC recreates a Job only when its Plan changes, and an annotation under cattle.io leaves the other Jobs alone. */
const nudge = ({ namespace, name }: Plan): string =>
  `kubectl -n ${namespace} annotate plan ${name} retry.cattle.io/at="$(date +%s)" --overwrite`;

function podTrouble(plan: Plan, pods: readonly Pod[], now: number): Explanation | undefined {
  const pod = pods.at(-1);
  const failed = pods.filter(({ phase }) => phase === 'Failed');
  const tooLong = [pod, failed.at(-1)].find((one) =>
    one?.trouble?.message.includes('argument list too long'),
  );
  if (tooLong) {
    return {
      reason: `its ${tooLong.trouble?.container} container cannot start: argument list too long. A Secret or CA bundle in its environment is over 128 KiB.`,
      remedy:
        "Take it out of the Plan's envs and envFrom, and mount it as a file with spec.secrets.",
    };
  }
  if (!pod?.trouble) return undefined;
  const { container, image, reason, message } = pod.trouble;
  if (cannotPull(pod))
    return {
      reason: `the image ${image} cannot be pulled (${message || reason}).`,
      remedy: 'Check the version, the registry and the pull secrets.',
    };
  const kubeletIsStillTrying = pod.node !== undefined && now - pod.createdAt <= START_OVERDUE_MS;
  if (pod.phase === 'Pending' && !kubeletIsStillTrying)
    return {
      reason: `its Job's pod is Pending: ${message || reason}`,
      remedy: `For more: kubectl -n ${plan.namespace} describe pod ${pod.name}`,
    };
  if (pod.phase !== 'Failed' || failed.length < FAILURES_THAT_MATTER) return undefined;
  return {
    reason: `its Job has failed ${failed.length} times (${lastWordsIn(message) || reason}).`,
    remedy: `For the error: kubectl -n ${plan.namespace} logs ${pod.name} -c ${shellWord(container ?? 'upgrade')}`,
  };
}

/** A scheduler that has seen a pod either binds it or says on it why it cannot. */
function unscheduled(pod: Pod | undefined, now: number): Explanation | undefined {
  if (!pod || pod.node || isFinished(pod) || now - pod.createdAt <= START_OVERDUE_MS)
    return undefined;
  return {
    reason: `no scheduler has seen its Job's pod in over ${formatDuration(START_OVERDUE_MS)}.`,
    remedy:
      'Repair kube-scheduler on the host, since no Job can. See why: kubectl -n kube-system get pods -l component=kube-scheduler',
  };
}

/** At a step of `via`, a node's Job is not of its stage's Plan. */
export function jobPlanOf(subject: Subject, plan: Plan, node: Node): Plan {
  const rollout = subject.rolloutOf(plan);
  const [stage, open] = [rollout?.stageOf.get(node.name), rollout?.claims.get(node.name)];
  if (!rollout || !stage || !open) return plan;
  return planNamed(rollout, jobPlanFor(rollout, stage, node, open.claim.version)) ?? plan;
}

export function jobOf(
  subject: Subject,
  plan: Plan,
  node: Node,
  jobsOnNode: readonly Job[],
): NodeJob {
  const { namespace, name, latestHash } = plan;
  const isCurrent = ({ labels }: Job | Pod): boolean => labels[planLabel(name)] === latestHash;
  const job = jobsOnNode.find((one) => one.namespace === namespace && isCurrent(one));
  const ofPlan = subject.view
    .podsIn(namespace)
    .filter(({ labels }) => labels[SUC_LABEL.node] === node.name && labels[SUC_LABEL.plan] === name)
    .toSorted((a, b) => a.createdAt - b.createdAt);
  const pods = ofPlan.filter(isCurrent);
  const pod = pods.at(-1);
  const found = (trouble?: Explanation): NodeJob => ({ job, pod, trouble });

  const isLookedAfter = isGated(plan) || isVerifier(plan);
  // The gate replaces a Job that has failed or vanished, and removes an old one.
  if (isLookedAfter && (!job || job.failure)) return found();

  const old =
    ofPlan.find(
      (one) =>
        !isCurrent(one) &&
        !isFinished(one) &&
        one.runningContainer === undefined &&
        one.deletedAt === undefined,
    ) ??
    ofPlan.find((one) => !isCurrent(one) && !isFinished(one) && one.runningContainer === 'prepare');
  if (old && !pod?.node && !isLookedAfter) {
    // An old Job that is still at work ends by itself, and is not to be deleted in mid-restart.
    if (job && subject.snapshot.now - job.createdAt <= POD_OVERDUE_MS) return found();
    const version = old.labels[SUC_LABEL.version] ?? '';
    const remedy = `Remove it: kubectl -n ${namespace} delete job -l ${SUC_LABEL.plan}=${name},${SUC_LABEL.node}=${node.name},${planLabel(name)}=${shellWord(old.labels[planLabel(name)] ?? '')}`;
    return found({
      reason: `the Job for ${asRelease(version)} is still there, and blocks the new one.`,
      remedy,
    });
  }
  if (!job) {
    const starting = plan.conditions.some(
      ({ type, lastUpdateTime = '' }) =>
        type === 'Complete' && subject.snapshot.now - Date.parse(lastUpdateTime) < STARTING_MS,
    );
    const deleted =
      !starting &&
      subject.has('jobs') &&
      plan.applying.includes(node.name) &&
      node.labels[planLabel(name)] !== latestHash;
    return found(
      deleted
        ? {
            reason: 'its Job was deleted, and SUC does not recreate it.',
            remedy: `To retry: ${nudge(plan)}`,
          }
        : undefined,
    );
  }
  if (job.complete) return found();
  const inPod = podTrouble(plan, pods, subject.snapshot.now);
  if (job.failure) {
    return found({
      reason: `its Job has failed (${job.failure})${inPod ? `: ${inPod.reason}` : '.'}`,
      remedy: `To retry: kubectl -n ${namespace} delete job ${job.name} && ${nudge(plan)}`,
    });
  }
  const refusal = !pod && refusalOfJob(job, subject.snapshot.jobRefusals);
  if (refusal)
    return found({
      reason: "its Job's pod was refused.",
      remedy: describeRemedy(refusalRemedy(refusal)),
    });
  if (!pod && subject.has('pods') && subject.snapshot.now - job.createdAt > POD_OVERDUE_MS) {
    return found({
      reason:
        'its Job has no pod: Pod Security, a quota or a missing service account refuses it, or no kube-controller-manager is running.',
      remedy: `For the error: kubectl -n ${namespace} describe job ${job.name}`,
    });
  }
  return found(inPod ?? unscheduled(pod, subject.snapshot.now));
}

import type { OwnerBaseline } from '../state/ledger';
import { isControllerKind, isFinished, type Node, type Pod } from '../model';
import { planLabel } from '../names';
import { kubeletTrouble, nodeTrouble } from './node-health';
import { isServer } from './roles';
import type { OpenClaim, Rollout } from '../rollout/rollout';
import { ownStaticPodTrouble } from './static-pods';
import { asRelease, standing } from '../versions/version';
import {
  belongsTo,
  groupByWorkload,
  hasNoBudget,
  isExempt,
  isListed,
  isSteady,
  readWorkload,
  workloadLabel,
  type Workload,
} from '../budgets/workloads';

/** Longer than Kubernetes takes to mark a silent node NotReady. */
const NODE_GRACE_MS = 60_000;

/** Pods on other claimed nodes are those claims' concern, so they count as Ready here. */
function readyCount(
  workload: Workload,
  node: Node,
  { claims, now }: Rollout,
  isReady: (pod: Pod, now: number) => boolean,
): number {
  return workload.pods.filter(
    (pod) => isReady(pod, now) || (pod.node !== node.name && claims.has(pod.node ?? '')),
  ).length;
}

/** What has to be back before the node counts as settled. Owners, not pods: pods finish, move and are replaced. */
export function takeBaseline(rollout: Rollout, node: Node): OwnerBaseline[] {
  const { view, now } = rollout;
  const lasting = (pod: Pod): boolean =>
    pod.owner?.kind === 'DaemonSet' ||
    (!hasNoBudget(pod) && (!pod.runsOnce || view.budgetsCovering(pod).length > 0));
  return groupByWorkload(
    view.podsOn(node.name).filter((pod) => isSteady(pod, now) && lasting(pod)),
  ).map(({ ref, pods }) => {
    if (ref.kind === 'DaemonSet') return { ...ref, readyHere: 1, ready: 1, desired: 1 };
    const workload = readWorkload(view, ref);
    return {
      ...ref,
      readyHere: pods.length,
      ready: readyCount(workload, node, rollout, isSteady),
      desired: workload.desired,
    };
  });
}

function ownerTrouble(rollout: Rollout, node: Node, before: OwnerBaseline): string | undefined {
  const { view, settings } = rollout;
  const here = view.podsOn(node.name).filter((pod) => !isFinished(pod) && belongsTo(pod, before));
  if (here.filter((pod) => pod.ready).length >= before.readyHere) return undefined;
  if (isListed(settings.ignore, before) || here.some((pod) => isExempt(view, settings.ignore, pod)))
    return undefined;

  if (before.kind === 'DaemonSet') {
    // With no pod here, a DaemonSet that is whole or gone no longer wants one.
    const daemonSet =
      here.length === 0 ? view.controller('DaemonSet', before.namespace, before.name) : undefined;
    const awaited =
      here.length > 0 ||
      (daemonSet !== undefined && !daemonSet.ignored && daemonSet.ready < daemonSet.desired);
    return awaited ? `has no Ready pod of ${workloadLabel(before)}` : undefined;
  }
  const workload = readWorkload(view, before);
  const ready = readyCount(workload, node, rollout, (pod) => pod.ready);
  // An operator's member that is gone may have been evicted, not scaled away.
  const desired =
    isControllerKind(before.kind) || workload.desired === 0
      ? workload.desired
      : Math.max(workload.desired, before.desired);
  const back = ready >= before.ready || desired - ready <= before.desired - before.ready;
  const exempt = workload.controller?.ignored === true || workload.pods.some((pod) => pod.ignored);
  return back || exempt
    ? undefined
    : `is waiting for ${workloadLabel(before)}, which has ${ready} ready and had ${before.ready}`;
}

const jobPods = ({ view }: Rollout, { claim }: OpenClaim): Pod[] =>
  view.podsOn(claim.node).filter((pod) => pod.labels[planLabel(claim.plan)] === claim.hash);

export const jobIsRunning = (rollout: Rollout, open: OpenClaim): boolean =>
  jobPods(rollout, open).some((pod) => !isFinished(pod));

/** SUC labels the node as it lifts the Job's cordon, so a cordon after that is someone else's. */
export const hasOurCordon = ({ node, claim }: OpenClaim): boolean =>
  claim.cordon && node.cordoned && node.labels[planLabel(claim.plan)] !== claim.hash;

export const hasRestarted = ({ node, claim }: OpenClaim): boolean =>
  standing(node.kubeletVersion, claim.version) !== 'behind';

/** The part of `whyUnsettled` that the Node alone shows, which costs no further reading. */
export function whyNotBack(open: OpenClaim): string | undefined {
  const { node, claim, state } = open;
  if (!node.ready) return 'is not Ready';
  if (state === 'current' && !hasRestarted(open))
    return `still reports ${node.kubeletVersion}, not ${asRelease(claim.version)}`;
  if (state !== 'left' && claim.cordon && node.cordoned) return 'is still cordoned';
  return undefined;
}

/** What the claimed node is still short of, phrased to follow its name. Undefined once only time is missing. */
export function whyUnsettled(rollout: Rollout, open: OpenClaim): string | undefined {
  const { node, claim, state, overdue } = open;
  // An agent that was left out keeps its broken kube-proxy, and only has to be past its restart.
  const leftAsItIs = state === 'left' && !isServer(node);
  const health = (): string | undefined =>
    leftAsItIs ? kubeletTrouble(rollout, node) : nodeTrouble(rollout, node);
  // A cordon that outlasts the restart may be only the effect of a scheduler that did not return.
  const trouble = hasRestarted(open)
    ? (health() ?? whyNotBack(open))
    : (whyNotBack(open) ?? health());
  if (trouble) return trouble;
  if (!hasRestarted(open) && jobIsRunning(rollout, open))
    return `still has a Job for ${asRelease(claim.version)}`;
  if (state === 'left' || (state === 'superseded' && overdue)) return undefined;
  for (const owner of claim.owners) {
    const ownersTrouble = ownerTrouble(rollout, node, owner);
    if (ownersTrouble) return ownersTrouble;
  }
  return ownStaticPodTrouble(rollout, node);
}

/**
 * The workloads that would now let an agent settle if they had it to themselves. A quick one need not keep its other
 * nodes waiting for a slow neighbour.
 */
export function ownersBack(rollout: Rollout, open: OpenClaim): string[] {
  const { node, claim, state } = open;
  if (state !== 'current' || isServer(node) || !hasRestarted(open) || jobIsRunning(rollout, open))
    return [];
  // SUC may take seconds to lift the cordon. What matters is that no retry will drain the node again.
  const jobIsOver =
    hasOurCordon(open) && jobPods(rollout, open).some(({ phase }) => phase === 'Succeeded');
  const daemonSets = claim.owners.filter(({ kind }) => kind === 'DaemonSet');
  if (
    whyUnsettled(rollout, {
      ...open,
      claim: { ...claim, cordon: claim.cordon && !jobIsOver, owners: daemonSets },
    })
  )
    return [];

  const here = rollout.view.podsOn(node.name).filter((pod) => !isFinished(pod));
  return claim.owners
    .filter((owner) => {
      const pods = here.filter((pod) => belongsTo(pod, owner));
      return (
        owner.kind !== 'DaemonSet' &&
        pods.length >= owner.readyHere &&
        pods.every((pod) => pod.ready)
      );
    })
    .map(workloadLabel);
}

/** How long nothing may be amiss. Without the new version as proof, a node that looks Ready may be in mid-restart. */
export function quietNeededMs({ settings }: Rollout, open: OpenClaim): number {
  return hasRestarted(open) ? settings.settleMs : Math.max(settings.settleMs, NODE_GRACE_MS);
}

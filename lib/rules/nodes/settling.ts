/** Whether a node and its workloads are back after its restart. */
import { knownSizes } from '../budgets/memory';
import {
  groupByWorkload,
  hasNoBudget,
  isPodIgnored,
  isInIgnoreList,
  isSteady,
  readWorkload,
  workloadLabel,
  type Workload,
} from '../budgets/workloads';
import { isFinished, type Node, type Pod } from '../model';
import { hasRestarted, type OpenClaim, type Rollout } from '../rollout/rollout';
import type { OwnerBaseline } from '../state/claim';
import { asRelease } from '../versions/version';
import { owedHook } from './hooks';
import { hasJob } from './jobs';
import { kubeletTrouble, nodeTrouble } from './node-health';
import { isServer } from './roles';
import { ownStaticPodTrouble } from './static-pods';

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
    const workload = readWorkload(view.workload(ref), knownSizes(rollout));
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
  const here = view.podsOf(before).filter((pod) => pod.node === node.name && !isFinished(pod));
  if (here.filter((pod) => pod.ready).length >= before.readyHere) return undefined;
  if (
    isInIgnoreList(settings.ignore, before) ||
    here.some((pod) => isPodIgnored(view, settings.ignore, pod))
  )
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
  const workload = readWorkload(view.workload(before), knownSizes(rollout));
  const ready = readyCount(workload, node, rollout, (pod) => pod.ready);
  // An operator's group with no pod at all has been deleted.
  const desired = workload.controller || workload.pods.length > 0 ? workload.desired : 0;
  const back = ready >= before.ready || desired - ready <= before.desired - before.ready;
  const exempt = workload.controller?.ignored === true || workload.pods.some((pod) => pod.ignored);
  return back || exempt
    ? undefined
    : `is waiting for ${workloadLabel(before)}, which has ${ready} ready and had ${before.ready}`;
}

export const hasOurCordon = ({ node, record }: OpenClaim): boolean =>
  record?.cordon === true && node.cordoned;

/** Where a claimed node stands, as far as the Node alone shows it. */
export function whyNotBack(open: OpenClaim): string | undefined {
  const { node, claim, state } = open;
  if (!node.ready) return 'is not Ready';
  if (state !== 'current' || hasRestarted(open)) return undefined;
  if (claim.step !== 'upgrade') return 'is being made ready for its restart';
  return `still reports ${node.kubeletVersion}, not ${asRelease(claim.version)}`;
}

/** What the node itself is short of, apart from its workloads. */
function whyNodeUnsettled(rollout: Rollout, open: OpenClaim): string | undefined {
  const { node, state } = open;
  // An agent that was left out keeps its broken kube-proxy, and only has to be past its restart.
  const isLeftAsItIs = state === 'left' && !isServer(node);
  const trouble =
    whyNotBack(open) ?? (isLeftAsItIs ? kubeletTrouble(rollout, node) : nodeTrouble(rollout, node));
  if (trouble) return trouble;
  if (hasJob(rollout, node.name)) return 'still has a Job';
  if (hasOurCordon(open)) return 'is still cordoned';
  return state === 'left' ? undefined : ownStaticPodTrouble(rollout, node);
}

function firstTrouble(
  rollout: Rollout,
  node: Node,
  owners: readonly OwnerBaseline[],
): string | undefined {
  for (const owner of owners) {
    const trouble = ownerTrouble(rollout, node, owner);
    if (trouble) return trouble;
  }
  return undefined;
}

/** What the claimed node or its workloads are still short of, phrased to follow its name. */
export function whyUnhealthy(rollout: Rollout, open: OpenClaim): string | undefined {
  const { node, claim, record, state } = open;
  // Whatever is down there goes on counting against its budget.
  if (claim.accepted && hasRestarted(open)) return kubeletTrouble(rollout, node);
  const owners = state === 'left' ? [] : (record?.owners ?? []);
  return whyNodeUnsettled(rollout, open) ?? firstTrouble(rollout, node, owners);
}

/** That, or its last hook. Undefined once only time is missing. */
export function whyUnsettled(rollout: Rollout, open: OpenClaim): string | undefined {
  const awaitsHook = owedHook(rollout, open) === 'afterNode';
  return (
    whyUnhealthy(rollout, open) ?? (awaitsHook ? 'has yet to pass its afterNode hook' : undefined)
  );
}

/**
 * The workloads that would now let an agent settle if they had it to themselves. A quick one need not keep its other
 * nodes waiting for a slow neighbour.
 */
export function ownersBack(rollout: Rollout, open: OpenClaim): OwnerBaseline[] {
  const { node, record, state } = open;
  if (!record || state === 'left' || isServer(node) || !hasRestarted(open)) return [];
  // Until that hook, the node may be out of its load balancer.
  if (rollout.settings.hooks?.afterNode) return [];
  const daemonSets = record.owners.filter(({ kind }) => kind === 'DaemonSet');
  if (whyNodeUnsettled(rollout, open) ?? firstTrouble(rollout, node, daemonSets)) return [];

  const here = rollout.view.podsOn(node.name).filter((pod) => !isFinished(pod));
  const podsHere = new Map(
    groupByWorkload(here).map(({ ref, pods }) => [workloadLabel(ref), pods]),
  );
  return record.owners.filter((owner) => {
    const pods = podsHere.get(workloadLabel(owner)) ?? [];
    const areAllReady = pods.length >= owner.readyHere && pods.every(({ ready }) => ready);
    return owner.kind !== 'DaemonSet' && areAllReady;
  });
}

/** How long nothing may be amiss. Without the new version as proof, a node that looks Ready may be in mid-restart. */
export function quietNeededMs({ settings }: Rollout, open: OpenClaim): number {
  const mayBeRestarting = open.claim.hadJob && !hasRestarted(open);
  return mayBeRestarting ? Math.max(settings.settleMs, NODE_GRACE_MS) : settings.settleMs;
}

/** A copy of the cluster for the forecast to roll, in which only lasting trouble is left. */
import { isLongBroken } from '../../rules/budgets/workloads';
import { isLive, type Node, type Pod } from '../../rules/model';
import { CHECKED_ANNOTATION } from '../../rules/names';
import { isRolloutJob } from '../../rules/nodes/jobs';
import { isLeaseFresh } from '../../rules/nodes/node-health';
import { hasOurCordon } from '../../rules/nodes/settling';
import type { Observed, Rollout } from '../../rules/rollout/rollout';
import { isWaitingCordoned } from '../../rules/rollout/waiting-cordons';
import { brokenChartHold } from '../../rules/schedule/charts';
import { momentMs } from '../../rules/state/settings';
import { asRelease } from '../../rules/versions/version';
import type { Snapshot } from '../cluster/snapshot';
import { SnapshotView } from '../cluster/snapshot-view';

function modelNode(node: Node, { claims, route }: Rollout): Node {
  const open = claims.get(node.name);
  const isOurCordon = isWaitingCordoned(node) || (open !== undefined && hasOurCordon(open));
  return {
    ...node,
    ready: node.ready || open?.state === 'current',
    cordoned: node.cordoned && !isOurCordon,
    annotations: { [CHECKED_ANNOTATION]: route.steps.join(' ') },
  };
}

function modelPod(pod: Pod, { now, settings, view, claims }: Rollout): Pod {
  const node = pod.node ?? '';
  const mayComeBack =
    !pod.ready && isLive(pod) && !isLongBroken(pod, { now, timeoutMs: settings.timeoutMs });
  const isBlip = view.node(node)?.ready === true && now - pod.readyChangedAt < momentMs(settings);
  const ready = pod.ready || (mayComeBack && (claims.has(node) || isBlip));
  // A static pod's image names the release, and is replaced with its node's.
  if (pod.owner?.kind === 'Node') return { ...pod, ready, image: undefined };
  return ready === pod.ready ? pod : { ...pod, ready, phase: 'Running' };
}

export function modelCluster(snapshot: Snapshot, rollout: Rollout, destination: string): Observed {
  const { now, settings, claims, target = '' } = rollout;
  const areChartsBroken = brokenChartHold(rollout, target)?.needsPerson === true;
  const whole = <One extends { desired: number }>(all: readonly One[]) =>
    areChartsBroken ? all : all.map((one) => ({ ...one, ready: one.desired, isRolling: false }));
  const view = new SnapshotView({
    ...snapshot,
    nodes: snapshot.nodes.map((node) => modelNode(node, rollout)),
    pods: snapshot.pods.filter((pod) => !pod.isOfRollout).map((pod) => modelPod(pod, rollout)),
    chartJobs: areChartsBroken ? snapshot.chartJobs : [],
    deployments: whole(snapshot.deployments),
    daemonSets: whole(snapshot.daemonSets),
  });
  // A kubelet that is renewing its Lease goes on doing so.
  view.leaseRenewedAt = (name) => {
    const isRenewing = claims.has(name) || isLeaseFresh(rollout, name);
    return isRenewing ? Infinity : 0;
  };
  return {
    now,
    view,
    namespace: rollout.namespace,
    plans: rollout.plans,
    allJobs: rollout.allJobs.filter((job) => !isRolloutJob(rollout, job)),
    settings: { ...settings, version: asRelease(destination), channel: undefined, paused: false },
    jobRefusals: [],
    pausedByHand: false,
  };
}

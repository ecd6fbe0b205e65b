/** Work that has to finish before its node restarts. */
import { isBatch, isPodIgnored } from '../budgets/workloads';
import type { Hold } from '../hold';
import { isFinished, isLive, qualified, type Node, type Pod } from '../model';
import { IGNORE_ANNOTATION } from '../names';
import type { Rollout } from '../rollout/rollout';
import { matches } from '../selector';
import { someOf } from '../wording';
import { drainFor } from './drain';

/** Those that `gate.waitForPods` selects, and those that the drain would take although they have asked not to be evicted. */
export function awaitedPods(rollout: Rollout, node: Node, version: string): Pod[] {
  const { view, settings } = rollout;
  const drain = drainFor(rollout, node, version);
  if (!drain && !settings.waitForPods) return [];

  const comesWithNode = ({ owner }: Pod): boolean =>
    owner?.kind === 'DaemonSet' || owner?.kind === 'Node';
  const isProtected = (pod: Pod): boolean =>
    pod.protectedBy !== undefined && matches(drain && (drain.podSelector ?? {}), pod.labels);
  return view
    .podsOn(node.name)
    .filter((pod) => matches(settings.waitForPods, pod.labels) || isProtected(pod))
    .filter((pod) => !isFinished(pod) && !comesWithNode(pod) && !pod.isOfRollout)
    .filter((pod) => !isPodIgnored(view, settings.ignore, pod));
}

export function waitForPodsHold(rollout: Rollout, node: Node, version: string): Hold | undefined {
  const pods = awaitedPods(rollout, node, version);
  const isSelected = ({ labels }: Pod): boolean => matches(rollout.settings.waitForPods, labels);
  const endless = pods.find((pod) => !isSelected(pod) && !isBatch(pod) && isLive(pod));
  const pod = endless ?? pods[0];
  if (!pod) return undefined;

  const blocker = { kind: 'Pod', namespace: pod.namespace, name: pod.name };
  if (endless) {
    return {
      id: 'drain-blocked',
      blocker,
      reason: `its drain could never finish: the pod ${qualified(pod)} has ${pod.protectedBy}, and does not end by itself.`,
      advice:
        'Remove the annotation, leave the pod out with drain.podSelector, or add its workload to gate.ignore.',
      needsPerson: true,
    };
  }
  const why = isSelected(pod) ? 'gate.waitForPods' : pod.protectedBy;
  return {
    id: 'wait-for-pods',
    blocker,
    reason: `it has work that has to finish first (${why}): ${someOf(pods.map(qualified))}.`,
    advice: `Waiting for it. To go anyway, annotate the pod ${IGNORE_ANNOTATION}=true.`,
  };
}

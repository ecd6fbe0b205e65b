/** Which pods a drain takes. It follows kubectl's filters, in their order. */
import type { Hold } from '../hold';
import { isFinished, qualified, type ClusterView, type Node, type Pod } from '../model';
import type { Rollout } from '../rollout/rollout';
import { matches } from '../selector';
import type { DrainSettings } from '../state/settings';
import { isNewMinor, standing } from '../versions/version';

export interface Drain {
  /** The drain is over when these are gone. */
  readonly pods: readonly Pod[];
  /** Set if an option forbids it, in which case no pod may be touched. */
  readonly refusal?: Hold;
}

/** The drain that the node gets on its way to this version, if any. */
export function drainFor(
  { stageOf }: Rollout,
  node: Node,
  version: string,
): DrainSettings | undefined {
  const drain = stageOf.get(node.name)?.drain;
  const isSkipped = drain?.when === 'minor' && !isNewMinor(node.kubeletVersion, version);
  return isSkipped ? undefined : drain;
}

type Verdict = 'take' | 'leave' | { readonly problem: string; readonly fix: string };

function isPastWaiting({ deletedAt }: Pod, drain: DrainSettings, now: number): boolean {
  const { skipWaitForDeleteTimeout = 0 } = drain;
  if (deletedAt === undefined || skipWaitForDeleteTimeout === 0) return false;
  return now - deletedAt > skipWaitForDeleteTimeout;
}

function verdictOn(pod: Pod, drain: DrainSettings, view: ClusterView): Verdict {
  const { owner, namespace } = pod;
  if (owner?.kind === 'Node') return 'leave';
  if (isFinished(pod)) return 'take';

  const isOfDaemonSet = owner?.kind === 'DaemonSet';
  if (isOfDaemonSet && view.controller('DaemonSet', namespace, owner.name)) {
    if (drain.ignoreDaemonSets) return 'leave';
    return { problem: 'belongs to a DaemonSet', fix: 'Remove ignoreDaemonSets: false.' };
  }
  if (pod.usesEmptyDir && !drain.deleteEmptyDirData)
    return { problem: 'has emptyDir data', fix: 'Let the drain delete emptyDir data.' };
  const isOrphan = owner === undefined || isOfDaemonSet;
  if (isOrphan && !drain.force)
    return {
      problem: 'has no controller to recreate it',
      fix: 'Delete that pod, or set drain.force.',
    };
  return 'take';
}

/** Pods that were created after `since` are left: they tolerate the cordon, and would return for ever. */
export function drainOf(
  node: string,
  drain: DrainSettings,
  { view, now }: Pick<Rollout, 'view' | 'now'>,
  since = Infinity,
): Drain {
  const selected = view
    .podsOn(node)
    .filter((pod) => pod.createdAt <= since && !pod.isOfRollout)
    .filter((pod) => matches(drain.podSelector ?? {}, pod.labels))
    .filter((pod) => !isPastWaiting(pod, drain, now));
  const pods: Pod[] = [];
  for (const pod of selected) {
    const verdict = verdictOn(pod, drain, view);
    if (verdict === 'take') pods.push(pod);
    if (typeof verdict === 'string') continue;
    const refusal: Hold = {
      id: 'drain-blocked',
      blocker: { kind: 'Pod', namespace: pod.namespace, name: pod.name },
      reason: `its drain could never finish: the pod ${qualified(pod)} ${verdict.problem}.`,
      advice: verdict.fix,
      needsPerson: true,
    };
    return { pods: [], refusal };
  }
  return { pods };
}

/** No API server is older than the node, and those before 1.22 know only the beta. */
export const evictionVersionFor = ({ kubeletVersion }: Node): string =>
  standing(kubeletVersion, 'v1.22.0+rke2r1') === 'behind' ? 'policy/v1beta1' : 'policy/v1';

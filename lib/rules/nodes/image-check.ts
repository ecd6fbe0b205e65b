import type { Hold } from '../hold';
import type { ClusterView, Pod } from '../model';
import { IMAGE_CHECK_LABEL } from '../names';
import type { Task } from '../rollout/rollout';
import { asRelease } from '../versions/version';

/** The no-op pods with which this gate has tried the upgrade image on its node. */
export function imageChecksOf(view: ClusterView, task: Task): Pod[] {
  return view
    .podsOn(task.node)
    .filter((pod) => IMAGE_CHECK_LABEL in pod.labels && pod.owner?.name === task.pod);
}

/** A failed pod was refused or evicted by the kubelet. Each further try waits longer. */
const RETRY_STEP_MS = 30_000;

export function needsImageCheck(checks: readonly Pod[], now: number): boolean {
  return checks.every(
    ({ phase, createdAt }) => phase === 'Failed' && now - createdAt > RETRY_STEP_MS * checks.length,
  );
}

export const cannotPull = (pod: Pod): boolean =>
  /ImagePull|ErrImage|InvalidImageName/.test(pod.trouble?.reason ?? '');

export function imageHold(view: ClusterView, task: Task): Hold | undefined {
  const checks = imageChecksOf(view, task);
  if (checks.some(({ phase }) => phase === 'Succeeded')) return undefined;
  const unpulled = checks.find(cannotPull);
  if (unpulled) {
    return {
      id: 'image-pull',
      reason: `the image ${unpulled.trouble?.image} cannot be pulled.`,
      remedy: `Check that ${asRelease(task.version)} is a real release and that the registry has it. For the error: kubectl -n ${unpulled.namespace} describe pod ${unpulled.name}`,
    };
  }
  const trouble = checks.at(-1)?.trouble;
  return {
    id: 'image',
    reason: `the upgrade image has not run on it yet${trouble ? ` (${trouble.reason})` : ''}.`,
    remedy: 'Waiting for the pod that tries it.',
  };
}

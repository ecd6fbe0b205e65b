/** A no-op pod of the upgrade image proves that the release exists, and takes the download out of a node's time away. */
import { kubectl, nodeRef, type Hold } from '../hold';
import type { Node, Pod } from '../model';
import { CHECKED_ANNOTATION, IMAGE_CHECK_LABEL } from '../names';
import type { Agenda } from '../rollout/actions';
import { isBehind, nodesBehind, planNamed, type Rollout } from '../rollout/rollout';
import { scheduleHold } from '../schedule/pause';
import { invalidTarget, notRke2 } from '../versions/refusals';
import { asRelease } from '../versions/version';
import { nodeNameHold } from './jobs';
import { leaveOut } from './remedies';
import { isServer } from './roles';

const RETRY_AFTER_MS = 30_000;
const LEAST_AT_ONCE = 25;
const SHARE_AT_ONCE = 0.1;

export const cannotPull = (pod: Pod): boolean =>
  /ImagePull|ErrImage|InvalidImageName/.test(pod.trouble?.reason ?? '');

/** A check preempts nothing, so a full node goes without. Its own Job pulls the image before it touches the host. */
const hasPassed = ({ phase, trouble }: Pod): boolean =>
  phase === 'Succeeded' || (phase === 'Failed' && trouble?.reason.startsWith('OutOf') === true);

const isChecked = (node: Node, version: string): boolean =>
  node.annotations[CHECKED_ANNOTATION] === version;

/** The others are held for a reason of their own. */
const canBeChecked = (node: Node): boolean => node.ready && !nodeNameHold(node) && !notRke2(node);

export const uncheckedNodes = (rollout: Rollout, version: string): Node[] =>
  nodesBehind(rollout, version).filter((node) => !isChecked(node, version) && canBeChecked(node));

const checkPods = ({ view, namespace }: Rollout): Pod[] =>
  view.podsIn(namespace).filter(({ labels }) => IMAGE_CHECK_LABEL in labels);

function failureOf(pod: Pod, { now, settings }: Rollout): string | undefined {
  const { trouble, phase, createdAt } = pod;
  if (hasPassed(pod)) return undefined;
  if (cannotPull(pod)) return `the image ${trouble?.image} cannot be pulled`;
  const isStuck = phase === 'Failed' || now - createdAt > settings.timeoutMs;
  return isStuck ? `the upgrade image does not run (${trouble?.reason ?? phase})` : undefined;
}

/** By node name, why its check has failed. */
export function imageFailures(rollout: Rollout, version: string): Map<string, Hold> {
  const failures = new Map<string, Hold>();
  for (const pod of checkPods(rollout)) {
    const node = rollout.view.node(pod.node ?? '');
    const isCurrent = pod.labels[IMAGE_CHECK_LABEL] === version && pod.deletedAt === undefined;
    const failure = isCurrent ? failureOf(pod, rollout) : undefined;
    if (!node || !failure) continue;
    const describe = kubectl('For the error', '-n', pod.namespace, 'describe', 'pod', pod.name);
    failures.set(node.name, {
      id: 'image-pull',
      blocker: nodeRef(node),
      reason: `${failure} on ${node.name}.`,
      advice: `Check that ${asRelease(version)} is a real release and that the registry has it.`,
      commands: isServer(node) ? [describe] : [describe, leaveOut(node)],
      needsPerson: true,
    });
  }
  return failures;
}

export function imageHold(node: Node, version: string, subject = 'it'): Hold | undefined {
  if (isChecked(node, version)) return undefined;
  return {
    id: 'image',
    reason: `the upgrade image has not run on ${subject} yet.`,
    advice: 'Waiting for the pod that tries it.',
  };
}

/** While no node may start, there is no hurry, and waiting should cost next to nothing. */
function checksAtOnce(rollout: Rollout): number {
  if (scheduleHold(rollout)) return 1;
  return Math.max(LEAST_AT_ONCE, Math.ceil(rollout.stageOf.size * SHARE_AT_ONCE));
}

export function runImageChecks(rollout: Rollout, agenda: Agenda): void {
  const { target: version = '', disagreement, view, now } = rollout;
  const isWanted = !disagreement && !invalidTarget(version);
  const unchecked = isWanted ? uncheckedNodes(rollout, version) : [];
  const withoutPod = new Map(unchecked.map((node) => [node.name, node]));
  let room = checksAtOnce(rollout);

  for (const pod of checkPods(rollout)) {
    const node = withoutPod.get(pod.node ?? '');
    withoutPod.delete(pod.node ?? '');
    const isStuckOnDeadNode = pod.deletedAt !== undefined && !view.node(pod.node ?? '')?.ready;
    if (!isStuckOnDeadNode) room--;
    if (pod.deletedAt !== undefined) continue;

    const isCurrent = node !== undefined && pod.labels[IMAGE_CHECK_LABEL] === version;
    const isDueAgain = pod.phase === 'Failed' && now - pod.createdAt > RETRY_AFTER_MS;
    if (isCurrent && hasPassed(pod))
      agenda.changeNode(node, { annotations: { [CHECKED_ANNOTATION]: version } });
    else if (!isCurrent || isDueAgain || room < 0) agenda.add({ type: 'delete-pod', pod });
  }

  for (const node of [...withoutPod.values()].slice(0, Math.max(0, room))) {
    const plan = planNamed(rollout, rollout.stageOf.get(node.name)?.plan ?? '');
    if (plan)
      agenda.add({
        type: 'check-image',
        node,
        plan,
        version,
        pullPolicy: rollout.settings.imagePullPolicy,
      });
  }

  const isSpent = (node: Node): boolean =>
    CHECKED_ANNOTATION in node.annotations && !isBehind(node, version);
  for (const node of view.nodes().filter(isSpent))
    agenda.changeNode(node, { annotations: { [CHECKED_ANNOTATION]: null } });
}

/** A pod of the upgrade image checks each host. That also proves that the release exists, and takes its download out of the node's time away. */
import { kubectl, nodeRef, type Hold } from '../hold';
import { isFinished, type Node, type Pod } from '../model';
import { CHECKED_ANNOTATION, FINDINGS_ANNOTATION, IMAGE_CHECK_LABEL } from '../names';
import { nodeNameHold } from '../nodes/jobs';
import { leaveOut } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import type { Agenda } from '../rollout/actions';
import { isBehind, nodesBehind, planNamed, type Rollout } from '../rollout/rollout';
import { scheduleHold } from '../schedule/pause';
import { invalidTarget, notRke2 } from '../versions/refusals';
import { asRelease } from '../versions/version';
import { namesOf } from '../wording';
import { RUNTIME_IMAGE_CHECK } from './checks';
import { checkedAt, findingsOn, formatFindings, hostHold, isChecked } from './findings';

const RETRY_AFTER_MS = 30_000;
const LEAST_AT_ONCE = 25;
const SHARE_AT_ONCE = 0.1;
/** A host that has failed may wait days for its repair. */
const RECHECKS_AT_ONCE = 3;

export const cannotPull = (pod: Pod): boolean =>
  /ImagePull|ErrImage|InvalidImageName/.test(pod.trouble?.reason ?? '');

/** The names of the checks that have failed. Undefined until the pod has told all that it can. */
function resultOf(pod: Pod, before: string[] = []): string[] | undefined {
  const { phase, trouble, hostReport } = pod;
  // A check preempts nothing, so a full node goes without. Its own Job checks before it touches the host.
  if (phase === 'Failed' && trouble?.reason.startsWith('OutOf')) return before;
  if (hostReport === undefined) return undefined;
  const failed = hostReport.split('\n').filter(Boolean);
  if (cannotPull(pod)) return [...failed, RUNTIME_IMAGE_CHECK];
  return isFinished(pod) ? failed : undefined;
}

/** The others are held for a reason of their own. */
const canBeChecked = (node: Node): boolean =>
  node.ready && !node.pressure && !nodeNameHold(node) && !notRke2(node);

export const uncheckedNodes = (rollout: Rollout, version: string): Node[] =>
  nodesBehind(rollout, version).filter((node) => !isChecked(node, version) && canBeChecked(node));

/** Those that failed a check some time ago, the oldest first. */
function dueAgain(rollout: Rollout, version: string): Node[] {
  const { now, settings } = rollout;
  return nodesBehind(rollout, version)
    .filter((node) => hostHold(node, version, settings.waiveHostChecks) && canBeChecked(node))
    .filter((node) => now - checkedAt(node) > 2 * settings.settleMs)
    .sort((a, b) => checkedAt(a) - checkedAt(b))
    .slice(0, RECHECKS_AT_ONCE);
}

const checkPods = ({ view, namespace }: Rollout): Pod[] =>
  view.podsIn(namespace).filter(({ labels }) => IMAGE_CHECK_LABEL in labels);

function failureOf(pod: Pod, { now, settings }: Rollout): string | undefined {
  const { trouble, phase, createdAt } = pod;
  if (resultOf(pod)) return undefined;
  if (cannotPull(pod)) return `the image ${trouble?.image} cannot be pulled`;
  const isStuck = phase === 'Failed' || now - createdAt > settings.timeoutMs;
  return isStuck ? `the upgrade image does not run (${trouble?.reason ?? phase})` : undefined;
}

/** By node name, why its check has failed or could not run. */
export function checkFailures(rollout: Rollout, version: string): Map<string, Hold> {
  const failures = new Map<string, Hold>();
  for (const node of nodesBehind(rollout, version)) {
    const hold = hostHold(node, version, rollout.settings.waiveHostChecks);
    if (hold) failures.set(node.name, hold);
  }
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

export function uncheckedHold(node: Node, version: string, subject = 'it'): Hold | undefined {
  if (isChecked(node, version)) return undefined;
  return {
    id: 'image',
    reason: `the upgrade image has not run on ${subject} yet.`,
    advice: 'Waiting for the pod that checks the host.',
  };
}

/** While no node may start, there is no hurry, and waiting should cost next to nothing. */
function checksAtOnce(rollout: Rollout): number {
  if (scheduleHold(rollout)) return 1;
  return Math.max(LEAST_AT_ONCE, Math.ceil(rollout.stageOf.size * SHARE_AT_ONCE));
}

/** Agents take their registry from the servers. An image that config.yaml pins is the same in every release. */
function runtimeImageFor({ view, settings }: Rollout, node: Node, version: string) {
  const isWaived = settings.waiveHostChecks?.includes(RUNTIME_IMAGE_CHECK);
  if (isWaived || node.rke2Flags.includes('runtime-image')) return undefined;
  const registryOf = ({ rke2Values }: Node) => rke2Values['system-default-registry']?.at(-1);
  const registry = registryOf(node) || view.nodes().filter(isServer).map(registryOf).find(Boolean);
  return `${registry ? `${registry}/` : ''}rancher/rke2-runtime:${version}`;
}

export function runHostChecks(rollout: Rollout, agenda: Agenda): void {
  const { target: version = '', disagreement, settings, view, now } = rollout;
  const isWanted = !disagreement && !invalidTarget(version);
  const due = isWanted ? [...uncheckedNodes(rollout, version), ...dueAgain(rollout, version)] : [];
  const withoutPod = new Map(due.map((node) => [node.name, node]));
  let room = checksAtOnce(rollout);

  for (const pod of checkPods(rollout)) {
    const node = withoutPod.get(pod.node ?? '');
    withoutPod.delete(pod.node ?? '');
    const isStuckOnDeadNode = pod.deletedAt !== undefined && !view.node(pod.node ?? '')?.ready;
    if (!isStuckOnDeadNode) room--;
    if (pod.deletedAt !== undefined) continue;

    const isCurrent = node !== undefined && pod.labels[IMAGE_CHECK_LABEL] === version;
    const isDueAgain = pod.phase === 'Failed' && now - pod.createdAt > RETRY_AFTER_MS;
    const failed = node && resultOf(pod, namesOf(findingsOn(node, version)));
    if (isCurrent && failed) {
      const annotations = {
        [CHECKED_ANNOTATION]: version,
        [FINDINGS_ANNOTATION]: formatFindings(failed, now),
      };
      agenda.changeNode(node, { annotations });
    } else if (!isCurrent || isDueAgain || room < 0) agenda.add({ type: 'delete-pod', pod });
  }

  for (const node of [...withoutPod.values()].slice(0, Math.max(0, room))) {
    const plan = planNamed(rollout, rollout.stageOf.get(node.name)?.plan ?? '');
    if (!plan) continue;
    const runtimeImage = runtimeImageFor(rollout, node, version);
    const pullPolicy = settings.imagePullPolicy;
    agenda.add({ type: 'check-host', node, plan, version, pullPolicy, runtimeImage });
  }

  const isSpent = (node: Node): boolean =>
    CHECKED_ANNOTATION in node.annotations && !isBehind(node, version);
  const annotations = { [CHECKED_ANNOTATION]: null, [FINDINGS_ANNOTATION]: null };
  for (const node of view.nodes().filter(isSpent)) agenda.changeNode(node, { annotations });
}

/** A pod of the upgrade image checks each host. That also proves that the release exists, and takes its download out of the node's time away. */
import { kubectl, nodeRef, type Hold } from '../hold';
import { isFinished, type Node, type Pod } from '../model';
import { FINDINGS_ANNOTATION, IMAGE_CHECK_LABEL, REFUSED_ANNOTATION } from '../names';
import { lastWordsIn, nodeNameHold } from '../nodes/jobs';
import { leaveOut, refusalRemedy } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import type { Agenda } from '../rollout/actions';
import { jobPlanFor, planNamed, type Rollout } from '../rollout/rollout';
import { isBehind } from '../versions/route';
import { scheduleHold } from '../schedule/pause';
import { invalidTarget, notRke2 } from '../versions/refusals';
import { asRelease, taggedAs } from '../versions/version';
import { RUNTIME_IMAGE_CHECK } from './checks';
import { annotationsFor, hostHold, resultsOn, type CheckResult } from './findings';

const RETRY_AFTER_MS = 30_000;
const LEAST_AT_ONCE = 25;
const SHARE_AT_ONCE = 0.1;
/** A host that has failed may wait days for its repair. */
const RECHECKS_AT_ONCE = 3;

export const cannotPull = (pod: Pod): boolean =>
  /ImagePull|ErrImage|InvalidImageName/.test(pod.trouble?.reason ?? '');

/** The names of the checks that have failed. Undefined until the pod has told all that it can. */
function resultOf(pod: Pod, before: readonly string[] = []): readonly string[] | undefined {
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

/** Every step that the node has yet to take, and the present one if that is to mend it. */
function versionsFor({ route, target = '', claims }: Rollout, node: Node): readonly string[] {
  const steps = route.stepsOf(node);
  const isMended = claims.has(node.name) && isBehind(node, target) && !steps.includes(target);
  return isMended ? [target, ...steps] : steps;
}

const uncheckedVersion = (rollout: Rollout, node: Node): string | undefined =>
  versionsFor(rollout, node).find((version) => !resultsOn(node).has(version));

const nodesIn = ({ stages }: Rollout): Node[] => stages.flatMap(({ nodes }) => nodes);

export const uncheckedNodes = (rollout: Rollout): Node[] =>
  nodesIn(rollout).filter(
    (node) => uncheckedVersion(rollout, node) !== undefined && canBeChecked(node),
  );

interface Check {
  readonly node: Node;
  readonly version: string;
}

/** Each node's first, with the hold that it causes. */
function failedChecks(rollout: Rollout) {
  const { waiveHostChecks } = rollout.settings;
  const withFindings = rollout.view
    .nodes()
    .filter(
      ({ name, annotations }) => FINDINGS_ANNOTATION in annotations && rollout.stageOf.has(name),
    );
  return withFindings.flatMap((node) => {
    for (const version of versionsFor(rollout, node)) {
      const hold = hostHold(node, version, waiveHostChecks);
      if (hold) return { node, version, hold, at: resultsOn(node).get(version)?.at ?? 0 };
    }
    return [];
  });
}

/** One for each node: those that have never run, and then those that failed longest ago. */
function dueChecks(rollout: Rollout): Check[] {
  const { now, settings } = rollout;
  const first = uncheckedNodes(rollout).map((node) => ({
    node,
    version: uncheckedVersion(rollout, node) ?? '',
  }));
  const again = failedChecks(rollout)
    .filter(({ node, at }) => now - at > 2 * settings.settleMs && canBeChecked(node))
    .filter(({ node }) => uncheckedVersion(rollout, node) === undefined)
    .sort((a, b) => a.at - b.at);
  return [...first, ...again.slice(0, RECHECKS_AT_ONCE)];
}

const checkPods = ({ view, namespace }: Rollout): Pod[] =>
  view.podsIn(namespace).filter(({ labels }) => IMAGE_CHECK_LABEL in labels);

function failureOf(pod: Pod, { now, settings }: Rollout): string | undefined {
  const { trouble, phase, createdAt } = pod;
  if (resultOf(pod)) return undefined;
  if (cannotPull(pod)) return `the image ${trouble?.image} cannot be pulled`;
  const isStuck = phase === 'Failed' || now - createdAt > settings.timeoutMs;
  const why = lastWordsIn(trouble?.message ?? '') || (trouble?.reason ?? phase);
  return isStuck ? `the upgrade image does not run (${why})` : undefined;
}

/** By node name, why its check has failed or could not run. */
export function checkFailures(rollout: Rollout): Map<string, Hold> {
  const failures = new Map<string, Hold>(
    failedChecks(rollout).map(({ node, hold }) => [node.name, hold]),
  );
  for (const node of rollout.view.nodes()) {
    const refusal = node.annotations[REFUSED_ANNOTATION];
    if (!refusal) continue;
    const reason = `the pod that checks the host ${node.name} was refused.`;
    failures.set(node.name, {
      id: 'refused',
      blocker: nodeRef(node),
      reason,
      ...refusalRemedy(refusal),
      needsPerson: true,
    });
  }
  for (const pod of checkPods(rollout)) {
    const node = rollout.view.node(pod.node ?? '');
    const version = pod.labels[IMAGE_CHECK_LABEL] ?? '';
    const isCurrent = rollout.route.steps.includes(version) && pod.deletedAt === undefined;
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

export function uncheckedHold(rollout: Rollout, node: Node, subject = 'it'): Hold | undefined {
  if (uncheckedVersion(rollout, node) === undefined) return undefined;
  return {
    id: 'image',
    reason: `the upgrade image has not run on ${subject} yet.`,
    advice: 'Waiting for the pod that checks the host.',
  };
}

/** While no node may start, or the pods are refused, there is no hurry, and waiting should cost next to nothing. */
function checksAtOnce(rollout: Rollout): number {
  const isRefused = rollout.view
    .nodes()
    .some(({ annotations }) => REFUSED_ANNOTATION in annotations);
  if (isRefused || scheduleHold(rollout)) return 1;
  return Math.max(LEAST_AT_ONCE, Math.ceil(rollout.stageOf.size * SHARE_AT_ONCE));
}

/** Agents take their registry from the servers. An image that config.yaml pins is the same in every release. */
function runtimeImageFor({ view, settings }: Rollout, node: Node, version: string) {
  const isWaived = settings.waiveHostChecks?.includes(RUNTIME_IMAGE_CHECK);
  if (isWaived || node.rke2Flags.includes('runtime-image')) return undefined;
  const given = settings.runtimeImages?.map((image) => taggedAs(image, version));
  if (given) return given.find((image) => image.replace(/@.*/, '').endsWith(`:${version}`));
  const registryOf = ({ rke2Values }: Node) => rke2Values['system-default-registry']?.at(-1);
  const registry = registryOf(node) || view.nodes().filter(isServer).map(registryOf).find(Boolean);
  return `${registry ? `${registry}/` : ''}rancher/rke2-runtime:${version}`;
}

export const checkPodName = ({ uid }: Node): string => `rke2-upgrade-check-${uid}`;

export function checkAction(rollout: Rollout, node: Node, version: string) {
  const stage = rollout.stageOf.get(node.name);
  const plan = stage && planNamed(rollout, jobPlanFor(rollout, stage, node, version));
  const runtimeImage = runtimeImageFor(rollout, node, version);
  return (
    plan &&
    ({ type: 'check-host', node, plan, version, common: rollout.settings, runtimeImage } as const)
  );
}

/** On the Node, where `status` can see it, for as long as its check is due and has no pod. */
function noteRefusals(
  rollout: Rollout,
  withoutPod: ReadonlyMap<string, Check>,
  agenda: Agenda,
): void {
  for (const node of rollout.view.nodes()) {
    const before = node.annotations[REFUSED_ANNOTATION];
    const refusal = withoutPod.has(node.name)
      ? (rollout.refusedPods?.get(checkPodName(node)) ?? before)
      : undefined;
    if (refusal !== before)
      agenda.changeNode(node, { annotations: { [REFUSED_ANNOTATION]: refusal ?? null } });
  }
}

function storeResults(
  rollout: Rollout,
  node: Node,
  agenda: Agenda,
  added?: [string, CheckResult],
): void {
  const results = [...resultsOn(node), ...(added ? [added] : [])];
  // While a channel has given no version, none of them is known to be of no more use.
  const isOfUse = ([version]: [string, CheckResult]): boolean =>
    isBehind(node, version) &&
    (rollout.disagreement !== undefined || rollout.route.steps.includes(version));
  agenda.changeNode(node, { annotations: annotationsFor(new Map(results.filter(isOfUse))) });
}

export function runHostChecks(rollout: Rollout, agenda: Agenda): void {
  const { target = '', disagreement, view, now } = rollout;
  const hasSpentResult = (node: Node): boolean =>
    [...resultsOn(node).keys()].some((version) => !isBehind(node, version));
  for (const node of view.nodes().filter(hasSpentResult)) storeResults(rollout, node, agenda);

  const due = disagreement || invalidTarget(target) ? [] : dueChecks(rollout);
  const withoutPod = new Map(due.map((check) => [check.node.name, check]));
  let room = checksAtOnce(rollout);
  for (const pod of checkPods(rollout)) {
    const check = withoutPod.get(pod.node ?? '');
    withoutPod.delete(pod.node ?? '');
    const isStuckOnDeadNode = pod.deletedAt !== undefined && !view.node(pod.node ?? '')?.ready;
    if (!isStuckOnDeadNode) room--;
    if (pod.deletedAt !== undefined) continue;

    const isCurrent = check !== undefined && pod.labels[IMAGE_CHECK_LABEL] === check.version;
    const isDueAgain = pod.phase === 'Failed' && now - pod.createdAt > RETRY_AFTER_MS;
    const failed = isCurrent && resultOf(pod, resultsOn(check.node).get(check.version)?.failed);
    if (failed) storeResults(rollout, check.node, agenda, [check.version, { failed, at: now }]);
    else if (!isCurrent || isDueAgain || room < 0) agenda.add({ type: 'delete-pod', pod });
  }

  noteRefusals(rollout, withoutPod, agenda);
  for (const { node, version } of [...withoutPod.values()].slice(0, Math.max(0, room))) {
    const action = checkAction(rollout, node, version);
    if (action) agenda.add(action);
  }
}

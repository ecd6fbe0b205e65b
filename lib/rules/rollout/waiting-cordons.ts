/** A node that is waiting for its pods to finish is cordoned, or new work would keep it waiting for ever. It has no claim. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { WAITING_ANNOTATION } from '../names';
import { drainFor } from '../nodes/drain';
import { awaitedPods } from '../nodes/wait-for-pods';
import { concurrencyOf } from '../schedule/concurrency';
import { scheduleHold } from '../schedule/pause';
import type { Agenda } from './actions';
import type { Admission } from './admission';
import { isDue, type Rollout, type Stage } from './rollout';

export const isWaitingCordoned = ({ annotations }: Node): boolean =>
  WAITING_ANNOTATION in annotations;

/** No more than the stage's concurrency, so that the cluster keeps room for new work. */
function toBeCordoned(admission: Admission, stage: Stage): Node[] {
  const { rollout, version } = admission;
  const closed = scheduleHold(rollout);
  if (closed?.id === 'paused') return [];

  const waiting = stage.nodes.filter(
    (node) => isDue(rollout, node, version) && !rollout.claims.has(node.name),
  );
  // A cordon outlasts a closed window, since the work may too, but none begins then.
  const fresh = closed ? [] : waiting.filter((node) => !node.cordoned && !isWaitingCordoned(node));
  const chosen: Node[] = [];
  const mayBegin = (node: Node): boolean => {
    const leavesOneOpen = chosen.length + rollout.claims.size + 1 < Math.max(2, stage.nodes.length);
    return (
      leavesOneOpen && awaitedPods(rollout, node, version).length > 0 && admission.isInLine(node)
    );
  };
  const needsPerson = (node: Node): boolean =>
    !node.ready || admission.obstacles(node).some((hold) => hold.needsPerson);
  for (const node of [...waiting.filter(isWaitingCordoned), ...fresh]) {
    if (chosen.length === concurrencyOf(stage)) break;
    if ((isWaitingCordoned(node) || mayBegin(node)) && !needsPerson(node)) chosen.push(node);
  }
  return chosen;
}

/** A drain needs somewhere to put its pods. */
export function lastOpenNodeHold(rollout: Rollout, node: Node, version: string): Hold | undefined {
  if (isWaitingCordoned(node) || !drainFor(rollout, node, version)) return undefined;
  const { nodes = [] } = rollout.stageOf.get(node.name) ?? {};
  const isOpen = (other: Node): boolean =>
    other !== node && !isWaitingCordoned(other) && !rollout.claims.has(other.name);
  const waiting = nodes.some(isOpen) ? undefined : nodes.find(isWaitingCordoned);
  return (
    waiting && {
      id: 'concurrency',
      blocker: nodeRef(waiting),
      reason: `${waiting.name} takes no new work, so this drain would close the stage's last node.`,
      advice: 'Waiting for that node to go first.',
    }
  );
}

export function cordonWaitingNodes(admission: Admission, agenda: Agenda): void {
  const { rollout, version } = admission;
  if (rollout.disagreement) return;
  const chosen = new Set(rollout.stages.flatMap((stage) => toBeCordoned(admission, stage)));
  for (const node of chosen) {
    agenda.changeNode(node, { cordoned: true, annotations: { [WAITING_ANNOTATION]: version } });
    if (isWaitingCordoned(node)) continue;
    const message = `${node.name} takes no new work until its pods have finished.`;
    agenda.notices.push({ reason: 'Cordoned', plan: admission.stageOf(node).plan, message });
  }
  // A claim takes the cordon over.
  const isSpent = (node: Node): boolean =>
    isWaitingCordoned(node) && !chosen.has(node) && !rollout.claims.has(node.name);
  for (const node of rollout.view.nodes().filter(isSpent))
    agenda.changeNode(node, { cordoned: false, annotations: { [WAITING_ANNOTATION]: null } });
}

/** Whether the stages before a node's own are over. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { remedyFor } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import { whyNotBack } from '../nodes/settling';
import { unfinishedNodes, type Rollout, type Stage } from '../rollout/rollout';
import { checkpointHold } from './checkpoints';

/** Of the nodes that are awaited, speaks of the one that matters most. */
export function waitingFor(rollout: Rollout, nodes: readonly Node[]): Omit<Hold, 'id'> | undefined {
  const node =
    nodes.find(({ ready }) => !ready) ??
    nodes.find(({ name }) => rollout.claims.has(name)) ??
    nodes[0];
  if (!node) return undefined;
  const blocker = nodeRef(node);
  if (!node.ready)
    return { blocker, reason: `${node.name} is not Ready.`, ...remedyFor(rollout, node) };
  const open = rollout.claims.get(node.name);
  if (!open) {
    const reason = `${node.name} still runs ${node.kubeletVersion}.`;
    return { blocker, reason, advice: 'Waiting for it to be admitted.' };
  }
  const reason = `${node.name} ${whyNotBack(open) ?? 'is settling'}.`;
  return { blocker, reason, advice: 'Waiting for it to settle.' };
}

export function unfinishedStageHold(
  rollout: Rollout,
  stage: Stage,
  version: string,
): Hold | undefined {
  const awaited = waitingFor(rollout, unfinishedNodes(rollout, stage, version));
  if (!awaited) return undefined;
  const reason = `${stage.plan} has not finished: ${awaited.reason}`;
  return { ...awaited, id: 'earlier-stage', reason };
}

export function stagesHold(
  rollout: Rollout,
  stages: readonly Stage[],
  version: string,
): Hold | undefined {
  for (const stage of stages) {
    const hold =
      unfinishedStageHold(rollout, stage, version) ?? checkpointHold(rollout, stage, version);
    if (hold) return hold;
  }
  return undefined;
}

export const serverStages = ({ stages }: Rollout): Stage[] =>
  stages.filter(({ nodes }) => nodes.some(isServer));

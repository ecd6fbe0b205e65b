/** Whether the stages before a node's own are over. */
import { formatDuration } from '../amounts';
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { remedyFor } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import { whyNotBack } from '../nodes/settling';
import { unfinishedNodes, type Rollout, type Stage } from '../rollout/rollout';
import { progressTowards } from '../state/ledger';
import { utc } from '../wording';
import { approvalHold } from './approval';
import { owesSoak, soakTrouble } from './soak';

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

function soakHold(rollout: Rollout, stage: Stage, version: string): Hold | undefined {
  if (!owesSoak(rollout, stage, version)) return undefined;
  const soak = `${stage.plan} has to stay healthy for ${formatDuration(stage.soakMs ?? 0)}`;
  const trouble = soakTrouble(rollout, stage, version);
  if (!trouble) {
    const since = progressTowards(rollout.ledger, version).soakingSince?.[stage.plan];
    const until = (since ?? rollout.now) + (stage.soakMs ?? 0);
    const blocker = { kind: 'Plan', namespace: rollout.namespace, name: stage.plan };
    return {
      id: 'soak',
      blocker,
      reason: `${soak}.`,
      advice: `That ends at ${utc(until)}.`,
      until,
    };
  }
  return {
    id: 'soak',
    reason: `${soak}, and ${trouble}.`,
    advice: 'Repair that, or add the workload to gate.ignore; the clock then starts again.',
  };
}

export function stagesHold(
  rollout: Rollout,
  stages: readonly Stage[],
  version: string,
): Hold | undefined {
  for (const stage of stages) {
    const hold =
      unfinishedStageHold(rollout, stage, version) ??
      soakHold(rollout, stage, version) ??
      approvalHold(rollout, stage, version);
    if (hold) return hold;
  }
  return undefined;
}

export const serverStages = ({ stages }: Rollout): Stage[] =>
  stages.filter(({ nodes }) => nodes.some(isServer));

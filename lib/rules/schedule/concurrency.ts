/** Whether there is room for one more node beside those under way. */
import { scaled } from '../amounts';
import { nodeRef, type Hold, type HoldId } from '../hold';
import type { Node } from '../model';
import { ZONE_LABEL } from '../names';
import { shortNameOf } from '../nodes/jobs';
import { absenceHold, type TakenAway } from '../nodes/other-actors';
import { runsEtcd } from '../nodes/roles';
import type { OpenClaim, Rollout, Stage } from '../rollout/rollout';
import { MOST_CLAIMS, progressTowards } from '../state/ledger';
import { counted } from '../wording';
import { waitingFor } from './stage-order';

export const zoneOf = (node: Node): string | undefined => node.labels[ZONE_LABEL];

export const concurrencyOf = ({ concurrency, nodes }: Stage): number =>
  scaled(concurrency, nodes.length, Math.ceil);

function waitFor(
  rollout: Rollout,
  claims: readonly OpenClaim[],
  id: HoldId,
  rule: string,
): Hold | undefined {
  const awaited = waitingFor(
    rollout,
    claims.map(({ node }) => node),
  );
  return awaited && { ...awaited, id, reason: `${rule}, and ${awaited.reason}` };
}

/** No waiting could help, so the server goes, and is told. */
export function twoMembersNote({ view }: Pick<Rollout, 'view'>, node: Node): string | undefined {
  if (!runsEtcd(node) || view.nodes().filter(runsEtcd).length !== 2) return undefined;
  return 'etcd has two members and needs both, so it loses its quorum and the API stops while either restarts.';
}

/** A node with another Plan's Job takes up a place, as one of ours would. */
export function otherPlansHold(
  rollout: Rollout,
  takenAway: TakenAway,
  others: readonly OpenClaim[],
  stage: Stage,
): Hold | undefined {
  const busy = [...takenAway].filter(([name, { by }]) => by === 'job' && !rollout.claims.has(name));
  if (!busy[0] || others.length + busy.length < concurrencyOf(stage)) return undefined;
  return absenceHold(rollout, ...busy[0]);
}

export const serverRoomHold = (rollout: Rollout, others: readonly OpenClaim[]): Hold | undefined =>
  waitFor(rollout, others, 'concurrency', 'a server goes alone');

/** It has been deleted, or another gate has seen it join before this one has. */
export function vanishedNodeHold({ ledger, claims }: Rollout): Hold | undefined {
  const vanished = ledger.claims.find(({ node, uid }) => claims.get(node)?.claim.uid !== uid);
  return (
    vanished && {
      id: 'concurrency',
      reason: `${vanished.node} was under way, and is not in the cluster.`,
      advice: 'Waiting for its claim to lapse.',
    }
  );
}

/** Every node under way counts, whichever Plan and version it was admitted under. */
export function agentRoomHold(
  rollout: Rollout,
  others: readonly OpenClaim[],
  stage: Stage,
  version: string,
): Hold | undefined {
  const { settledAt, doubted } = progressTowards(rollout.ledger, version);
  if (!Object.hasOwn(settledAt, stage.plan))
    return waitFor(rollout, others, 'first-node', `the first node of ${stage.plan} goes alone`);
  if (doubted?.includes(stage.plan))
    return waitFor(rollout, others, 'first-node', 'the node after an accepted one goes alone');

  const isLedgerFull = rollout.claims.size >= MOST_CLAIMS;
  if (others.length < concurrencyOf(stage) && !isLedgerFull) return undefined;
  const limit = Math.min(concurrencyOf(stage), MOST_CLAIMS);
  const full = `${stage.plan} has its ${counted(limit, 'node')} under way`;
  const notReady = others.filter(({ node }) => !node.ready);
  // The healthy ones change all the time, and naming them would only fill the log.
  const routine: Hold = {
    id: 'concurrency',
    reason: `${full}.`,
    advice: 'Waiting for one to settle.',
  };
  return waitFor(rollout, notReady, 'concurrency', full) ?? routine;
}

export function zoneHold(others: readonly OpenClaim[], node: Node): Hold | undefined {
  const elsewhere = others.find((open) => zoneOf(open.node) !== zoneOf(node));
  if (!elsewhere) return undefined;
  const zone = zoneOf(elsewhere.node);
  return {
    id: 'zone',
    reason: `nodes ${zone ? `in the zone ${zone}` : 'with no zone'} are under way.`,
    advice: 'Waiting for them to settle.',
  };
}

export function aloneHold(rollout: Rollout, others: readonly OpenClaim[]): Hold | undefined {
  const alone = others.filter(({ claim }) => claim.alone);
  return waitFor(rollout, alone, 'alone', 'a node that exceeds a PodDisruptionBudget goes alone');
}

export function namesakeHold(others: readonly OpenClaim[], node: Node): Hold | undefined {
  const shortName = shortNameOf(node);
  const namesake = others.find((open) => shortNameOf(open.node) === shortName);
  if (!namesake) return undefined;
  return {
    id: 'node-name',
    blocker: nodeRef(namesake.node),
    reason: `its name is like ${namesake.node.name} up to the first dot, so SUC would give both one Job.`,
    advice: 'Waiting for that node to settle.',
  };
}

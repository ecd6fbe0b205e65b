/** A new version for a node that is still on its turn for another. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { hookFailure } from '../nodes/hooks';
import { hasJob } from '../nodes/jobs';
import { kubeletTrouble } from '../nodes/node-health';
import { isServer, runsApiServer } from '../nodes/roles';
import { whyUnhealthy } from '../nodes/settling';
import { crashingComponents } from '../nodes/static-pods';
import { progressTowards } from '../state/ledger';
import { momentMs } from '../state/settings';
import { asRelease, parseRelease, standing } from '../versions/version';
import { hasRestarted, type OpenClaim, type Rollout } from './rollout';
import { isBehind } from '../versions/route';

/** A broken agent passes the servers, so one that may only be warming up gets a moment to settle. */
function hasHadItsTime({ now, settings }: Rollout, { node, claim }: OpenClaim): boolean {
  const { settleFrom = now } = claim;
  return isServer(node) || now - settleFrom > momentMs(settings);
}

/** A node that has not come back from another version, and can take the one that a person has now pinned. */
export function awaitsMending(rollout: Rollout, open: OpenClaim): boolean {
  const { node, claim, state } = open;
  const version = rollout.settings.version && rollout.target;
  if (state !== 'superseded' || !claim.hadJob) return false;
  if (!version || !isBehind(node, version)) return false;
  const canRunJob = !kubeletTrouble(rollout, node) && !hasJob(rollout, node.name);
  if (!canRunJob) return false;
  if (hookFailure(rollout, open)) return true;
  return hasHadItsTime(rollout, open) && whyUnhealthy(rollout, open) !== undefined;
}

/** No other server can go while one is crashing. But it may not pass the stage that owes the snapshot. */
export function isUrgentServer(rollout: Rollout, node: Node, version: string): boolean {
  if (!isServer(node) || crashingComponents(rollout, node).length === 0) return false;
  const { snapshotTaken = false } = progressTowards(rollout.ledger, version);
  return snapshotTaken || !rollout.settings.etcdSnapshot;
}

/** Whether the earlier claim's Job could still act, or the node be on its way past `version` unseen. */
export function mayStillRestart(rollout: Rollout, open: OpenClaim, version: string): boolean {
  const { node, claim } = open;
  const wouldBeDowngraded = standing(asRelease(claim.version), version) === 'past';
  const isUnaccountedFor = claim.hadJob === true && !hasRestarted(open);
  return hasJob(rollout, node.name) || (isUnaccountedFor && wouldBeDowngraded);
}

export const previousTurnHold = ({ claim }: OpenClaim): Hold => ({
  id: 'previous-job',
  reason: `its turn for ${asRelease(claim.version)} is not over.`,
  advice: 'Waiting for it to settle.',
});

/** A kubelet may be a patch ahead of the API servers, but never a minor. */
export function serversHaveMinorOf({ view }: Rollout, version: string): boolean {
  const minor = parseRelease(version)?.minor;
  return view
    .nodes()
    .filter(runsApiServer)
    .every(({ kubeletVersion }) => parseRelease(kubeletVersion)?.minor === minor);
}

export function brokenFirstHold([broken]: readonly OpenClaim[]): Hold | undefined {
  return (
    broken && {
      id: 'order',
      blocker: nodeRef(broken.node),
      reason: `${broken.node.name} has not come back from ${asRelease(broken.claim.version)}, so it goes first.`,
      advice: 'Waiting for it to settle.',
    }
  );
}

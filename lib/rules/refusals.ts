import type { Hold } from './hold';
import { awaiting } from './laggards';
import type { Node } from './model';
import { isServer, runsApiServer } from './roles';
import type { Rollout } from './rollout';
import { pathRefusal } from './upgrade-path';
import { asRelease, parseRelease, standing } from './version';

export function invalidTarget(version: string): Hold | undefined {
  return parseRelease(version) ? undefined : {
    id: 'invalid-target',
    reason: `the target '${version}' is not an RKE2 version.`,
    remedy: 'A channel gives this when something else, such as a proxy\'s login page, answers for it. Fix the channel or the proxy, or pin a version.',
  };
}

function aheadOfServers(rollout: Rollout, version: string): Hold | undefined {
  const behind = rollout.view.nodes().filter((node) => runsApiServer(node) && standing(node.kubeletVersion, version) === 'behind');
  const outside = behind.find((node) => !rollout.stages.some(({ nodes }) => nodes.includes(node)));
  if (outside) {
    return {
      id: 'ahead-of-servers',
      reason: `${asRelease(version)} would put it ahead of ${outside.name}, which runs ${outside.kubeletVersion} and is outside the rollout.`,
      remedy: `Upgrade ${outside.name} by hand, or bring it back into the rollout.`,
    };
  }
  const awaited = awaiting(rollout, behind);
  return awaited && { ...awaited, id: 'earlier-stage', reason: `servers go first, and ${awaited.reason}` };
}

/** Why the versions alone forbid this node the target. */
export function versionRefusal(rollout: Rollout, node: Node, version: string): Hold | undefined {
  const invalid = invalidTarget(version);
  if (invalid) return invalid;
  if (!parseRelease(node.kubeletVersion)) {
    return { id: 'not-rke2', reason: `its kubelet reports '${node.kubeletVersion}', which is not RKE2.`, remedy: 'Narrow nodeSelector, or label it rke2-upgrade=disabled.' };
  }
  return isServer(node) ? pathRefusal(rollout.view.nodes(), version, rollout.settings.waiveStops) : aheadOfServers(rollout, version);
}

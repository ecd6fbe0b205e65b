import type { Hold } from '../hold';
import { awaiting } from '../rollout/laggards';
import type { Node } from '../model';
import { isServer, runsApiServer } from '../nodes/roles';
import type { Rollout } from '../rollout/rollout';
import { pathRefusal } from './upgrade-path';
import { asRelease, parseRelease, standing } from './version';

export function invalidTarget(version: string): Hold | undefined {
  return parseRelease(version)
    ? undefined
    : {
        id: 'invalid-target',
        reason: `the target '${version}' is not an RKE2 version.`,
        remedy:
          "A channel gives this when something else, such as a proxy's login page, answers for it. Fix the channel or the proxy, or pin a version.",
      };
}

export function notRke2({ kubeletVersion }: Node): Hold | undefined {
  return parseRelease(kubeletVersion)
    ? undefined
    : {
        id: 'not-rke2',
        reason: `its kubelet reports '${kubeletVersion}', which is not RKE2.`,
        remedy: 'Narrow nodeSelector, or label it rke2-upgrade=disabled.',
      };
}

const serversBehind = (nodes: readonly Node[], version: string): Node[] =>
  nodes.filter(
    (node) => runsApiServer(node) && standing(node.kubeletVersion, version) === 'behind',
  );

/** Why no agent can ever go: a server that is behind and that nothing will upgrade. */
export function serverLeftBehind(
  nodes: readonly Node[],
  version: string,
  isInRollout: (node: Node) => boolean,
): Hold | undefined {
  const outside = serversBehind(nodes, version).find((node) => !isInRollout(node));
  return (
    outside && {
      id: 'ahead-of-servers',
      reason: `${asRelease(version)} would put agents ahead of ${outside.name}, which runs ${outside.kubeletVersion} and is outside the rollout.`,
      remedy: `Upgrade ${outside.name} by hand, or bring it back into the rollout.`,
    }
  );
}

function aheadOfServers(rollout: Rollout, version: string): Hold | undefined {
  const all = rollout.view.nodes();
  const awaited = awaiting(rollout, serversBehind(all, version));
  return (
    serverLeftBehind(all, version, (node) =>
      rollout.stages.some(({ nodes }) => nodes.includes(node)),
    ) ??
    (awaited && {
      ...awaited,
      id: 'earlier-stage',
      reason: `servers go first, and ${awaited.reason}`,
    })
  );
}

/** Why the versions alone forbid this node the target. */
export function versionRefusal(rollout: Rollout, node: Node, version: string): Hold | undefined {
  return (
    invalidTarget(version) ??
    notRke2(node) ??
    (isServer(node)
      ? pathRefusal(rollout.view.nodes(), version, rollout.settings.waiveStops)
      : aheadOfServers(rollout, version))
  );
}

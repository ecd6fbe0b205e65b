/** Why the versions alone forbid a node its target. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import { isWindows, runsApiServer } from '../nodes/roles';
import { asRelease, parseKubeletVersion, parseRelease, standing } from './version';

export function invalidTarget(version: string): Hold | undefined {
  if (parseRelease(version)) return undefined;
  return {
    id: 'invalid-target',
    reason: `the target '${version}' is not an RKE2 version.`,
    advice:
      "A channel gives this when something else, such as a proxy's login page, answers for it. Fix the channel or the proxy, or pin a version.",
    needsPerson: true,
  };
}

export function notRke2(node: Node): Hold | undefined {
  const { kubeletVersion } = node;
  // On Windows it is upstream's own kubelet.
  const parse = isWindows(node) ? parseKubeletVersion : parseRelease;
  if (parse(kubeletVersion)) return undefined;
  return {
    id: 'not-rke2',
    reason: `its kubelet reports '${kubeletVersion}', which is not RKE2.`,
    advice: 'Narrow nodeSelector, or label it rke2-upgrade=disabled.',
    needsPerson: true,
  };
}

/** Why no agent can ever go: a server that is behind and that nothing will upgrade. */
export function serverLeftBehind(
  nodes: readonly Node[],
  version: string,
  isInRollout: (node: Node) => boolean,
): Hold | undefined {
  const outside = nodes.find(
    (node) =>
      runsApiServer(node) &&
      standing(node.kubeletVersion, version) === 'behind' &&
      !isInRollout(node),
  );
  return (
    outside && {
      id: 'ahead-of-servers',
      blocker: nodeRef(outside),
      reason: `${asRelease(version)} would put agents ahead of ${outside.name}, which runs ${outside.kubeletVersion} and is outside the rollout.`,
      advice: `Upgrade ${outside.name} by hand, or bring it back into the rollout.`,
      needsPerson: true,
    }
  );
}

/** Why no server may set out. The whole route is judged, so that no cluster is stranded halfway. */
import type { Hold } from '../hold';
import type { Node } from '../model';
import { isServer, isWindows, runsEtcd } from '../nodes/roles';
import { namesOf, someOf } from '../wording';
import { rollsStatefulSets } from './harmful-release';
import {
  completeVia,
  formatVia,
  knownReleaseOf,
  release,
  skippedStop,
  skipsMinor,
  trailsTooFar,
} from './upgrade-path';
import {
  asRelease,
  compareVersions,
  parseKubeletVersion,
  parseRelease,
  type Version,
} from './version';

export interface PathRefusal extends Hold {
  readonly id: 'skipped-minor' | 'etcd-stop' | 'harmful-release' | 'kubelet-skew';
  /** The line that would mend it, if one would. */
  readonly via?: string;
}

export interface Journey {
  readonly nodes: readonly Node[];
  /** The steps of `via`, and then the version. */
  readonly route: readonly string[];
  readonly waived: readonly string[];
  readonly isInRollout: (node: Node) => boolean;
  readonly statefulSetsAtRisk: () => readonly string[];
}

interface Running {
  readonly node: Node;
  readonly version: Version;
}

/** One restart of a server. One that is outside the rollout will see the others go all the way. */
interface Hop {
  readonly node: Node;
  readonly from: Version;
  readonly to: string;
}

const isAbove = (step: string, version: Version): boolean =>
  compareVersions(release(step), version) > 0;

function hopsOf({ node, version }: Running, { route, isInRollout }: Journey): Hop[] {
  const steps = (isInRollout(node) ? route : route.slice(-1)).filter((step) =>
    isAbove(step, version),
  );
  return steps.map((to, index) => {
    const last = steps[index - 1];
    return { node, from: last ? release(last) : version, to };
  });
}

/** Agents that the servers' first step would strand, and which no step can bring closer beforehand. */
function trailing(running: readonly Running[], oldest: Running, journey: Journey) {
  const { route } = journey;
  const next = route.find((step) => isAbove(step, oldest.version));
  const last = route.findLast((step) => !isAbove(step, oldest.version));
  if (!next || (last && !trailsTooFar(release(last), release(next)))) return [];
  return running.filter(
    ({ node, version }) => journey.isInRollout(node) && trailsTooFar(version, release(next)),
  );
}

function viaFor(running: readonly Running[], oldest: Running, journey: Journey): string {
  const { route, waived, isInRollout } = journey;
  const [given, destination = ''] = [route.slice(0, -1), route.at(-1)];
  // Members that differ may each owe a stop of their own.
  const owed = running
    .filter(({ node }) => runsEtcd(node))
    .flatMap(({ version }) =>
      completeVia(version, given, destination, waived).filter(parseRelease),
    );
  const ahead = completeVia(oldest.version, [...given, ...owed], destination, waived);

  const first = parseRelease(ahead[0] ?? destination);
  const mustCatchUp = running.some(
    ({ node, version }) => first && isInRollout(node) && trailsTooFar(version, first),
  );
  // Other clusters may need the steps that this one has passed.
  const passed = given.filter((step) => !isAbove(step, oldest.version)).map(asRelease);
  // The servers' own release may be one that has no image.
  const known = knownReleaseOf(oldest.version.minor);
  const ofServers = known && !isAbove(known, oldest.version) ? known : oldest.node.kubeletVersion;
  const catchUp = mustCatchUp ? [ofServers] : [];
  const [lowest] = passed;
  const all = [...passed, ...catchUp, ...ahead];
  return formatVia(
    lowest
      ? [lowest, ...completeVia(release(lowest), all.filter(parseRelease), destination, waived)]
      : all,
  );
}

function skewRefusal(
  stranded: readonly Running[],
  destination: string,
  advice: string,
): PathRefusal {
  const nodes = stranded.map(({ node }) => node);
  return {
    id: 'kubelet-skew',
    reason: `${asRelease(destination)} would leave ${someOf(namesOf(nodes))} (${nodes[0]?.kubeletVersion}) too far behind the API server.`,
    advice,
    needsPerson: true,
  };
}

function harmfulRelease(hops: readonly Hop[], journey: Journey): PathRefusal | undefined {
  const hop = hops.find(({ from, to }) => rollsStatefulSets(from, release(to)));
  const atRisk = hop ? journey.statefulSetsAtRisk() : [];
  if (!hop || atRisk.length === 0) return undefined;
  return {
    id: 'harmful-release',
    reason: `${asRelease(hop.to)} would itself replace the pods of every StatefulSet, while a server is away: ${someOf(atRisk)}.`,
    advice: `Use ${knownReleaseOf(release(hop.to).minor)} in its place.`,
    needsPerson: true,
  };
}

export function pathRefusal(journey: Journey): PathRefusal | undefined {
  const { nodes, route, waived, isInRollout } = journey;
  const destination = route.at(-1) ?? '';
  const running = nodes
    .flatMap((node): Running[] => {
      const version = parseKubeletVersion(node.kubeletVersion);
      return version ? [{ node, version }] : [];
    })
    .sort((a, b) => compareVersions(a.version, b.version));
  const servers = running.filter(({ node }) => isServer(node));
  const [oldest] = servers;
  if (!oldest) return undefined;

  const remedyFor = (node: Node) => {
    if (!isInRollout(node))
      return { advice: `Upgrade ${node.name} by hand, or bring it back into the rollout.` };
    const via = viaFor(running, oldest, journey);
    return { advice: `Go through other releases first, with ${via}.`, via };
  };
  const hops = servers.flatMap((server) => hopsOf(server, journey));
  const skip = hops.find(({ from, to }) => skipsMinor(from, release(to)));
  if (skip) {
    const { node, to } = skip;
    const reason = `${asRelease(to)} skips a minor version: ${node.name} runs ${node.kubeletVersion}.`;
    return { id: 'skipped-minor', reason, needsPerson: true, ...remedyFor(node) };
  }
  for (const { node, from, to } of hops.filter((hop) => runsEtcd(hop.node))) {
    const { stop } = skippedStop(from, release(to), waived) ?? {};
    if (!stop) continue;
    const { advice, via } = remedyFor(node);
    return {
      id: 'etcd-stop',
      reason: `${asRelease(to)} skips the stop ${stop.name}: ${stop.why}, and ${node.name} runs ${node.kubeletVersion}.`,
      advice: `${advice} If you know that it does not apply, add '${stop.name}' to gate.waiveStops.`,
      via,
      needsPerson: true,
    };
  }
  const harmful = harmfulRelease(hops, journey);
  if (harmful) return harmful;

  const leftOut = running.filter(
    ({ node, version }) => !isInRollout(node) && trailsTooFar(version, release(destination)),
  );
  if (leftOut[0]) {
    const otherwise = isWindows(leftOut[0].node)
      ? 'set windowsNodes'
      : 'bring them into the rollout';
    return skewRefusal(leftOut, destination, `Upgrade them by hand first, or ${otherwise}.`);
  }
  const stranded = trailing(running, oldest, journey);
  if (!stranded[0]) return undefined;
  const { advice, via } = remedyFor(stranded[0].node);
  return { ...skewRefusal(stranded, destination, advice), via };
}

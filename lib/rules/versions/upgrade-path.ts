import type { Hold } from '../hold';
import type { Node } from '../model';
import { isServer, runsEtcd } from '../nodes/roles';
import {
  asRelease,
  compareVersions,
  parseKubeletVersion,
  parseRelease,
  type Version,
} from './version';
import { namesOf, someOf } from '../wording';

interface Stop {
  /** What `gate.waiveStops` calls it. */
  readonly name: string;
  readonly why: string;
  /** The first release that needs the stop to have been made. */
  readonly neededFrom: string;
  /** Oldest first: the releases that count as the stop (`until` excluded), and the one to recommend. */
  readonly madeBy: readonly {
    readonly from: string;
    readonly until?: string;
    readonly recommended: string;
  }[];
}

/** Releases that every etcd member must run on the way up. A new stop is one more entry. */
export const STOPS: readonly Stop[] = [
  {
    name: 'etcd-3.5.26',
    why: 'etcd must run 3.5.26 before 3.6, or removed members can come back and break quorum',
    neededFrom: 'v1.33.11+rke2r1',
    madeBy: [
      { from: 'v1.32.11+rke2r3', until: 'v1.33.0+rke2r1', recommended: 'v1.32.13+rke2r1' },
      { from: 'v1.33.7+rke2r3', recommended: 'v1.33.10+rke2r3' },
    ],
  },
  {
    name: 'etcd-3.6.11',
    why: 'etcd must run 3.6.11 or later before 3.7',
    neededFrom: 'v1.37.0+rke2r1',
    madeBy: [{ from: 'v1.36.2+rke2r1', recommended: 'v1.36.3+rke2r1' }],
  },
];

export interface PathRefusal extends Hold {
  readonly id: 'skipped-minor' | 'etcd-stop' | 'kubelet-skew';
}

interface Running {
  readonly node: Node;
  readonly version: Version;
}

function release(text: string): Version {
  const version = parseRelease(text);
  if (!version) throw new Error(`${text} is not an RKE2 release`);
  return version;
}

const before = (version: Version, other: string): boolean =>
  compareVersions(version, release(other)) < 0;

/** The release that a member at `from` still has to run for this stop, if any. */
function releaseOwed(stop: Stop, from: Version, target: Version): string | undefined {
  if (before(target, stop.neededFrom)) return undefined;
  const range = stop.madeBy.find(({ until }) => until === undefined || before(from, until));
  return range && before(from, range.from) ? range.recommended : undefined;
}

function route(from: Version, target: Version, stops: readonly string[]): string {
  const steps: string[] = [];
  for (let minor = from.minor; minor <= target.minor; minor++) {
    const stop = stops.find((version) => release(version).minor === minor);
    if (stop) steps.push(stop);
    else if (minor > from.minor && minor < target.minor)
      steps.push(`the latest v${target.major}.${minor}`);
  }
  return `Go through ${steps.join(', then ')} first, letting each rollout finish.`;
}

/** Kubelets before 1.25 may trail the API server by two minors, later ones by three. */
const trailsTooFar = ({ version }: Running, target: Version): boolean =>
  target.minor - version.minor > (version.minor < 25 ? 2 : 3);

/** Why no server may move to the target. The oldest server decides, since they all have to get there. */
export function pathRefusal(
  nodes: readonly Node[],
  targetText: string,
  waived: readonly string[],
): PathRefusal | undefined {
  const target = release(targetText);
  const shown = asRelease(targetText);
  const running = nodes
    .flatMap((node): Running[] => {
      const version = parseKubeletVersion(node.kubeletVersion);
      return version ? [{ node, version }] : [];
    })
    .sort((a, b) => compareVersions(a.version, b.version));
  const oldest = running.find(({ node }) => isServer(node));
  if (!oldest) return undefined;

  const members = running.filter(({ node }) => runsEtcd(node));
  const missed = STOPS.filter((stop) => !waived.includes(stop.name)).flatMap((stop) =>
    members.flatMap(({ node, version }) => {
      const owed = releaseOwed(stop, version, target);
      return owed ? [{ stop, node, owed }] : [];
    }),
  );
  const advice = route(
    oldest.version,
    target,
    missed.map(({ owed }) => owed),
  );
  if (target.major !== oldest.version.major || target.minor - oldest.version.minor > 1) {
    return {
      id: 'skipped-minor',
      reason: `${shown} skips a minor version: ${oldest.node.name} runs ${oldest.node.kubeletVersion}.`,
      advice,
      needsPerson: true,
    };
  }
  if (missed[0]) {
    const { stop, node } = missed[0];
    return {
      id: 'etcd-stop',
      reason: `${shown} skips the stop ${stop.name}: ${stop.why}, and ${node.name} runs ${node.kubeletVersion}.`,
      needsPerson: true,
      advice: `${advice} If you know that it does not apply, add '${stop.name}' to gate.waiveStops.`,
    };
  }
  const stranded = running
    .filter((kubelet) => trailsTooFar(kubelet, target))
    .map(({ node }) => node);
  if (!stranded[0]) return undefined;
  return {
    id: 'kubelet-skew',
    reason: `${shown} would leave ${someOf(namesOf(stranded))} (${stranded[0].kubeletVersion}) too far behind the API server.`,
    needsPerson: true,
    advice: `Bring them to ${oldest.node.kubeletVersion} first: set that version, and upgrade Windows and opted-out nodes by hand.`,
  };
}

/** Which releases a cluster has to pass through. */
import { asRelease, compareVersions, parseRelease, type Version } from './version';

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

/**
 * For each minor, the release to pass through: the last that was seen to be public, or the one that makes
 * a stop. Left out for want of an upgrade image: v1.30.14+rke2r4, v1.31.14+rke2r2 and v1.32.13+rke2r2.
 */
const RELEASES = [
  'v1.22.17+rke2r1',
  'v1.23.17+rke2r1',
  'v1.24.17+rke2r1',
  'v1.25.16+rke2r1',
  'v1.26.15+rke2r1',
  'v1.27.16+rke2r2',
  'v1.28.15+rke2r1',
  'v1.29.15+rke2r1',
  'v1.30.14+rke2r2',
  'v1.31.14+rke2r1',
  'v1.32.13+rke2r1',
  'v1.33.10+rke2r3',
  'v1.34.10+rke2r1',
  'v1.35.7+rke2r1',
  'v1.36.3+rke2r1',
  'v1.37.1+rke2r1',
];

export const knownReleaseOf = (minor: number): string | undefined =>
  RELEASES.find((one) => release(one).minor === minor);

export function release(text: string): Version {
  const version = parseRelease(text);
  if (!version) throw new Error(`${text} is not an RKE2 release`);
  return version;
}

const before = (version: Version, other: string): boolean =>
  compareVersions(version, release(other)) < 0;

export const byAge = (a: string, b: string): number => compareVersions(release(a), release(b));

export const skipsMinor = (from: Version, to: Version): boolean =>
  to.major !== from.major || to.minor - from.minor > 1;

/** The stop that an etcd member would skip by going straight there, and the release that makes it. */
export function skippedStop(from: Version, to: Version, waived: readonly string[]) {
  for (const stop of STOPS) {
    if (waived.includes(stop.name) || before(to, stop.neededFrom)) continue;
    const range = stop.madeBy.find(({ until }) => until === undefined || before(from, until));
    if (range && before(from, range.from)) return { stop, owed: range.recommended };
  }
  return undefined;
}

/** Kubelets before 1.25 may trail the API server by two minors, later ones by three. */
export const trailsTooFar = (kubelet: Version, apiServer: Version): boolean =>
  apiServer.minor - kubelet.minor > (kubelet.minor < 25 ? 2 : 3);

/** The releases that a server has to run between two others. */
function stepsBetween(from: Version, to: Version, waived: readonly string[]): string[] {
  const minor = from.minor + 1;
  const isLast = minor >= to.minor;
  const known = knownReleaseOf(minor);
  if (!isLast && !known)
    return Array.from(
      { length: Math.min(to.minor - minor, 9) },
      (_, n) => `<the latest v1.${minor + n}>`,
    );

  const next = known && !isLast ? known : undefined;
  const step = skippedStop(from, next ? release(next) : to, waived)?.owed ?? next;
  return step ? [step, ...stepsBetween(release(step), to, waived)] : [];
}

/** A `via` that leads from `from` to `destination`. It keeps those of `given` that lie on the way. */
export function completeVia(
  from: Version,
  given: readonly string[],
  destination: string,
  waived: readonly string[],
): string[] {
  const onTheWay = [...new Set(given.map(asRelease))]
    .filter((step) => before(from, step) && before(release(step), destination))
    .sort(byAge);
  const via: string[] = [];
  let last = from;
  for (const step of [...onTheWay, destination]) {
    via.push(...stepsBetween(last, release(step), waived), step);
    last = release(step);
  }
  return via.slice(0, -1);
}

/** As it is written in TypeScript and in YAML alike. */
export const formatVia = (via: readonly string[]): string =>
  `via: [${via.map((step) => `'${step}'`).join(', ')}]`;

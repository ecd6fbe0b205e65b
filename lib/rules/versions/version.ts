export interface Version {
  readonly major: number;
  readonly minor: number;
  readonly patch: number;
  /** The N of `rke2rN`. Windows kubelets do not report it. */
  readonly revision?: number;
}

export const RELEASE_PATTERN = /^v(\d+)\.(\d+)\.(\d+)(?:-rc\d+)?[+-]rke2r(\d+)$/;
const UPSTREAM_PATTERN = /^v(\d+)\.(\d+)\.(\d+)$/;

function toVersion(match: RegExpExecArray | null): Version | undefined {
  if (!match) return undefined;
  const [, major, minor, patch, revision] = match;
  return {
    major: Number(major),
    minor: Number(minor),
    patch: Number(patch),
    revision: revision ? Number(revision) : undefined,
  };
}

/** An RKE2 release in either spelling. A candidate reads as its final release, which is what its kubelet reports. */
export const parseRelease = (text: string): Version | undefined =>
  toVersion(RELEASE_PATTERN.exec(text));

export const parseKubeletVersion = (text: string): Version | undefined =>
  parseRelease(text) ?? toVersion(UPSTREAM_PATTERN.exec(text));

export function compareVersions(a: Version, b: Version): number {
  const revisions =
    a.revision === undefined || b.revision === undefined ? 0 : a.revision - b.revision;
  return a.major - b.major || a.minor - b.minor || a.patch - b.patch || revisions;
}

/** The spelling of image tags and of a Plan's status. */
export const asTag = (version: string): string => version.replaceAll('+', '-');

/** The spelling of releases and kubelets. */
export const asRelease = (version: string): string => version.replace(/-(rke2r\d+)$/, '+$1');

export type Standing = 'behind' | 'at' | 'past';

const parsedKubelets = new Map<string, Version | undefined>();
const parsedTargets = new Map<string, Version | undefined>();

/** A version that cannot be read counts as behind, so that it is never taken for done. */
export function standing(kubeletVersion: string, target: string): Standing {
  const running = parsedKubelets.getOrInsertComputed(kubeletVersion, () =>
    parseKubeletVersion(kubeletVersion),
  );
  const wanted = parsedTargets.getOrInsertComputed(target, () => parseRelease(target));
  const order = running && wanted ? compareVersions(running, wanted) : -1;
  if (order === 0) return 'at';
  return order < 0 ? 'behind' : 'past';
}

/** A version that cannot be read counts as another minor. */
export const isNewMinor = (kubeletVersion: string, target: string): boolean =>
  parseKubeletVersion(kubeletVersion)?.minor !== (parseRelease(target)?.minor ?? NaN);

/** As SUC does, adds the version to an image that has neither a tag nor a digest. */
export const taggedAs = (image: string, version: string): string =>
  /[:@][^/]+$/.test(image) ? image : `${image}:${asTag(version)}`;

import type * as v from 'valibot';
import { asTag } from '../../../rules/versions/version';
import { optional, options } from '../declare';
import * as value from '../values';

/** Its default is filled in later, since `registry` is not put before a given image. */
function image<Given>(
  schema: v.GenericSchema<unknown, Given>,
  about: { summary: string; default: string },
) {
  const prop = optional(schema, { summary: about.summary, defaultText: `'${about.default}'` });
  return { ...prop, defaultImage: about.default };
}

const roles = {
  controller: image(value.taggedImage, {
    summary: 'system-upgrade-controller, v0.16.3 or later.',
    default: 'rancher/system-upgrade-controller:v0.20.1',
  }),
  kubectl: image(value.taggedImage, {
    summary: 'Cordons and drains for Plans that have no gate. Its entrypoint must be kubectl.',
    // The last tag that was published. Never derive it from the RKE2 version.
    default: 'rancher/kubectl:v1.36.2',
  }),
  upgrade: image(value.releaseImages, {
    summary:
      'Replaces RKE2. The version is its tag. To pin a digest, give that tag too, and with `via` a list.',
    default: 'rancher/rke2-upgrade',
  }),
  windowsUpgrade: image(value.releaseImages, {
    summary: "Carries RKE2's Windows tarball and its checksum in `/bin`. Like `upgrade`.",
    default: 'rancher/system-agent-installer-rke2',
  }),
  gate: image(value.taggedImage, {
    summary: 'Runs the gate: Node.js 26 or later, as `node` on the PATH.',
    default: 'library/node:26.7.0-alpine3.24',
  }),
};

export const images = options('Images', {
  ...roles,
  runtime: optional(value.releaseImages, {
    summary:
      "What the host check pulls to prove that the node can get RKE2's runtime. Like `upgrade`.",
    defaultText: "`rancher/rke2-runtime`, from RKE2's `system-default-registry`",
  }),
});

/** Those that have an image for each release. */
export const RELEASE_ROLES = ['upgrade', 'windowsUpgrade', 'runtime'] as const;
export type ReleaseRole = (typeof RELEASE_ROLES)[number];
export type ImageRole = Exclude<keyof typeof roles, ReleaseRole>;

type Given = v.InferOutput<typeof images>;
export type ImagesConfig = Given & Required<Pick<Given, keyof typeof roles>>;

export function completeImages(given: Given = {}, registry?: string): ImagesConfig {
  const prefix = registry ? `${registry}/` : '';
  const references = Object.entries(roles).map(([role, { defaultImage }]) => [
    role,
    given[role as keyof typeof roles] ?? prefix + defaultImage,
  ]);
  return { ...given, ...Object.fromEntries(references) } as ImagesConfig;
}

/** The repository as it is, or the reference that is pinned to this release. */
export function imageAt(given: string | readonly string[], version = ''): string | undefined {
  return [given].flat().find((one) => (value.tagOf(one) ?? asTag(version)) === asTag(version));
}

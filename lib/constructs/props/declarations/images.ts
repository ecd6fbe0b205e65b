import type * as v from 'valibot';
import { optional, options } from '../declare';
import * as value from '../values';

/** Its default is filled in later, since `registry` is not put before a given image. */
function image(schema: v.GenericSchema<string>, about: { summary: string; default: string }) {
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
  upgrade: image(value.untaggedImage, {
    summary: 'Replaces RKE2. It takes no tag: the version is its tag.',
    default: 'rancher/rke2-upgrade',
  }),
  windowsUpgrade: image(value.untaggedImage, {
    summary: "Carries RKE2's Windows tarball and its checksum in `/bin`. It takes no tag either.",
    default: 'rancher/system-agent-installer-rke2',
  }),
  gate: image(value.taggedImage, {
    summary: 'Runs the gate: Node.js 20 or later, as `node` on the PATH.',
    default: 'library/node:26.7.0-alpine3.24',
  }),
};

export const images = options('Images', roles);

export type ImageRole = keyof typeof roles;
export type ImagesConfig = Readonly<Record<ImageRole, string>>;

export function completeImages(given: Partial<ImagesConfig> = {}, registry?: string): ImagesConfig {
  const prefix = registry ? `${registry}/` : '';
  const references = Object.entries(roles).map(([role, { defaultImage }]) => [
    role,
    given[role as ImageRole] ?? prefix + defaultImage,
  ]);
  return Object.fromEntries(references) as ImagesConfig;
}

import type * as v from 'valibot';
import { flag } from '../combinators';
import { optional, options, shared } from '../declare';
import * as value from '../values';
import { completeImages } from './images';
import { installation } from './installation';

const interval = value.durationOver(60_000, "use more than '1m': SUC ignores anything shorter");

const settings = shared('ControllerOptions', {
  pollingInterval: optional(interval, {
    summary: 'How often a channel is asked for its version. More than a minute.',
    default: '15m',
  }),
  hostCertificates: optional(flag, {
    summary: "Mount the host's CA certificates, since the controller's image has none.",
    defaultText: 'true with a `channel`, and for a controller on its own',
  }),
  debug: optional(flag, { summary: 'Log every step.', default: false }),
});

export const controllerOptions = options('ControllerOptions', settings);

export const controllerSchema = options('SystemUpgradeControllerProps', {
  ...installation,
  ...settings,
});

/** With a pinned version the controller makes no call that needs a root certificate. */
export function completeControllerOptions(
  given: v.InferOutput<typeof controllerOptions>,
  mayReadChannel: boolean,
) {
  return { ...given, hostCertificates: given.hostCertificates ?? mayReadChannel };
}

export function completeController(given: v.InferOutput<typeof controllerSchema>) {
  return {
    ...given,
    // On its own, it may be given any Plan.
    ...completeControllerOptions(given, true),
    images: completeImages(given.images, given.registry),
  };
}

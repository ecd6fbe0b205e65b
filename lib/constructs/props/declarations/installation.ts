import { DEFAULT_NAMESPACE } from '../../../rules/names';
import { caBundle } from '../ca-bundle';
import { list, oneOf } from '../combinators';
import { optional, shared } from '../declare';
import * as value from '../values';
import { images } from './images';
import { podLabels, resources } from './pods';
import { proxy } from './proxy';

export const installation = shared('InstallationProps', {
  namespace: optional(value.dnsLabel, {
    summary:
      "Where the controller and the Plans live. A Chart's namespace does not apply: this one " +
      'must admit privileged pods.',
    default: DEFAULT_NAMESPACE,
  }),
  proxy: optional(proxy, {
    summary: 'The proxy through which the controller reaches a channel, and the gate a webhook.',
  }),
  caBundle: optional(caBundle, {
    summary: 'PEM certificates to trust for a channel or a webhook, up to 4 MiB.',
  }),
  registry: optional(value.registry, {
    summary: 'A registry, with an optional port and path, that is put before every default image.',
  }),
  images: optional(images, { summary: 'Whole image references, used as written.' }),
  podLabels: optional(podLabels, { summary: 'Labels for every pod that the rollout causes.' }),
  resources: optional(resources, { summary: 'Requests and limits for those pods.', default: {} }),
  imagePullSecrets: optional(list(value.objectName), {
    summary: 'Secrets in `namespace` to pull images with.',
  }),
  imagePullPolicy: optional(oneOf(['Always', 'IfNotPresent', 'Never']), {
    summary: 'For every image.',
    default: 'IfNotPresent',
  }),
});

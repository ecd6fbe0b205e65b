import * as v from 'valibot';
import { either, isPlainObject, list, text, vetted } from '../combinators';
import { optional, options, required } from '../declare';
import * as value from '../values';

export const secretKey = options('SecretKeyReference', {
  secretName: required(value.objectName, { summary: "A Secret in the controller's namespace." }),
  key: required(text(/^[-\w.]+$/, "use a Secret's key, such as 'url'"), {
    summary: 'The key that holds the whole URL, credentials included.',
  }),
});

const address = either(isPlainObject, secretKey, value.proxyUrl);
const directHost = text(
  /^[-\w.:/*[\]]+$/,
  "give one host, domain or CIDR in each entry, such as '.corp'",
);

export const proxy = v.pipe(
  options('ProxyOptions', {
    httpsProxy: optional(address, {
      summary:
        'The proxy for https URLs: its URL, or a Secret that holds the URL if it has credentials.',
    }),
    httpProxy: optional(address, { summary: 'The proxy for http URLs, in the same forms.' }),
    noProxy: optional(list(directHost), {
      summary: 'Further hosts, domains and CIDRs to reach directly. The API server always is.',
      default: [],
    }),
    clusterCidr: optional(value.cidrs, {
      summary: "RKE2's `cluster-cidr`.",
      default: '10.42.0.0/16',
    }),
    serviceCidr: optional(value.cidrs, {
      summary: "RKE2's `service-cidr`.",
      default: '10.43.0.0/16',
    }),
  }),
  vetted(({ httpsProxy, httpProxy }) => ((httpsProxy ?? httpProxy) ? undefined : 'add httpsProxy')),
);

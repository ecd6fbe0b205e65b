/** What the gate's pod needs in order to post to `notify`. */
import { isIPv4 } from 'node:net';
import { GATE_VARIABLE, WEBHOOK_FOLDER } from '../rules/names';
import { literal } from '../rules/wording';
import { proxyEnv } from './controller-env';
import { bundleTrust, type PodParts } from './controller-trust';
import type { RolloutConfig } from './props/schema';

function ipv4Range(address: string, prefixLength: number): string {
  const size = 2 ** (32 - prefixLength);
  const number = address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
  const first = number - (number % size);
  const dotted = (value: number): string =>
    [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');
  return `${dotted(first)}-${dotted(first + size - 1)}`;
}

/** So that an entry means to Node.js what it means to the controller: it knows no CIDR, and takes a domain for one host. */
function inNodeSyntax(entry: string): string[] {
  const [address = '', prefixLength] = entry.split('/');
  if (isIPv4(address)) return [prefixLength ? ipv4Range(address, Number(prefixLength)) : address];
  return /^\w[-\w.]*$/.test(entry) ? [entry, `.${entry}`] : [entry];
}

export function webhookParts(config: RolloutConfig): PodParts {
  const { notify, clusterName } = config;
  if (notify.length === 0) return { env: [], volumes: [], mounts: [] };
  // A Secret that is missing must not keep the gate from starting.
  const sources = notify.map(({ url: { secretName: name, key } }, index) => ({
    secret: { name, optional: true, items: [{ key, path: String(index) }] },
  }));
  const trust = bundleTrust(config);
  return {
    env: [
      { name: GATE_VARIABLE.webhookFormats, value: notify.map(({ format }) => format).join() },
      ...(clusterName ? [{ name: GATE_VARIABLE.cluster, value: literal(clusterName) }] : []),
      ...proxyEnv(config, inNodeSyntax),
    ],
    volumes: [{ name: 'webhooks', projected: { sources } }, ...trust.volumes],
    mounts: [{ name: 'webhooks', mountPath: WEBHOOK_FOLDER, readOnly: true }, ...trust.mounts],
  };
}

import * as v from 'valibot';
import type { Precondition } from '../../rules/state/settings';
import {
  either,
  filledList,
  flag,
  isPlainObject,
  oneOf,
  options,
  text,
  vetted,
} from './combinators';
import { dnsLabel, objectName, selector } from './values';

const PRESETS = {
  // A detached volume reports no health, and a Longhorn with no volumes has nothing to lose.
  longhorn: {
    apiVersion: 'longhorn.io/v1beta2',
    kind: 'Volume',
    plural: 'volumes',
    where: { path: 'status.state', values: ['attached'] },
    field: { path: 'status.robustness', values: ['healthy'] },
    allowNone: true,
  },
  'rook-ceph': {
    apiVersion: 'ceph.rook.io/v1',
    kind: 'CephCluster',
    plural: 'cephclusters',
    field: { path: 'status.ceph.health', values: ['HEALTH_OK'] },
  },
} as const satisfies Record<string, Precondition>;

function pluralOf(kind: string): string {
  const singular = kind.toLowerCase();
  if (/[^aeiou]y$/.test(singular)) return `${singular.slice(0, -1)}ies`;
  return /(s|x|ch|sh)$/.test(singular) ? `${singular}es` : `${singular}s`;
}

const fieldValue = options({
  path: text(
    /^[-\w]+(\.[-\w]+)*$/,
    "use the field's parts with dots between, such as 'status.phase'",
  ),
  values: filledList(
    v.pipe(
      v.union([v.string(), v.number(), v.boolean()], 'use a string, a number, true or false'),
      v.transform(String),
    ),
  ),
});

const custom = v.pipe(
  options({
    apiVersion: text(
      /^([-a-z0-9.]+\/)?v\d+[a-z0-9]*$/,
      "use a group and version such as 'apps/v1'",
    ),
    kind: text(/^[A-Z][A-Za-z0-9]*$/, "use a kind such as 'Deployment'"),
    plural: v.optional(dnsLabel),
    namespace: v.optional(dnsLabel),
    name: v.optional(objectName),
    selector: v.optional(selector),
    condition: v.optional(
      options({
        type: text(/^\S+$/, "use a condition's type, such as 'Ready'"),
        status: v.optional(oneOf(['True', 'False']), 'True'),
      }),
    ),
    field: v.optional(fieldValue),
    where: v.optional(fieldValue),
    allowNone: v.optional(flag),
  }),
  vetted((entry) => {
    if (!entry.condition && !entry.field) return 'add a condition or a field to wait for';
    if (entry.name && entry.selector) return 'give name or selector, not both';
    const readsSecrets =
      entry.apiVersion === 'v1' && (entry.plural ?? pluralOf(entry.kind)) === 'secrets';
    return readsSecrets
      ? 'the gate is never given access to Secrets; wait for the object that owns it'
      : undefined;
  }),
  v.transform((entry): Precondition => ({
    ...entry,
    plural: entry.plural ?? pluralOf(entry.kind),
  })),
);

export const waitFor = either(
  isPlainObject,
  custom,
  v.pipe(
    oneOf(['longhorn', 'rook-ceph']),
    v.transform((name): Precondition => PRESETS[name]),
  ),
);

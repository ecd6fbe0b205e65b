import * as v from 'valibot';
import type { Precondition } from '../../../rules/state/settings';
import { either, filledList, flag, isPlainObject, oneOf, text, vetted } from '../combinators';
import { optional, options, required } from '../declare';
import { dnsLabel, objectName } from '../values';
import { selector } from './selector';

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

const fieldPath = text(
  /^[-\w]+(\.[-\w]+)*$/,
  "use the field's parts with dots between, such as 'status.phase'",
);
const scalar = v.pipe(
  v.union([v.string(), v.number(), v.boolean()], 'use a string, a number, true or false'),
  v.transform(String),
);

const fieldValue = options('FieldValue', {
  path: required(fieldPath, { summary: 'The field, with dots between its parts: `status.phase`.' }),
  values: required(filledList(scalar), { summary: 'The values that pass.' }),
});

const condition = options('StatusCondition', {
  type: required(text(/^\S+$/, "use a condition's type, such as 'Ready'"), {
    summary: "The condition's `type`, such as `Ready`.",
  }),
  status: optional(oneOf(['True', 'False']), {
    summary: 'The status that it must have.',
    default: 'True',
  }),
});

const apiVersion = text(
  /^([-a-z0-9.]+\/)?v\d+[a-z0-9]*$/,
  "use a group and version such as 'apps/v1'",
);
const kind = text(/^[A-Z][A-Za-z0-9]*$/, "use a kind such as 'Deployment'");

const custom = v.pipe(
  options('WaitFor', {
    apiVersion: required(apiVersion, { summary: 'Such as `postgresql.cnpg.io/v1`.' }),
    kind: required(kind, { summary: 'Such as `Cluster`.' }),
    plural: optional(dnsLabel, {
      summary: "The kind's name in `kubectl api-resources`.",
      defaultText: "the kind's English plural, in lower case",
    }),
    namespace: optional(dnsLabel, {
      summary: 'Where the objects are.',
      defaultText: 'every namespace',
    }),
    name: optional(objectName, {
      summary: 'Test the one object of this name.',
      defaultText: 'every object that `selector` matches',
    }),
    selector: optional(selector, {
      summary: 'Test the objects with these labels.',
      defaultText: 'every object of the kind',
    }),
    condition: optional(condition, { summary: 'A status condition that each must have.' }),
    field: optional(fieldValue, { summary: "A field's value that each must have." }),
    where: optional(fieldValue, {
      summary: 'Test only the objects whose field has one of these values.',
    }),
    allowNone: optional(flag, { summary: 'Go on if there is no such object.', default: false }),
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

import { closest, distance } from 'fastest-levenshtein';
import * as v from 'valibot';
import { toPlan, type RawObject } from '../../kube/shapes';
import type { Plan } from '../../rules/model';

export interface Mistyped {
  readonly path: string;
  readonly value: unknown;
  readonly fix: string;
}

/** A Plan from a file has not been through the API server, so its fields may be of any type. */
export interface VettedPlan extends Plan {
  /** The fields of the spec in which these lie have been left out. */
  readonly mistyped: readonly Mistyped[];
}

/** Those that are not checked below, as of SUC v0.20.1. */
const OTHER_FIELDS = [
  'secrets',
  'exclusive',
  'imagePullSecrets',
  'jobActiveDeadlineSecs',
  'priorityClassName',
  'postCompleteLabels',
];
const UNIT_FIX = 'Give a duration with its unit, such as 5m.';

const text = v.string('Put it in quotes.');
const duration = v.pipe(
  v.string(UNIT_FIX),
  v.regex(/^(0|([\d.]+(ns|us|µs|ms|s|m|h))+)$/, UNIT_FIX),
);
const texts = v.array(text);
const some = <Entries extends v.ObjectEntries>(entries: Entries) => v.partial(v.object(entries));
const selector = some({
  matchLabels: v.record(text, text),
  matchExpressions: v.array(v.object({ key: text, operator: text, values: v.optional(texts) })),
});
const container = some({
  image: text,
  command: texts,
  args: texts,
  envs: v.array(v.object({ name: text })),
});

const optional = some({
  version: text,
  channel: text,
  concurrency: v.number(),
  nodeSelector: selector,
  serviceAccountName: text,
  tolerations: v.array(some({ key: text, operator: text, value: text, effect: text })),
  cordon: v.boolean(),
  drain: some({ timeout: v.union([duration, v.number()], UNIT_FIX), podSelector: selector }),
  window: some({ days: texts, startTime: text, endTime: text, timeZone: text }),
  prepare: container,
  postCompleteDelay: duration,
});
const spec = v.object({
  ...optional.entries,
  upgrade: v.object({ ...container.entries, image: text }),
});
const FIELDS = [...Object.keys(spec.entries), ...OTHER_FIELDS];

/** A field that is like none may be a later controller's. */
function misspelt(given: object): Mistyped[] {
  return Object.entries(given).flatMap(([key, value]: [string, unknown]) => {
    const meant = closest(key, FIELDS);
    return key !== meant && distance(key, meant) <= 2
      ? [{ path: `spec.${key}`, value, fix: `Write ${meant}.` }]
      : [];
  });
}

function fixFor({ input, message, expected }: v.BaseIssue<unknown>): string {
  if (input === undefined) return 'Add it.';
  return message.startsWith('Invalid')
    ? `Give a value of type ${expected?.toLowerCase()}.`
    : message;
}

export function toVettedPlan(raw: RawObject): VettedPlan {
  const plan = toPlan(raw);
  const issues = v.safeParse(spec, plan.spec).issues ?? [];
  const faulty = issues.map(({ path }) => path?.[0].key);
  return {
    ...plan,
    namespace: plan.namespace || 'default',
    spec: Object.fromEntries(Object.entries(plan.spec).filter(([key]) => !faulty.includes(key))),
    mistyped: [
      ...issues.map((issue) => ({
        path: `spec.${v.getDotPath(issue) ?? ''}`,
        value: issue.input,
        fix: fixFor(issue),
      })),
      ...misspelt(plan.spec),
    ],
  };
}

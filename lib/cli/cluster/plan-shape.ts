import { closest, distance } from 'fastest-levenshtein';
import * as v from 'valibot';
import { isPlainObject } from '../../constructs/props/combinators';
import { toPlan, type RawObject } from '../../kube/shapes';
import type { Plan } from '../../rules/model';
import { withoutLogin } from '../../rules/wording';

export interface Mistyped {
  readonly path: string;
  readonly shown: string;
  readonly fix: string;
}

/** A Plan from a file has not been through the API server, so its fields may be of any type. */
export interface VettedPlan extends Plan {
  /** The fields of the spec in which these lie have been left out. */
  readonly mistyped: readonly Mistyped[];
}

const UNIT_FIX = 'Give a duration with its unit, such as 5m.';

const text = v.string('Put it in quotes.');
const duration = v.pipe(
  v.string(UNIT_FIX),
  v.regex(/^(0|([\d.]+(ns|us|µs|ms|s|m|h))+)$/, UNIT_FIX),
);
const texts = v.array(text);
const flag = v.boolean('Write true or false, without quotes.');
const whole = v.pipe(v.number(), v.integer('Give a whole number.'));
const anyObject = v.record(text, v.unknown());
const anyList = v.array(anyObject);

/** The API server drops a field that it does not know. One that is like none of ours may be a later controller's. */
function object(entries: v.ObjectEntries, required: readonly string[] = []): v.GenericSchema {
  const known = Object.keys(entries);
  const optional = Object.entries(entries).map(([key, schema]) => [
    key,
    required.includes(key) ? schema : v.optional(schema),
  ]);
  const schema = v.pipe(
    v.looseObject(Object.fromEntries(optional) as v.ObjectEntries),
    v.rawCheck(({ dataset: { value: input }, addIssue }) => {
      if (!isPlainObject(input)) return;
      for (const key of Object.keys(input).filter((one) => !known.includes(one))) {
        const meant = closest(key, known);
        const isMisspelt = distance(key.toLowerCase(), meant.toLowerCase()) <= 2;
        const path: [v.ObjectPathItem] = [
          { type: 'object', origin: 'key', input, key, value: input[key] },
        ];
        if (isMisspelt) addIssue({ path, input: UNKNOWN_FIELD, message: `Write ${meant}.` });
        else if (entries !== SPEC)
          addIssue({ path, input: UNKNOWN_FIELD, message: `Use one of ${known.join(', ')}.` });
      }
    }),
  );
  return v.lazy((input) => (Array.isArray(input) ? v.never('Give a map, not a list.') : schema));
}

const UNKNOWN_FIELD = Symbol();

/** As of SUC v0.20.1. */
const selector = object({
  matchLabels: v.record(text, text),
  matchExpressions: v.array(
    object({ key: text, operator: text, values: texts }, ['key', 'operator']),
  ),
});
const CONTAINER = {
  image: text,
  command: texts,
  args: texts,
  envs: v.array(object({ name: text, value: text, valueFrom: anyObject }, ['name'])),
  envFrom: anyList,
  volumes: anyList,
  securityContext: anyObject,
  resources: anyObject,
};
const SPEC: v.ObjectEntries = {
  version: text,
  channel: text,
  concurrency: whole,
  nodeSelector: selector,
  serviceAccountName: text,
  priorityClassName: text,
  tolerations: v.array(
    object({ key: text, operator: text, value: text, effect: text, tolerationSeconds: whole }),
  ),
  cordon: flag,
  exclusive: flag,
  drain: object({
    timeout: v.union([duration, v.number()], UNIT_FIX),
    gracePeriod: whole,
    skipWaitForDeleteTimeout: whole,
    force: flag,
    ignoreDaemonSets: flag,
    deleteLocalData: flag,
    deleteEmptydirData: flag,
    disableEviction: flag,
    podSelector: selector,
  }),
  window: object({ days: texts, startTime: text, endTime: text, timeZone: text }),
  secrets: v.array(
    object({ name: text, path: text, ignoreUpdates: flag, defaultMode: whole }, ['name']),
  ),
  imagePullSecrets: v.array(object({ name: text })),
  jobActiveDeadlineSecs: whole,
  postCompleteDelay: duration,
  postCompleteLabels: v.record(text, text),
  prepare: object(CONTAINER, ['image']),
  upgrade: object(CONTAINER, ['image']),
};
const spec = object(SPEC, ['upgrade']);

/** Only what cannot be a credential. */
function shownOf({ input, path }: v.BaseIssue<unknown>): string {
  if (input === undefined) return 'missing';
  if (input === UNKNOWN_FIELD) return 'no such field';
  if (typeof input === 'object') return Array.isArray(input) ? 'a list' : 'a map';
  const isPrivate = path?.some(({ key }) =>
    /^(envs|envFrom|secrets|imagePullSecrets|command|args)$/.test(String(key)),
  );
  return isPrivate ? `a ${typeof input}` : withoutLogin(JSON.stringify(input));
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
    mistyped: issues.map((issue) => ({
      path: `spec.${v.getDotPath(issue) ?? ''}`,
      shown: shownOf(issue),
      fix: fixFor(issue),
    })),
  };
}

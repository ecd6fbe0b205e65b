import * as v from 'valibot';
import { toPlan, type RawObject } from '../../kube/shapes';
import type { Plan } from '../../rules/model';

export interface Mistyped {
  readonly path: string;
  readonly value: unknown;
  readonly expected: string;
}

/** A Plan from a file has not been through the API server, so its fields may be of any type. */
export interface VettedPlan extends Plan {
  /** The fields of the spec in which these lie have been left out. */
  readonly mistyped: readonly Mistyped[];
}

const text = v.string();
const texts = v.array(text);
const some = <Entries extends v.ObjectEntries>(entries: Entries) => v.partial(v.object(entries));
const selector = some({ matchLabels: v.record(text, text), matchExpressions: v.array(v.object({ key: text, operator: text, values: v.optional(texts) })) });
const container = some({ image: text, command: texts, args: texts });

const spec = some({
  version: text,
  channel: text,
  concurrency: v.number(),
  nodeSelector: selector,
  serviceAccountName: text,
  tolerations: v.array(some({ key: text, operator: text, value: text, effect: text })),
  cordon: v.boolean(),
  drain: some({ timeout: v.union([text, v.number()]), podSelector: selector }),
  window: some({ days: texts, startTime: text, endTime: text, timeZone: text }),
  prepare: container,
  upgrade: container,
});

export function toVettedPlan(raw: RawObject): VettedPlan {
  const plan = toPlan(raw);
  const issues = v.safeParse(spec, plan.spec).issues ?? [];
  const faulty = issues.map(({ path }) => path?.[0].key);
  return {
    ...plan,
    namespace: plan.namespace || 'default',
    spec: Object.fromEntries(Object.entries(plan.spec).filter(([key]) => !faulty.includes(key))),
    mistyped: issues.map((issue) => ({ path: `spec.${v.getDotPath(issue) ?? ''}`, value: issue.input, expected: issue.expected ?? 'another type' })),
  };
}

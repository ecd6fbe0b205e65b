/** What the construct tells the gate. */
import * as v from 'valibot';
import type { Selector } from '../model';
import { canonicalTimeZone, DAYS } from '../schedule/window';
import { OPERATORS } from '../selector';
import { RELEASE_PATTERN } from '../versions/version';
import { readStored, type Reading } from './json';

export const SETTINGS_FORMAT = 2;
export const DEFAULT_SETTLE = '30s';
export const DEFAULT_TIMEOUT = '30m';

const list = <Item extends v.GenericSchema>(item: Item) => v.pipe(v.array(item), v.readonly());
const texts = list(v.string());
const amount = v.pipe(v.number(), v.minValue(0));

const selector = v.object({
  matchLabels: v.optional(v.record(v.string(), v.string())),
  matchExpressions: v.optional(
    list(v.object({ key: v.string(), operator: v.picklist(OPERATORS), values: v.optional(texts) })),
  ),
});

/** `kubectl drain`'s options, with times in milliseconds. */
const drain = v.object({
  when: v.optional(v.picklist(['always', 'minor'])),
  timeout: v.optional(amount),
  gracePeriod: v.optional(amount),
  force: v.boolean(),
  ignoreDaemonSets: v.boolean(),
  deleteEmptyDirData: v.boolean(),
  disableEviction: v.boolean(),
  skipWaitForDeleteTimeout: v.optional(amount),
  podSelector: v.optional(selector),
});

const stage = v.object({
  plan: v.string(),
  /** What a person calls it: `servers`, or a pool's name. */
  name: v.optional(v.string()),
  concurrency: v.union([
    v.pipe(v.number(), v.minValue(1)),
    v.pipe(v.string(), v.regex(/^[1-9]\d*%$/)),
  ]),
  cordon: v.optional(v.boolean()),
  drain: v.optional(drain),
  soakMs: v.optional(amount),
  approval: v.optional(v.boolean()),
});

const hook = v.object({
  image: v.string(),
  command: v.optional(texts),
  args: v.optional(texts),
  env: v.optional(v.record(v.string(), v.string())),
  envFromSecret: v.optional(v.string()),
  serviceAccountName: v.optional(v.string()),
  /** In milliseconds. */
  timeout: amount,
});

const step = v.object({
  version: v.pipe(v.string(), v.regex(RELEASE_PATTERN)),
  /** Whichever its stage, a node gets its Job for this step from the Plan for its system. */
  plan: v.string(),
  windowsPlan: v.optional(v.string()),
});

/** `path` is dot-separated, such as `status.ceph.health`. */
const fieldTest = v.object({ path: v.string(), values: texts });

const precondition = v.object({
  apiVersion: v.string(),
  kind: v.string(),
  plural: v.string(),
  namespace: v.optional(v.string()),
  name: v.optional(v.string()),
  selector: v.optional(selector),
  condition: v.optional(v.object({ type: v.string(), status: v.string() })),
  field: v.optional(fieldTest),
  /** Only the objects that pass this are tested. */
  where: v.optional(fieldTest),
  allowNone: v.optional(v.boolean()),
});

const timeZone = v.pipe(
  v.string(),
  v.check((zone) => canonicalTimeZone(zone) !== undefined, 'there is no such time zone'),
);

const settings = v.object({
  format: v.number(),
  /** The target that these settings belong to: one of the two. */
  version: v.optional(v.string()),
  channel: v.optional(v.string()),
  via: v.optional(list(step)),
  paused: v.boolean(),
  stages: list(stage),
  /** That of the Plans which belong to these settings. */
  stagesDigest: v.optional(v.string()),
  verifyPlan: v.string(),
  settleMs: amount,
  timeoutMs: amount,
  windows: list(v.object({ days: list(v.picklist(DAYS)), start: amount, end: amount, timeZone })),
  blackouts: list(v.object({ from: v.string(), to: v.string() })),
  ignore: texts,
  waiveStops: texts,
  waiveHostChecks: v.optional(texts),
  waitFor: list(precondition),
  waitForPods: v.optional(selector),
  /** The name of the DaemonSet whose lock the gate may take. */
  kuredDaemonSet: v.optional(v.string()),
  hooks: v.optional(v.object({ beforeNode: v.optional(hook), afterNode: v.optional(hook) })),
  etcdSnapshot: v.boolean(),
  imagePullPolicy: v.string(),
  /** A repository, or a reference for each release. */
  runtimeImages: v.optional(texts),
  /** For the pods that the gate makes itself. */
  podLabels: v.optional(v.record(v.string(), v.string())),
  podResources: v.optional(v.record(v.string(), v.record(v.string(), v.string()))),
});

export type Settings = v.InferOutput<typeof settings>;
export type StageSettings = v.InferOutput<typeof stage>;
export type DrainSettings = Omit<v.InferOutput<typeof drain>, 'podSelector'> & {
  readonly podSelector?: Selector;
};
export type HookSettings = v.InferOutput<typeof hook>;
export type Precondition = v.InferOutput<typeof precondition>;
export type FieldTest = v.InferOutput<typeof fieldTest>;

export type StepSettings = v.InferOutput<typeof step>;

/** By name, the version that each of the rollout's Plans must have. With a channel they have none. */
export function listedPlans({
  version,
  via = [],
  stages,
  verifyPlan,
}: Settings): Map<string, string | undefined> {
  const listed = new Map(stages.map(({ plan }) => [plan, version]));
  for (const step of via) {
    listed.set(step.plan, step.version);
    if (step.windowsPlan) listed.set(step.windowsPlan, step.version);
  }
  return listed.set(verifyPlan, version);
}

const SETTLES_IN_A_MOMENT = 10;

/** Trouble that has lasted no longer may be a failed probe, or a pod that is being replaced. */
export const momentMs = ({
  settleMs,
  timeoutMs,
}: Pick<Settings, 'settleMs' | 'timeoutMs'>): number =>
  Math.min(SETTLES_IN_A_MOMENT * settleMs, timeoutMs / 2);

/** Format 1 is format 2 with no target, cordon or drain. Naming no target, it admits no node. */
export const readSettings = (text: string | undefined): Reading<Settings> =>
  readStored(text, [settings, settings]);

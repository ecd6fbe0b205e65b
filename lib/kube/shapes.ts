/** Kubernetes objects as the API sends them, cut down to the rules' model. */
import type { Condition, Job, Labels, Lease, ObjectEvent, Plan, PlanSpec } from '../rules/model';
import { asTag } from '../rules/versions/version';
import {
  APPROVED_ANNOTATION,
  APPROVED_BY_ANNOTATION,
  IGNORE_ANNOTATION,
  STAGES_ANNOTATION,
  VERIFIER_VARIABLE,
} from '../rules/names';

export interface RawObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly generation?: number;
    readonly creationTimestamp?: string;
    readonly deletionTimestamp?: string;
    readonly managedFields?: readonly { readonly time?: string }[];
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly ownerReferences?: readonly {
      readonly kind: string;
      readonly name: string;
      readonly controller?: boolean;
    }[];
  };
}

export type Raw<Spec, Status = unknown> = RawObject & {
  readonly spec?: Partial<Spec>;
  readonly status?: Partial<Status & { conditions: Condition[] }>;
};

export const identity = ({
  metadata,
}: RawObject): { namespace: string; name: string; labels: Labels } => ({
  namespace: metadata.namespace ?? '',
  name: metadata.name,
  labels: metadata.labels ?? {},
});
export const isIgnored = ({ metadata }: RawObject): boolean =>
  metadata.annotations?.[IGNORE_ANNOTATION] === 'true';
export const timeOf = (timestamp: string | undefined): number =>
  timestamp ? Date.parse(timestamp) : 0;
export const conditionOf = ({ status }: Raw<unknown>, type: string): Condition | undefined =>
  status?.conditions?.find((condition) => condition.type === type);

/** By the API server's clock. */
export function writtenAt({ metadata }: RawObject): number | undefined {
  const times = metadata.managedFields?.map(({ time }) => timeOf(time)) ?? [];
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** `renewTime` is by the node's own clock, which may be slow; the time of the last write is by the API server's. */
export function toLease(raw: Raw<{ renewTime: string }>): Lease {
  const renewedAt = Math.max(timeOf(raw.spec?.renewTime), writtenAt(raw) ?? 0);
  return { name: raw.metadata.name, renewedAt };
}

type RawJob = Raw<{ template: { spec?: { containers?: { env?: { name: string }[] }[] } } }>;

export function toJob(raw: RawJob): Job {
  const variables = raw.spec?.template?.spec?.containers?.[0]?.env ?? [];
  const failed = conditionOf(raw, 'Failed');
  return {
    ...identity(raw),
    uid: raw.metadata.uid ?? '',
    createdAt: timeOf(raw.metadata.creationTimestamp),
    complete: conditionOf(raw, 'Complete')?.status === 'True',
    failure: failed?.status === 'True' ? `${failed.reason}: ${failed.message}` : undefined,
    isVerifier: variables.some(({ name }) => name === VERIFIER_VARIABLE),
  };
}

export function toPlan(
  raw: Raw<PlanSpec, { latestVersion: string; latestHash: string; applying: string[] }>,
): Plan {
  const { latestVersion, latestHash, applying = [], conditions = [] } = raw.status ?? {};
  const { [APPROVED_ANNOTATION]: approved, [APPROVED_BY_ANNOTATION]: by } =
    raw.metadata.annotations ?? {};
  return {
    ...identity(raw),
    uid: raw.metadata.uid ?? '',
    resourceVersion: raw.metadata.resourceVersion ?? '',
    // One from a file will be younger than any in the cluster.
    createdAt: timeOf(raw.metadata.creationTimestamp) || Number.MAX_SAFE_INTEGER,
    stagesDigest: raw.metadata.annotations?.[STAGES_ANNOTATION],
    approval: approved ? { version: asTag(approved), by } : undefined,
    spec: raw.spec ?? {},
    latestVersion,
    latestHash,
    applying,
    conditions,
  };
}

export interface ConfigMap {
  readonly namespace: string;
  readonly name: string;
  readonly data: Readonly<Record<string, string>>;
}

export const toConfigMap = (raw: RawObject & Partial<Pick<ConfigMap, 'data'>>): ConfigMap => ({
  ...identity(raw),
  data: raw.data ?? {},
});

export interface RawEvent extends RawObject {
  readonly involvedObject?: { readonly name?: string };
  readonly reason?: string;
  readonly message?: string;
  readonly lastTimestamp?: string;
}

export const toEvent = (raw: RawEvent): ObjectEvent => ({
  namespace: raw.metadata.namespace ?? '',
  about: raw.involvedObject?.name,
  message: raw.message ?? '',
  at: timeOf(raw.lastTimestamp),
});

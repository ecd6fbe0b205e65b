import type { Node, Plan, Requirement, Selector } from '../model';
import {
  CONTROL_PLANE_LABEL,
  ETCD_LABEL,
  HOSTNAME_LABEL,
  OPT_OUT_LABEL,
  OS_LABEL,
  planLabel,
} from '../names';
import type { Role } from '../nodes/roles';
import { matches, requirementsOf } from '../selector';
import { asTag } from '../versions/version';

export interface PoolLabel {
  readonly key: string;
  readonly values: readonly string[];
}

const OPT_OUT_VALUES = ['disabled', 'false'];

const EVERY_STAGE: readonly Requirement[] = [
  { key: OS_LABEL, operator: 'In', values: ['linux'] },
  { key: OPT_OUT_LABEL, operator: 'NotIn', values: OPT_OUT_VALUES },
];

const BY_ROLE: Readonly<Record<Role, readonly Requirement[]>> = {
  etcd: [
    { key: CONTROL_PLANE_LABEL, operator: 'DoesNotExist' },
    { key: ETCD_LABEL, operator: 'Exists' },
  ],
  server: [{ key: CONTROL_PLANE_LABEL, operator: 'Exists' }],
  agent: [
    { key: CONTROL_PLANE_LABEL, operator: 'DoesNotExist' },
    { key: ETCD_LABEL, operator: 'DoesNotExist' },
  ],
};

/** A node belongs to the first pool that matches it, so each stage excludes the pools before it. */
export function stageRequirements(
  role: Role,
  narrowedBy: Selector = {},
  earlierPools: readonly PoolLabel[] = [],
  pool?: PoolLabel,
): Requirement[] {
  return [
    ...EVERY_STAGE,
    ...BY_ROLE[role],
    ...earlierPools.map((earlier) => ({ ...earlier, operator: 'NotIn' })),
    ...(pool ? [{ ...pool, operator: 'In' }] : []),
    ...requirementsOf(narrowedBy),
  ];
}

export const isDisabledFor = (plan: string, node: Node): boolean =>
  node.labels[planLabel(plan)] === 'disabled';

export const hasOptedOut = (node: Node): boolean =>
  OPT_OUT_VALUES.includes(node.labels[OPT_OUT_LABEL] ?? '');

/** Whether the node is the Plan's to upgrade, whether or not that has happened yet. */
export function covers(plan: Plan, node: Node): boolean {
  return (
    HOSTNAME_LABEL in node.labels &&
    !isDisabledFor(plan.name, node) &&
    matches(plan.spec.nodeSelector, node.labels)
  );
}

/** The spec wins over the status, which lags for as long as SUC is down. */
export const targetOf = (plan: Plan): string | undefined =>
  plan.spec.version ? asTag(plan.spec.version) : plan.latestVersion;

export const cordons = (plan: Plan): boolean => Boolean(plan.spec.cordon || plan.spec.drain);

import type { Node, Plan, Requirement, Selector } from '../model';
import {
  ADMITTED_BY_LABEL,
  ADMITTED_LABEL,
  ADMITTED_PLAN_LABEL,
  CONTROL_PLANE_LABEL,
  ETCD_LABEL,
  HOSTNAME_LABEL,
  OPT_OUT_LABEL,
  OS_LABEL,
  planLabel,
  VERIFIER_VARIABLE,
} from '../names';
import type { Role } from '../nodes/roles';
import { matches, meets, requirementsOf } from '../selector';
import { asTag } from '../versions/version';

export interface PoolLabel {
  readonly key: string;
  readonly values: readonly string[];
}

const OPT_OUT_VALUES = ['disabled', 'false'];

/** What every stage and every step asks of a node. */
export const inRolloutOn = (system: 'linux' | 'windows'): Requirement[] => [
  { key: OS_LABEL, operator: 'In', values: [system] },
  { key: OPT_OUT_LABEL, operator: 'NotIn', values: OPT_OUT_VALUES },
];

const BY_ROLE: Readonly<Record<Role, readonly Requirement[]>> = {
  etcd: [
    { key: CONTROL_PLANE_LABEL, operator: 'DoesNotExist' },
    { key: ETCD_LABEL, operator: 'Exists' },
  ],
  windows: [],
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
    ...inRolloutOn(role === 'windows' ? role : 'linux'),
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

/**
 * What a gated Plan adds to its stage's requirements. The namespace keeps a second rollout's Jobs off our
 * nodes, and the name a second Plan's while a commit is half applied. A step of `via` also names its version.
 */
export const admissionRequirements = (
  namespace: string,
  plan: string,
  step?: string,
): Requirement[] => [
  step
    ? { key: ADMITTED_LABEL, operator: 'In', values: [asTag(step)] }
    : { key: ADMITTED_LABEL, operator: 'Exists' },
  { key: ADMITTED_BY_LABEL, operator: 'In', values: [namespace] },
  { key: ADMITTED_PLAN_LABEL, operator: 'In', values: [plan] },
];

export const isStepPlan = ({ spec }: Plan): boolean =>
  spec.nodeSelector?.matchExpressions?.some(
    ({ key, operator }) => key === ADMITTED_LABEL && operator === 'In',
  ) ?? false;

export const isAboutAdmission = ({ key }: Requirement): boolean =>
  [ADMITTED_LABEL, ADMITTED_BY_LABEL, ADMITTED_PLAN_LABEL].includes(key);

export const isGated = ({ spec }: Plan): boolean =>
  spec.nodeSelector?.matchExpressions?.some(isAboutAdmission) ?? false;

export const isVerifier = ({ spec }: Plan): boolean =>
  spec.upgrade?.envs?.some(({ name }) => name === VERIFIER_VARIABLE) ?? false;

/** The nodes that are the Plan's to upgrade, whether or not they have been admitted. */
export function nodesOf(plan: Plan, nodes: readonly Node[]): Node[] {
  const { nodeSelector } = plan.spec;
  const enabled = nodes.filter((node) => !isDisabledFor(plan.name, node));
  if (!nodeSelector || !isGated(plan))
    return enabled.filter(
      ({ labels }) => HOSTNAME_LABEL in labels && matches(nodeSelector, labels),
    );
  // SUC overlooks a node with no hostname label. The gate holds it, and says so.
  const ofStage = requirementsOf(nodeSelector).filter((one) => !isAboutAdmission(one));
  return enabled.filter(({ labels }) => ofStage.every((one) => meets(labels, one)));
}

/** The spec wins over the status, which lags for as long as SUC is down. */
export const targetOf = (plan: Plan): string | undefined =>
  plan.spec.version ? asTag(plan.spec.version) : plan.latestVersion;

export const cordons = (plan: Plan): boolean => Boolean(plan.spec.cordon || plan.spec.drain);

/** Which Plan selects which node. */
import { indexBy } from '../../rules/lists';
import type { Node, Plan, Requirement } from '../../rules/model';
import {
  CONTROL_PLANE_LABEL,
  ETCD_LABEL,
  OPT_OUT_LABEL,
  OS_LABEL,
  planLabel,
} from '../../rules/names';
import { isServer, isWindows, roleOf } from '../../rules/nodes/roles';
import { formatRequirement, meets, requirementsOf } from '../../rules/selector';
import {
  hasOptedOut,
  isAboutAdmission,
  isGated,
  isDisabledFor,
  stageRequirements,
  targetOf,
} from '../../rules/rollout/stages';
import { asRelease, parseRelease, standing } from '../../rules/versions/version';
import { namesOf, someOf } from '../../rules/wording';
import { asYaml, finding, labelCommand, type Finding } from '../finding';
import type { Subject } from '../subject';
import { MASTER_LABEL, selectorProblems } from './plan-spec';

const KUBERNETES_LABEL = /^(node-role\.|node\.|topology\.|beta\.)?kubernetes\.io\/(?!worker$)/;

const requirementsIn = ({ spec }: Plan): Requirement[] =>
  requirementsOf(spec.nodeSelector ?? {}).filter((one) => !isAboutAdmission(one));
const excludes = ({ operator }: Requirement): boolean =>
  operator === 'NotIn' || operator === 'DoesNotExist';
const listed = (nodes: readonly Node[]): string => someOf(namesOf(nodes));

/** A requirement that asks for a kind of node, of which a cluster may rightly have none. */
function asksForRole(requirement: Requirement): boolean {
  const { key, values } = requirement;
  if (key === OS_LABEL) return meets({ [key]: 'linux' }, requirement);
  return (key === CONTROL_PLANE_LABEL || key === ETCD_LABEL) && (values?.includes('true') ?? true);
}

export const isLeftOutOnPurpose = (node: Node, { plans }: Subject): boolean =>
  hasOptedOut(node) || plans.some((plan) => isDisabledFor(plan.name, node));

/** A requirement that every Plan has, and that some node meets, may rightly leave a stage empty. */
function narrowsRollout(requirement: Requirement, subject: Subject): boolean {
  const shared = subject.plans.every(
    (plan) =>
      isGated(plan) &&
      requirementsIn(plan).map(formatRequirement).includes(formatRequirement(requirement)),
  );
  return shared && subject.plans.some((plan) => subject.nodesOf(plan).length > 0);
}

const isOurWindowsPlan = (plan: Plan): boolean =>
  isGated(plan) && requirementsIn(plan).map(formatRequirement).includes(`${OS_LABEL}=windows`);

function* emptyPlan(plan: Plan, subject: Subject): Iterable<Finding> {
  // One setting serves a fleet, of which only some clusters have such nodes.
  if (isOurWindowsPlan(plan)) return;
  if (subject.nodesOf(plan).length > 0 || selectorProblems(plan).length > 0) return;
  if (!plan.spec.nodeSelector) {
    const paste = [
      'nodeSelector:',
      '  matchExpressions:',
      ...stageRequirements('server').map((requirement) => `  ${asYaml(requirement)}`),
    ].join('\n');
    yield finding(
      'selects-no-node',
      `${plan.name} has no nodeSelector, so it selects no node and reports Complete.`,
      'For servers, add:',
      { plan, paste },
    );
    return;
  }
  const requirements = requirementsIn(plan);
  let candidates = subject.nodes.filter(
    (node) =>
      !isWindows(node) &&
      requirements.filter(asksForRole).every((role) => meets(node.labels, role)),
  );
  for (const requirement of requirements) {
    if (candidates.length === 0) return;
    const left = candidates.filter((node) => meets(node.labels, requirement));
    const unplanned = candidates.filter(
      (node) => subject.plansOf(node).length === 0 && !isLeftOutOnPurpose(node, subject),
    );
    if (
      left.length === 0 &&
      !narrowsRollout(requirement, subject) &&
      (unplanned.length > 0 || !excludes(requirement))
    ) {
      const { key, values } = requirement;
      const cause = `${plan.name} selects no node, and so reports Complete: none of ${listed(candidates)} meets ${formatRequirement(requirement)}.`;
      const paste = labelCommand(
        unplanned.length > 0 ? unplanned : candidates.slice(0, 1),
        excludes(requirement) ? `${key}-` : `${key}=${values?.[0] ?? 'true'}`,
      );
      yield KUBERNETES_LABEL.test(key)
        ? finding(
            'selects-no-node',
            cause,
            'Correct that requirement. The label says what a node is, so do not set it by hand.',
            { plan },
          )
        : finding(
            'selects-no-node',
            cause,
            'If it should have none, remove that requirement or pool. Otherwise label its nodes:',
            { plan, paste, nodes: unplanned.length > 0 ? unplanned : undefined },
          );
    }
    candidates = left;
  }
}

function* serversOf(plan: Plan, subject: Subject): Iterable<Finding> {
  const nodes = subject.nodesOf(plan);
  const requirements = requirementsIn(plan);
  const meantForAgents =
    requirements.some(
      (requirement) =>
        [CONTROL_PLANE_LABEL, MASTER_LABEL].includes(requirement.key) && excludes(requirement),
    ) &&
    !requirements.some((requirement) => requirement.key === ETCD_LABEL && !excludes(requirement));
  const servers = nodes.filter(isServer);
  if (servers.length === 0) return;
  if (!meantForAgents && servers.length === nodes.length) {
    const together = Math.min(plan.spec.concurrency ?? 0, servers.length);
    if (together > 1)
      yield finding(
        'servers-together',
        `${plan.name} restarts ${together} servers at once, which can cost etcd its quorum.`,
        'Set in its spec:',
        { nodes: servers, paste: 'concurrency: 1' },
      );
    return;
  }
  const which = servers.every((node) => roleOf(node) === 'etcd') ? 'etcd-only server' : 'server';
  const cause = `${plan.name} takes the ${which} ${listed(servers)} for an agent, so servers may restart together or after agents.`;
  const roles = [CONTROL_PLANE_LABEL, ETCD_LABEL];
  // Pasted alone, the requirements would leave these servers on the old version.
  const withNoOtherPlan = servers.filter((node) => subject.plansOf(node).length === 1);
  if (withNoOtherPlan.length > 0) {
    yield finding(
      'server-in-agent-plan',
      cause,
      `Give ${listed(withNoOtherPlan)} a Plan with concurrency 1, and then have this one require that ${roles.join(' and ')} do not exist. rke2-rollout import does both.`,
      { nodes: servers },
    );
    return;
  }
  yield finding('server-in-agent-plan', cause, 'Add to its matchExpressions:', {
    nodes: servers,
    paste: roles.map((key) => asYaml({ key, operator: 'DoesNotExist' })).join('\n'),
  });
}

function* windowsNodes(subject: Subject): Iterable<Finding> {
  for (const plan of subject.plans.filter((one) => !isOurWindowsPlan(one))) {
    const nodes = subject.nodesOf(plan).filter(isWindows);
    if (nodes.length === 0) continue;
    const cause = `${plan.name} selects the Windows node ${listed(nodes)}. rke2-upgrade has no image for Windows, so the Plan stops when it gets there.`;
    yield finding('windows-in-plan', cause, 'Add to its matchExpressions:', {
      nodes,
      paste: asYaml({ key: OS_LABEL, operator: 'In', values: ['linux'] }),
    });
  }
  const target = subject.plans.map(targetOf).find((version) => version && parseRelease(version));
  const nodes = subject.nodes.filter(
    (node) =>
      target &&
      isWindows(node) &&
      subject.plansOf(node).length === 0 &&
      standing(node.kubeletVersion, target) === 'behind',
  );
  if (!target || nodes.length === 0) return;
  const cause = `No Plan brings the Windows node ${listed(nodes)} to ${asRelease(target)}.`;
  yield finding(
    'windows-left-behind',
    cause,
    "Set windowsNodes, or upgrade each by hand after the servers. The library's docs/windows.md describes both.",
    { nodes },
  );
}

/** Hand-written Plans ask for an opt-in label that is easily forgotten. Ours ask for one only if their `nodeSelector` says so. */
function isNarrowedOnPurpose(subject: Subject): boolean {
  const { plans } = subject;
  const tests = (plan: Plan, wanted: Requirement['operator']): boolean =>
    requirementsIn(plan).some(({ key, operator }) => key === OPT_OUT_LABEL && operator === wanted);
  const needsNoOptIn = (plan: Plan): boolean =>
    isGated(plan) || (tests(plan, 'NotIn') && !tests(plan, 'Exists'));
  return plans.every(needsNoOptIn) && plans.some((plan) => subject.nodesOf(plan).length > 0);
}

function* coverage(subject: Subject, toBeLabelled: ReadonlySet<string>): Iterable<Finding> {
  const { plans } = subject;
  const missed = subject.nodes.filter(
    (node) =>
      !toBeLabelled.has(node.name) &&
      !isWindows(node) &&
      subject.plansOf(node).length === 0 &&
      !isLeftOutOnPurpose(node, subject),
  );
  if (missed.length > 0 && plans.length > 0) {
    // Unlike our own label, SUC's is never an opt-in, and does not overwrite one that another fix sets.
    const key = plans.every(isGated) ? OPT_OUT_LABEL : planLabel(plans[0]?.name ?? '');
    const details = { nodes: missed, paste: labelCommand(missed, `${key}=disabled`) };
    yield finding(
      isNarrowedOnPurpose(subject) ? 'node-left-out' : 'node-in-no-plan',
      `No Plan selects ${listed(missed)}.`,
      "Widen a Plan's nodeSelector. If it is meant, say so:",
      details,
    );
  }
  const shared = subject.nodes.filter((node) => subject.plansOf(node).length > 1);
  for (const [names, nodes] of indexBy(shared, (node) => [
    namesOf(subject.plansOf(node)).join(' and '),
  ])) {
    const cause = `${names} each select ${listed(nodes)}, and one's Job will uncordon a node under the other's.`;
    yield finding(
      'node-in-two-plans',
      cause,
      'Narrow one of the selectors, or delete the Plan that is left over.',
      { nodes },
    );
  }
}

export function* checkSelection(subject: Subject): Iterable<Finding> {
  if (!subject.has('nodes')) return;
  const empty = subject.plans
    .filter(({ mistyped }) => !mistyped.some(({ path }) => path.startsWith('spec.nodeSelector')))
    .flatMap((plan) => [...emptyPlan(plan, subject)]);
  yield* empty;
  for (const plan of subject.plans) yield* serversOf(plan, subject);
  // One fix for each node: a second would undo the first.
  yield* coverage(subject, new Set(empty.flatMap(({ nodes = [] }) => nodes)));
  yield* windowsNodes(subject);
}

/** The selector under which our stages take the nodes that the old Plans took, and no others. */
import { indexBy } from '../../rules/lists';
import type { Plan, Requirement } from '../../rules/model';
import { CONTROL_PLANE_LABEL, ETCD_LABEL, HOSTNAME_LABEL, OS_LABEL } from '../../rules/names';
import { isWindows } from '../../rules/nodes/roles';
import { hasOptedOut, inRolloutOn } from '../../rules/rollout/stages';
import { formatRequirement, meets, requirementsOf } from '../../rules/selector';
import { namesOf, someOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';
import { isForServers } from '../checks/order';
import { MASTER_LABEL } from '../checks/plan-spec';
import type { Subject } from '../subject';
import type { Imported } from './imported';

const ROLE_LABELS = [CONTROL_PLANE_LABEL, ETCD_LABEL, MASTER_LABEL, OS_LABEL];
const OURS = inRolloutOn('linux').map(formatRequirement);

function narrowing({ spec }: Plan): Requirement[] {
  const all = requirementsOf(spec.nodeSelector ?? {}).filter(
    ({ key }) => !ROLE_LABELS.includes(key),
  );
  const distinct = new Map(all.map((one) => [formatRequirement(one), one]));
  return [...distinct].flatMap(([text, one]) => (OURS.includes(text) ? [] : one));
}

/** With no Nodes to compare, only selectors that say the same can be trusted. */
function fromSelectorsAlone(subject: Subject, shared: readonly Requirement[]): Requirement[] {
  const { plans } = subject;
  const odd = plans.find(
    (plan) => !plan.spec.nodeSelector || narrowing(plan).length > shared.length,
  );
  if (odd)
    throw new CannotRun(
      `${odd.name} selects by other labels than the rest; import needs the Nodes to keep the same ones`,
    );
  const roles = new Set(plans.map((plan) => isForServers(plan, subject)));
  if (roles.size > 1) return [];
  return [{ key: CONTROL_PLANE_LABEL, operator: roles.has(true) ? 'Exists' : 'DoesNotExist' }];
}

function fromNodes(
  imported: Imported,
  subject: Subject,
  shared: readonly Requirement[],
): Requirement[] {
  const wasTaken = subject.nodes.filter((node) => subject.plansOf(node).length > 0);
  const lost = wasTaken.filter((node) => isWindows(node) || hasOptedOut(node));
  if (lost.length > 0)
    imported.leftOut(
      `the node ${someOf(namesOf(lost))}`,
      'We leave out Windows nodes, and those labelled rke2-upgrade=disabled or false.',
    );

  const added = subject.nodes.filter(
    (node) =>
      !isWindows(node) &&
      !hasOptedOut(node) &&
      subject.plansOf(node).length === 0 &&
      shared.every((one) => meets(node.labels, one)),
  );
  if (added.length === 0) return [];
  imported.notes.push(
    `No old Plan took ${someOf(namesOf(added))}, so nodeSelector leaves that out by name. A node that joins is taken.`,
  );
  return [
    {
      key: HOSTNAME_LABEL,
      operator: 'NotIn',
      values: added.map(({ name, labels }) => labels[HOSTNAME_LABEL] ?? name),
    },
  ];
}

export function importNodeSet(imported: Imported, subject: Subject): void {
  const { plans } = subject;
  const inPlans = indexBy(plans.flatMap(narrowing), (one) => [formatRequirement(one)]);
  const shared = [...inPlans.values()]
    .filter(({ length }) => length >= plans.length)
    .map(([one]) => one);
  const more = subject.has('nodes')
    ? fromNodes(imported, subject, shared)
    : fromSelectorsAlone(subject, shared);
  const matchExpressions = [...shared, ...more];
  if (matchExpressions.length > 0) imported.set('nodeSelector', { matchExpressions });
}

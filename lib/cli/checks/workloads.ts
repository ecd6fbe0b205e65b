/** What the workloads, as they stand now, would do to the rollout or suffer from it. */
import { affordability } from '../../rules/budgets/affordability';
import {
  budgetsOn,
  currentShortfalls,
  pdbBudget,
  type BudgetContext,
} from '../../rules/budgets/budgets';
import { budgetContext } from '../../rules/rollout/decide';
import {
  isLive,
  qualified,
  type DisruptionBudget,
  type Node,
  type Plan,
  type Pod,
} from '../../rules/model';
import { SUC_LABEL } from '../../rules/names';
import { matches } from '../../rules/selector';
import { targetOf } from '../../rules/rollout/stages';
import { standing } from '../../rules/versions/version';
import { workloadLabel } from '../../rules/budgets/workloads';
import { finding, type Finding } from '../finding';
import { isGated, type Subject } from '../subject';

type Drain = NonNullable<Plan['spec']['drain']>;
/** With what it is about, so that one workload on many nodes is one finding. */
type Keyed = readonly [string, Finding];
type Blocker = readonly [cause: string, fix: string];

function* budgetFindings(node: Node, plan: Plan, context: BudgetContext): Iterable<Keyed> {
  for (const budget of budgetsOn(node.name, context)) {
    const verdict = affordability(budget, node.name, context);
    const label = workloadLabel(budget.subject);
    if (verdict.kind === 'unavoidable') {
      const cause = `${label} cannot be kept up while ${node.name} restarts: it needs ${Math.max(1, budget.needs)} of ${budget.desired} elsewhere.`;
      yield [
        label,
        finding(
          'workload-goes-down',
          cause,
          'Add a replica or spread its pods, if a short outage matters.',
        ),
      ];
    } else if (verdict.kind === 'hold') {
      const { id, reason, remedy } = verdict.hold;
      if (id === 'budget' && budget.pods.some((pod) => context.claims.has(pod.node ?? '')))
        continue;
      const outcome = isGated(plan)
        ? `The gate would hold ${node.name}`
        : `${plan.name} would restart ${node.name} regardless`;
      yield [
        label,
        finding(
          id === 'budget' ? 'workload-holds' : 'workload-blocks',
          `${outcome}: ${reason}`,
          isGated(plan) ? remedy : 'Mend or spread it first.',
        ),
      ];
    }
  }
}

function evictionBlocker(
  pod: Pod,
  context: BudgetContext,
  allowsNone: (pdb: DisruptionBudget) => boolean,
): Blocker | undefined {
  const [pdb, second] = context.view.budgetsCovering(pod);
  if (pdb && second)
    return [
      `${qualified(pdb)} and ${qualified(second)} both cover one pod, which Kubernetes then refuses to evict`,
      'Let one PodDisruptionBudget cover it.',
    ];
  // Operators such as Longhorn and CloudNativePG lift their own budgets once the node is cordoned.
  const builtIn = ['ReplicaSet', 'StatefulSet', undefined].includes(pod.owner?.kind);
  return pdb && builtIn && allowsNone(pdb)
    ? [
        `PodDisruptionBudget ${qualified(pdb)} allows no eviction`,
        'Add a replica, loosen the budget, or turn the drain off.',
      ]
    : undefined;
}

function drainBlocker(pod: Pod, drain: Drain): Blocker | undefined {
  if (pod.owner?.kind === 'DaemonSet')
    return drain.ignoreDaemonSets === false
      ? ['it has DaemonSet pods', 'Remove ignoreDaemonSets: false.']
      : undefined;
  if (!pod.owner && !drain.force)
    return [
      `no controller would recreate the pod ${qualified(pod)}`,
      'Delete that pod, or set drain.force.',
    ];
  if (pod.usesEmptyDir && (drain.deleteEmptydirData ?? drain.deleteLocalData) === false)
    return ['it has pods with emptyDir data', 'Let the drain delete emptyDir data.'];
  return undefined;
}

function* drainFindings(
  node: Node,
  drain: Drain,
  context: BudgetContext,
  allowsNone: (pdb: DisruptionBudget) => boolean,
): Iterable<Keyed> {
  for (const pod of context.view.podsOn(node.name)) {
    if (
      !isLive(pod) ||
      pod.owner?.kind === 'Node' ||
      SUC_LABEL.controller in pod.labels ||
      !matches(drain.podSelector ?? {}, pod.labels)
    )
      continue;
    const evicted = pod.owner?.kind !== 'DaemonSet' && !drain.disableEviction;
    const blocker =
      drainBlocker(pod, drain) ?? (evicted ? evictionBlocker(pod, context, allowsNone) : undefined);
    if (blocker)
      yield [
        blocker[0],
        finding(
          'drain-cannot-finish',
          `The drain of ${node.name} could never finish: ${blocker[0]}.`,
          blocker[1],
        ),
      ];
  }
}

export function checkWorkloads(subject: Subject): Finding[] {
  if (!subject.has('pods')) return [];
  const found = new Map<string, Finding & { nodes: string[] }>();
  for (const plan of subject.plans) {
    const { view } = subject;
    const target = targetOf(plan) ?? '';
    const rollout = subject.rolloutOf(plan);
    const context = rollout
      ? budgetContext(rollout, target)
      : { view, ignore: [], claims: new Map(), shortfalls: currentShortfalls(view) };
    const tight = new Map<DisruptionBudget, boolean>();
    const allowsNone = (pdb: DisruptionBudget): boolean => {
      if (!tight.has(pdb))
        tight.set(pdb, (({ needs, desired }) => needs >= desired)(pdbBudget(pdb, context)));
      return tight.get(pdb) === true;
    };
    for (const node of subject
      .nodesOf(plan)
      .filter(({ kubeletVersion }) => standing(kubeletVersion, target) === 'behind')) {
      const { drain } = plan.spec;
      for (const [about, one] of [
        ...budgetFindings(node, plan, context),
        ...(drain ? drainFindings(node, drain, context, allowsNone) : []),
      ]) {
        const first = found.get(`${one.id} ${about}`) ?? { ...one, nodes: [] };
        if (first.nodes.at(-1) !== node.name) first.nodes.push(node.name);
        found.set(`${one.id} ${about}`, first);
      }
    }
  }
  return [...found.values()];
}

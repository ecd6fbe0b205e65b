/** What the workloads, as they stand now, would suffer from Plans that have no gate, and what any drain would meet. */
import { parseDuration } from '../../rules/amounts';
import { affordability } from '../../rules/budgets/affordability';
import { Budgets, currentShortfalls, type Budget } from '../../rules/budgets/budgets';
import type { Hold } from '../../rules/hold';
import { isLive, qualified, type Node, type Plan, type Pod } from '../../rules/model';
import { drainOf } from '../../rules/nodes/drain';
import { isBehind } from '../../rules/rollout/rollout';
import { isGated, targetOf } from '../../rules/rollout/stages';
import { DEFAULT_TIMEOUT, type DrainSettings } from '../../rules/state/settings';
import { finding, findingFor, type Finding, type FindingId } from '../finding';
import type { Subject } from '../subject';

/** With what it is about, so that one workload on many nodes is one finding. */
export type Keyed = readonly [node: Node, about: string, found: Finding];

export function mergeByCause(found: readonly Keyed[]): Finding[] {
  const merged = new Map<string, Finding & { nodes: string[] }>();
  for (const [node, about, one] of found) {
    const first = merged.get(`${one.id} ${about}`) ?? { ...one, nodes: [] };
    if (first.nodes.at(-1) !== node.name) first.nodes.push(node.name);
    merged.set(`${one.id} ${about}`, first);
  }
  return [...merged.values()];
}

export const workloadFindingId = ({ id, needsPerson }: Hold): FindingId =>
  id === 'budget' && !needsPerson ? 'workload-holds' : 'workload-blocks';

export function goesDown(node: Node, { label, needs, desired }: Budget): Keyed {
  const cause = `${label} cannot be kept up while ${node.name} restarts: it needs ${Math.max(1, needs)} of ${desired} elsewhere.`;
  const fix = 'Add a replica or spread its pods, if a short outage matters.';
  return [node, label, finding('workload-goes-down', cause, fix)];
}

function* budgetFindings(node: Node, plan: Plan, budgets: Budgets): Iterable<Keyed> {
  for (const budget of budgets.on(node.name)) {
    const verdict = affordability(budget, node.name, budgets.context);
    if (verdict.kind === 'unavoidable') yield goesDown(node, budget);
    if (verdict.kind !== 'hold') continue;
    const id = workloadFindingId(verdict.hold);
    if (isGated(plan)) {
      yield [
        node,
        budget.label,
        findingFor(id, `The gate would hold ${node.name}: `, verdict.hold),
      ];
    } else {
      const cause = `${plan.name} would restart ${node.name} regardless: ${verdict.hold.reason}`;
      yield [node, budget.label, finding(id, cause, 'Mend or spread it first.')];
    }
  }
}

/** A Plan's own drain, with SUC's defaults. */
function drainOfPlan({ spec: { drain } }: Plan): DrainSettings | undefined {
  return (
    drain && {
      force: drain.force ?? false,
      ignoreDaemonSets: drain.ignoreDaemonSets ?? true,
      deleteEmptyDirData: drain.deleteEmptydirData ?? drain.deleteLocalData ?? true,
      disableEviction: drain.disableEviction ?? false,
      podSelector: drain.podSelector,
    }
  );
}

function evictionBlocker(pod: Pod, budgets: Budgets): { problem: string; fix: string } | undefined {
  const [pdb, second] = budgets.context.view.budgetsCovering(pod);
  if (!pdb) return undefined;
  if (second) {
    return {
      problem: `${qualified(pdb)} and ${qualified(second)} both cover one pod, which Kubernetes then refuses to evict`,
      fix: 'Let one PodDisruptionBudget cover it.',
    };
  }
  // Operators such as Longhorn and CloudNativePG lift their own budgets once the node is cordoned.
  const isBuiltIn = ['ReplicaSet', 'StatefulSet', undefined].includes(pod.owner?.kind);
  const { needs, desired } = budgets.ofPdb(pdb);
  if (!isBuiltIn || needs < desired) return undefined;
  return {
    problem: `PodDisruptionBudget ${qualified(pdb)} allows no eviction`,
    fix: 'Add a replica, loosen the budget, or turn the drain off.',
  };
}

function* drainFindings(
  node: Node,
  plan: Plan,
  drain: DrainSettings,
  budgets: Budgets,
): Iterable<Keyed> {
  const { pods, refusal } = drainOf(node.name, drain, budgets.context);
  if (refusal && !isGated(plan))
    yield [node, refusal.reason, findingFor('drain-cannot-finish', `${node.name}: `, refusal)];
  for (const pod of drain.disableEviction ? [] : pods.filter(isLive)) {
    const blocker = evictionBlocker(pod, budgets);
    if (!blocker) continue;
    const cause = `The drain of ${node.name} could never finish: ${blocker.problem}.`;
    yield [node, blocker.problem, finding('drain-cannot-finish', cause, blocker.fix)];
  }
}

export function checkWorkloads(subject: Subject): Finding[] {
  if (!subject.has('pods')) return [];
  const { view, snapshot } = subject;
  const budgets = new Budgets({
    view,
    now: snapshot.now,
    ignore: [],
    claims: new Map(),
    shortfalls: currentShortfalls(view),
    timeoutMs: parseDuration(DEFAULT_TIMEOUT) ?? 0,
  });
  const found: Keyed[] = [];
  for (const plan of subject.plans) {
    const rollout = subject.rolloutOf(plan);
    const drain =
      rollout?.stages.find((stage) => stage.plan === plan.name)?.drain ?? drainOfPlan(plan);
    for (const node of subject.nodesOf(plan).filter((one) => isBehind(one, targetOf(plan) ?? ''))) {
      if (!rollout) found.push(...budgetFindings(node, plan, budgets));
      if (drain) found.push(...drainFindings(node, plan, drain, budgets));
    }
  }
  return mergeByCause(found);
}

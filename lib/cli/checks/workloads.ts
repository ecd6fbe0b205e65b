/** What the workloads, as they stand now, would suffer from Plans that have no gate. */
import { parseDuration } from '../../rules/amounts';
import { affordability } from '../../rules/budgets/affordability';
import type { Budget } from '../../rules/budgets/budget';
import { Budgets } from '../../rules/budgets/budgets';
import { evictionHolds } from '../../rules/budgets/eviction';
import { currentShortfalls } from '../../rules/budgets/memory';
import { isInstanceManager } from '../../rules/budgets/workloads';
import type { Hold } from '../../rules/hold';
import type { Node, Plan } from '../../rules/model';
import { drainOf } from '../../rules/nodes/drain';
import { isBehind } from '../../rules/versions/route';
import { isGated, targetOf } from '../../rules/rollout/stages';
import {
  DEFAULT_SETTLE,
  DEFAULT_TIMEOUT,
  momentMs,
  type DrainSettings,
} from '../../rules/state/settings';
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

/** Each node's instance manager has a PDB of its own, which stands for the volumes there. */
export const isLonghorns = ({ pods }: Budget): boolean => pods.some(isInstanceManager);

export const LONGHORN_NOTE = finding(
  'longhorn-unchecked',
  "The cluster has Longhorn, and its volumes were not read. Stock Plans do not wait for a replica's rebuild.",
  'Let check read volumes.longhorn.io and replicas.longhorn.io, and see that each volume is healthy between nodes.',
);

function* budgetFindings(node: Node, plan: Plan, budgets: Budgets): Iterable<Keyed> {
  for (const budget of budgets.on(node.name)) {
    if (isLonghorns(budget)) {
      yield [node, '', LONGHORN_NOTE];
      continue;
    }
    const verdict = affordability(budget, node.name, budgets, false);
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

function* drainFindings(node: Node, drain: DrainSettings, budgets: Budgets): Iterable<Keyed> {
  const { pods, refusal } = drainOf(node.name, drain, budgets.context);
  const ofEvictions = drain.disableEviction ? [] : evictionHolds(pods, budgets);
  for (const hold of refusal ? [refusal] : ofEvictions) {
    const found = findingFor('drain-cannot-finish', `${node.name}: `, hold);
    yield [node, JSON.stringify(hold.blocker), found];
  }
}

function budgetsWithNoGate({ view, snapshot: { now } }: Subject): Budgets {
  const settleMs = parseDuration(DEFAULT_SETTLE) ?? 0;
  const timeoutMs = parseDuration(DEFAULT_TIMEOUT) ?? 0;
  return new Budgets({
    view,
    now,
    ignore: [],
    claims: new Map(),
    takenAway: new Map(),
    shortfalls: currentShortfalls({ view, now }),
    sizes: {},
    momentMs: momentMs({ settleMs, timeoutMs }),
    timeoutMs,
  });
}

export function checkWorkloads(subject: Subject): Finding[] {
  const plans = subject.plans.filter((plan) => !subject.rolloutOf(plan));
  if (!subject.has('pods') || plans.length === 0) return [];
  const budgets = budgetsWithNoGate(subject);
  const found: Keyed[] = [];
  for (const plan of plans) {
    const drain = drainOfPlan(plan);
    for (const node of subject.nodesOf(plan).filter((one) => isBehind(one, targetOf(plan) ?? ''))) {
      found.push(...budgetFindings(node, plan, budgets));
      if (drain) found.push(...drainFindings(node, drain, budgets));
    }
  }
  return mergeByCause(found);
}

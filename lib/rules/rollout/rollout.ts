import { settledOwnersOf, type Claim, type Ledger } from '../state/ledger';
import type { ClusterView, Node, Plan } from '../model';
import type { Settings, StageSettings } from '../state/settings';
import { covers, targetOf } from './stages';
import { standing } from '../versions/version';

/** Everything that a decision depends on. */
export interface Observed {
  readonly now: number;
  readonly namespace: string;
  readonly view: ClusterView;
  readonly settings: Settings;
  readonly plans: readonly Plan[];
  readonly ledger: Ledger;
  /** The pause that is set with kubectl, outside Git. */
  readonly pausedByHand: boolean;
}

/** The Job that a gate runs in. */
export interface Task {
  readonly node: string;
  readonly plan: string;
  readonly hash: string;
  readonly version: string;
  readonly pod: string;
}

export interface Stage extends StageSettings {
  /** False while its Plan is not in the cluster, when nobody can tell which nodes it has. */
  readonly applied: boolean;
  readonly nodes: readonly Node[];
}

export interface OpenClaim {
  readonly claim: Claim;
  readonly node: Node;
  /** A claim that is superseded by a new target, or whose node has left the rollout, may still have a Job at work. */
  readonly state: 'current' | 'superseded' | 'left';
  readonly overdue: boolean;
  /** The workloads whose pods on this node count as up again, by `workloadLabel`. */
  readonly settledOwners: readonly string[];
}

export interface Rollout extends Observed {
  readonly stages: readonly Stage[];
  /** By node name. These nodes are restarting or settling. */
  readonly claims: ReadonlyMap<string, OpenClaim>;
}

export const planNamed = ({ plans }: Observed, name: string): Plan | undefined =>
  plans.find((plan) => plan.name === name);

/** Whether the Plan still wants this version and hash on this node. */
export function stillWants(
  plan: Plan | undefined,
  node: Node,
  { version, hash }: Pick<Task, 'version' | 'hash'>,
): boolean {
  return (
    plan !== undefined &&
    targetOf(plan) === version &&
    plan.latestHash === hash &&
    covers(plan, node)
  );
}

export function survey(observed: Observed): Rollout {
  const { view, settings, ledger, now } = observed;
  const stages = settings.stages.map((stage) => {
    const plan = planNamed(observed, stage.plan);
    return {
      ...stage,
      applied: plan !== undefined,
      nodes: plan ? view.nodes().filter((node) => covers(plan, node)) : [],
    };
  });
  const claims = new Map<string, OpenClaim>();
  for (const claim of ledger.claims) {
    const node = view.node(claim.node);
    if (node?.uid !== claim.uid) continue;
    const current = stillWants(planNamed(observed, claim.plan), node, claim);
    const onceUnwanted = stages.some(({ nodes }) => nodes.includes(node)) ? 'superseded' : 'left';
    const state = current ? 'current' : onceUnwanted;
    claims.set(node.name, {
      claim,
      node,
      state,
      overdue: now - claim.at > settings.timeoutMs,
      settledOwners: current ? settledOwnersOf(ledger, claim) : [],
    });
  }
  return { ...observed, stages, claims };
}

export function unfinishedNodes({ claims }: Rollout, stage: Stage, version: string): Node[] {
  return stage.nodes.filter(
    (node) => claims.has(node.name) || standing(node.kubeletVersion, version) === 'behind',
  );
}

/** Other nodes that use up the rollout's room. Leaving the rollout, or a new target after a halt, gives it back. */
export function othersUnderWay(rollout: Rollout, node: Node): OpenClaim[] {
  return [...rollout.claims.values()].filter(
    (open) =>
      open.node !== node &&
      (open.state === 'current' || (open.state === 'superseded' && !open.overdue)),
  );
}

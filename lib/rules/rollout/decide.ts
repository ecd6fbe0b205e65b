import { affordability, membersLeft } from '../budgets/affordability';
import { budgetsOn, currentShortfalls, type Budget, type BudgetContext } from '../budgets/budgets';
import { hasSnapshot, takesSnapshot } from './etcd-snapshot';
import type { Hold } from '../hold';
import { imageHold } from '../nodes/image-check';
import {
  LEDGER_FORMAT,
  progressTowards,
  withClaim,
  type Claim,
  type Ledger,
} from '../state/ledger';
import type { Node, Plan } from '../model';
import { planLabel } from '../names';
import { unmetPrecondition } from '../schedule/preconditions';
import { versionRefusal } from '../versions/refusals';
import {
  othersUnderWay,
  planNamed,
  stillWants,
  type Rollout,
  type Stage,
  type Task,
} from './rollout';
import { hasOurCordon, jobIsRunning, takeBaseline } from '../nodes/settling';
import { unreadyOn } from '../schedule/soak';
import { cordons } from './stages';
import { staticPodsToAwait } from '../nodes/static-pods';
import {
  chartsHold,
  earlierStageHold,
  haltHold,
  otherServersHold,
  roomHold,
  scheduleHold,
} from './turn';
import { asRelease, asTag, standing } from '../versions/version';
import { workloadLabel } from '../budgets/workloads';

export interface Admission {
  readonly verdict: 'admit';
  readonly claim: Claim;
  /** The ledger with the claim in it, to be written by compare-and-swap. */
  readonly ledger: Ledger;
  /** Budgets that the node exceeds because no waiting could satisfy them. */
  readonly notes: readonly string[];
  readonly membersLeft: number;
}

export type Decision =
  | Admission
  /** A retry of a Job that already has its claim. */
  | { readonly verdict: 'under-way'; readonly claim: Claim }
  | { readonly verdict: 'hold'; readonly hold: Hold }
  | { readonly verdict: 'done'; readonly pastTarget: boolean }
  | { readonly verdict: 'withdrawn' };

const held = (hold: Hold): Decision => ({ verdict: 'hold', hold });

/** The Plan and the node, for as long as SUC would still give this Job to them. */
export function assignment(
  rollout: Rollout,
  task: Task,
): { readonly plan: Plan; readonly node: Node } | undefined {
  const [plan, node] = [planNamed(rollout, task.plan), rollout.view.node(task.node)];
  return plan &&
    node &&
    stillWants(plan, node, task) &&
    node.labels[planLabel(task.plan)] !== task.hash
    ? { plan, node }
    : undefined;
}

/** Whether the node is left under the cordon of a Job that has ended, and that no retry will lift. */
export function hasStaleCordon(rollout: Rollout, node: string): boolean {
  const open = rollout.claims.get(node);
  if (!open || !hasOurCordon(open)) return false;
  return (
    standing(open.node.kubeletVersion, open.claim.version) === 'past' ||
    (open.state === 'superseded' && !jobIsRunning(rollout, open))
  );
}

function ownNodeHold(rollout: Rollout, node: Node): Hold | undefined {
  const open = rollout.claims.get(node.name);
  if (open && jobIsRunning(rollout, open)) {
    return {
      id: 'previous-job',
      reason: `its Job for ${asRelease(open.claim.version)} is still running.`,
      remedy: 'Waiting for it to end.',
    };
  }
  if (node.cordoned && !(open && hasOurCordon(open))) {
    return {
      id: 'cordoned',
      reason: "it has a cordon that is not this rollout's, and SUC would lift it.",
      remedy: `When it may go: kubectl uncordon ${node.name}`,
    };
  }
  return undefined;
}

function notYet(rollout: Rollout, task: Task, node: Node, stage: Stage): Hold | undefined {
  return (
    scheduleHold(rollout) ??
    ownNodeHold(rollout, node) ??
    earlierStageHold(rollout, stage, task.version) ??
    otherServersHold(rollout, node) ??
    chartsHold(rollout, node, task.version) ??
    roomHold(rollout, node, stage, task.version)
  );
}

function admitWithin(
  budgets: readonly Budget[],
  context: BudgetContext,
  rollout: Rollout,
  task: Task,
  { plan, node }: { plan: Plan; node: Node },
): Decision {
  const verdicts = budgets.map((budget) => ({
    budget,
    ...affordability(budget, node.name, context),
  }));
  const holds = verdicts.flatMap((verdict) => (verdict.kind === 'hold' ? [verdict.hold] : []));
  // One that needs a person comes before one that time will clear.
  const hold = holds.find(({ id }) => id !== 'budget') ?? holds[0];
  if (hold) return held(hold);

  const exceeded = verdicts.flatMap((verdict) => (verdict.kind === 'unavoidable' ? [verdict] : []));
  const exceededPdb = exceeded.find(({ budget }) => budget.type === 'pdb');
  if (exceededPdb && othersUnderWay(rollout, node).length > 0) {
    return held({
      id: 'alone',
      reason: `it exceeds ${workloadLabel(exceededPdb.budget.subject)}, so it goes alone.`,
      remedy: 'Waiting for the nodes under way to settle.',
    });
  }

  const progress = progressTowards(rollout.ledger, task.version);
  const superseded = rollout.claims.get(node.name)?.claim;
  const earlierOwners = superseded?.owners ?? [];
  const newOwners = takeBaseline(rollout, node).filter(
    (owner) => !earlierOwners.some((earlier) => workloadLabel(earlier) === workloadLabel(owner)),
  );
  const claim: Claim = {
    format: LEDGER_FORMAT,
    node: node.name,
    uid: node.uid,
    plan: task.plan,
    hash: task.hash,
    version: task.version,
    at: rollout.now,
    cordon: cordons(plan),
    alone: exceededPdb !== undefined,
    snapshotOf: takesSnapshot(rollout, node, task.version) ? asTag(node.kubeletVersion) : undefined,
    owners: [...earlierOwners, ...newOwners],
    staticPods: staticPodsToAwait(rollout, node),
  };
  const soaks = rollout.stages.some((stage) => stage.plan === task.plan && stage.soakMs);
  const ledger = withClaim(rollout.ledger, claim, {
    ...progress,
    snapshotTaken: hasSnapshot(rollout, node, task.version),
    shortfalls:
      progress.shortfalls ?? (mayRecordShortfalls(rollout) ? context.shortfalls : undefined),
    unreadyBefore: [
      ...new Set([...progress.unreadyBefore, ...(soaks ? unreadyOn(rollout, node) : [])]),
    ],
  });
  return {
    verdict: 'admit',
    claim,
    ledger,
    notes: exceeded.map(({ note }) => note),
    membersLeft: membersLeft(budgets, task.version, context),
  };
}

/** While a node is under way, what a Deployment lacks may be our doing. */
const mayRecordShortfalls = ({ claims }: Rollout): boolean =>
  [...claims.values()].every(({ state }) => state === 'left');

export function budgetContext(rollout: Rollout, version: string): BudgetContext {
  const { view, claims, settings } = rollout;
  const shortfalls =
    progressTowards(rollout.ledger, version).shortfalls ??
    (mayRecordShortfalls(rollout) ? currentShortfalls(view) : {});
  return { view, claims, ignore: settings.ignore, shortfalls };
}

/** Whether the task's node may restart now. docs/gate.md walks through the same order. */
export function decide(rollout: Rollout, task: Task): Decision {
  const assigned = assignment(rollout, task);
  if (!assigned) return { verdict: 'withdrawn' };
  const { node } = assigned;
  const open = rollout.claims.get(node.name);
  const claim = open?.state === 'current' && open.claim.plan === task.plan ? open.claim : undefined;

  const position = standing(node.kubeletVersion, task.version);
  if (position === 'at' && claim?.cordon && node.cordoned) return { verdict: 'under-way', claim };
  if (position !== 'behind') return { verdict: 'done', pastTarget: position === 'past' };

  const refusal = versionRefusal(rollout, node, task.version);
  // Waiting for the servers is the one refusal that a halt explains better.
  if (refusal)
    return held((refusal.id === 'earlier-stage' ? haltHold(rollout, node) : undefined) ?? refusal);
  if (claim) {
    const unhealthy = otherServersHold(rollout, node);
    return unhealthy ? held(unhealthy) : { verdict: 'under-way', claim };
  }

  const stage = rollout.stages.find(({ plan }) => plan === task.plan);
  if (!stage)
    return held({
      id: 'settings',
      reason: `the gate's settings do not list ${task.plan}.`,
      remedy: 'Apply all of the manifests, or delete that Plan.',
    });
  const waiting =
    imageHold(rollout.view, task) ??
    haltHold(rollout, node) ??
    notYet(rollout, task, node, stage) ??
    rollout.settings.waitFor
      .map((precondition) => unmetPrecondition(rollout.view, precondition))
      .find(Boolean);
  if (waiting) return held(waiting);

  const context = budgetContext(rollout, task.version);
  return admitWithin(budgetsOn(node.name, context), context, rollout, task, assigned);
}

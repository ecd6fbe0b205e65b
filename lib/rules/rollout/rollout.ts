/** What a rollout looks like at one moment. */
import { workloadLabel } from '../budgets/workloads';
import type { Hold } from '../hold';
import { indexBy } from '../lists';
import type { ClusterView, Job, Node, Plan } from '../model';
import { SUC_LABEL } from '../names';
import { hasNoTriesLeft, recordOn, type Claim, type NodeRecord } from '../state/claim';
import type { Ledger } from '../state/ledger';
import type { Settings, StageSettings } from '../state/settings';
import { asTag, standing } from '../versions/version';
import { controllerHold, manifestsHold } from './agreement';
import { hasOptedOut, nodesOf } from './stages';

/** Everything outside the gate's own state that a decision depends on. */
export interface Observed {
  readonly now: number;
  readonly namespace: string;
  readonly view: ClusterView;
  readonly settings: Settings;
  /** The Plans in `namespace`. */
  readonly plans: readonly Plan[];
  /** SUC's Jobs in every namespace. */
  readonly allJobs: readonly Job[];
  /** The pause that is set with kubectl, outside Git. */
  readonly pausedByHand: boolean;
  /** Set while one of the gate's own actions keeps failing. */
  readonly failure?: Hold;
}

export interface Stage extends StageSettings {
  readonly nodes: readonly Node[];
}

export interface OpenClaim {
  readonly claim: Claim;
  readonly node: Node;
  /** It may be that of an earlier claim, until this one's has been written. */
  readonly record?: NodeRecord;
  /** Only a `current` claim is still wanted. The others may have a Job at work, and have to settle. */
  readonly state: 'current' | 'superseded' | 'left';
  readonly overdue: boolean;
  /** The workloads whose pods on this node count as up again, by `workloadLabel`. */
  readonly settledOwners: ReadonlySet<string>;
}

export interface Rollout extends Observed {
  readonly ledger: Ledger;
  /** As a tag. Undefined while a channel has not given one. */
  readonly target?: string;
  /** Set while the settings, the Plans and the controller do not agree. */
  readonly disagreement?: Hold;
  readonly stages: readonly Stage[];
  readonly stageOf: ReadonlyMap<string, Stage>;
  /** By node name. These nodes are under way. */
  readonly claims: ReadonlyMap<string, OpenClaim>;
  /** SUC's Jobs in `namespace`. */
  readonly jobs: readonly Job[];
  readonly jobsByNode: ReadonlyMap<string, readonly Job[]>;
}

export const planNamed = ({ plans }: Observed, name: string): Plan | undefined =>
  plans.find((plan) => plan.name === name);

/** Those that the settings list, the verifying one too. */
export function ourPlans(observed: Observed): Plan[] {
  const { stages, verifyPlan } = observed.settings;
  const names = [...stages.map(({ plan }) => plan), verifyPlan];
  return names.flatMap((name) => planNamed(observed, name) ?? []);
}

/** A claim goes by its node and version, never by its Plan: a pool may be renamed or removed under it. */
function stateOf(rollout: Omit<Rollout, 'claims'>, claim: Claim, node: Node): OpenClaim['state'] {
  // While a commit is half applied, a node may be in no stage only because its Plan is missing.
  const hasLeft = rollout.disagreement ? hasOptedOut(node) : !rollout.stageOf.has(node.name);
  if (hasLeft) return 'left';
  // A channel that moves is not a person, so it does not end this halt.
  if (rollout.settings.channel && hasNoTriesLeft(claim)) return 'current';
  const hasNewTarget = (rollout.target ?? claim.version) !== claim.version;
  // It was withdrawn before the restart, or the node has fallen back since.
  const needsNewAdmission = claim.step === 'settle' && isBehind(node, claim.version);
  return hasNewTarget || needsNewAdmission ? 'superseded' : 'current';
}

export function openClaim(rollout: Omit<Rollout, 'claims'>, claim: Claim, node: Node): OpenClaim {
  const record = recordOn(node) ?? claim.record;
  const settled = record?.owners.filter((_, index) => claim.settled?.[index] === '1') ?? [];
  return {
    claim,
    node,
    record,
    state: stateOf(rollout, claim, node),
    overdue: rollout.now - (claim.retriedAt ?? claim.at) > rollout.settings.timeoutMs,
    settledOwners: new Set(settled.map(workloadLabel)),
  };
}

export function withLedger(rollout: Omit<Rollout, 'claims' | 'ledger'>, ledger: Ledger): Rollout {
  const next = { ...rollout, ledger, claims: new Map<string, OpenClaim>() };
  for (const claim of ledger.claims) {
    const node = rollout.view.node(claim.node);
    if (node?.uid === claim.uid) next.claims.set(node.name, openClaim(next, claim, node));
  }
  return next;
}

export function survey(observed: Observed, ledger: Ledger): Rollout {
  const { view, settings } = observed;
  const stages = settings.stages.map((stage) => {
    const plan = planNamed(observed, stage.plan);
    return { ...stage, nodes: plan ? nodesOf(plan, view.nodes()) : [] };
  });
  const plans = ourPlans(observed);
  const disagreement = manifestsHold(observed) ?? controllerHold(plans);
  const fromChannel = disagreement ? undefined : plans[0]?.latestVersion;
  const jobs = observed.allJobs.filter(({ namespace }) => namespace === observed.namespace);
  const cluster = {
    ...observed,
    target: settings.version ? asTag(settings.version) : fromChannel,
    disagreement,
    stages,
    stageOf: new Map(stages.flatMap((stage) => stage.nodes.map(({ name }) => [name, stage]))),
    jobs,
    jobsByNode: indexBy(jobs, ({ labels }) => [labels[SUC_LABEL.node] ?? '']),
  };
  return withLedger(cluster, ledger);
}

export const isBehind = (node: Node, version: string): boolean =>
  standing(node.kubeletVersion, version) === 'behind';

export const hasRestarted = ({ node, claim }: OpenClaim): boolean => !isBehind(node, claim.version);

/** The nodes of the rollout that have yet to restart, in the stages' order. */
export const nodesBehind = ({ stages }: Rollout, version: string): Node[] =>
  stages.flatMap(({ nodes }) => nodes.filter((node) => isBehind(node, version)));

/** Those of them that have not been admitted. */
export const waitingNodes = (rollout: Rollout, version: string): Node[] =>
  nodesBehind(rollout, version).filter(({ name }) => rollout.claims.get(name)?.state !== 'current');

export const unfinishedNodes = ({ claims }: Rollout, stage: Stage, version: string): Node[] =>
  stage.nodes.filter((node) => claims.has(node.name) || isBehind(node, version));

/** The claims of nodes that are still in the rollout. */
export const claimsUnderWay = ({ claims }: Rollout): OpenClaim[] =>
  [...claims.values()].filter(({ state }) => state !== 'left');

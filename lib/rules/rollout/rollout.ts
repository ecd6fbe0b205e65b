/** What a rollout looks like at one moment. */
import { workloadLabel } from '../budgets/workloads';
import type { Hold } from '../hold';
import { indexBy } from '../lists';
import type { ClusterView, Job, Node, ObjectEvent, Plan } from '../model';
import { ADMITTED_LABEL, SUC_LABEL } from '../names';
import { isWindows } from '../nodes/roles';
import { hasNoTriesLeft, recordOn, type Claim, type NodeRecord } from '../state/claim';
import type { Ledger } from '../state/ledger';
import { listedPlans, type Settings, type StageSettings } from '../state/settings';
import { isBehind, lacksRevision, Route } from '../versions/route';
import { asTag, isNewMinor } from '../versions/version';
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
  /** What the Job controller has said of pods that it could not create. */
  readonly jobRefusals: readonly ObjectEvent[];
  /** By name: why the API server would not create one of the gate's own pods. */
  readonly refusedPods?: ReadonlyMap<string, string>;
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
  /** It has no step while a channel has not given one. */
  readonly route: Route;
  /** The step of the route that nodes are admitted to now. */
  readonly target?: string;
  /** The names of the nodes that have nothing to do at this step. */
  readonly deferred: ReadonlySet<string>;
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
  const names = [...listedPlans(observed.settings).keys()];
  return names.flatMap((name) => planNamed(observed, name) ?? []);
}

/** The name of the Plan whose Job takes a node of this stage to the version. */
export function jobPlanFor(
  { settings }: Observed,
  stage: Stage,
  node: Node,
  version: string,
): string {
  const step = settings.via?.find((one) => asTag(one.version) === version);
  return (isWindows(node) ? step?.windowsPlan : step?.plan) ?? stage.plan;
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

/** The step that a claim keeps the rollout on, whatever has joined or been committed since. */
function stepHeldBy(claim: Claim, { steps }: Route, next = ''): string | undefined {
  const hasBegun = claim.hadJob || claim.step === 'upgrade' || claim.step === 'settle';
  // A node that has joined far behind has to catch up first.
  const canGiveWay = !hasBegun && steps.indexOf(next) < steps.indexOf(claim.version);
  if (steps.includes(claim.version)) return canGiveWay ? undefined : claim.version;
  // Its step has been corrected. No later minor may begin before it has had the correction.
  return hasBegun ? steps.findLast((step) => !isNewMinor(claim.version, step)) : undefined;
}

function currentStep(route: Route, nodes: readonly Node[], claims: readonly Claim[]) {
  const next = route.nextStep();
  const held = new Set(claims.map((claim) => stepHeldBy(claim, route, next)));
  const target = route.steps.find((step) => held.has(step)) ?? next;
  const claimed = new Set(
    claims.filter((claim) => claim.hadJob || claim.version === target).map(({ node }) => node),
  );
  const takesPart = (node: Node): boolean =>
    claimed.has(node.name) || (target === next && route.stepsOf(node)[0] === target);
  const deferred = nodes.filter((node) => route.stepsOf(node).length > 0 && !takesPart(node));
  return { target, deferred: new Set(deferred.map(({ name }) => name)) };
}

const isCanary = (stage?: Stage): boolean => Boolean(stage?.soakMs) || stage?.approval === true;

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
  const stageOf = new Map(stages.flatMap((stage) => stage.nodes.map(({ name }) => [name, stage])));
  const nodes = stages.flatMap((stage) => stage.nodes);
  const versions = [
    ...(settings.via ?? []).map(({ version }) => version),
    settings.version ?? fromChannel,
  ];
  const route = new Route(
    versions.flatMap((version) => (version ? asTag(version) : [])),
    nodes,
    ({ name }) => isCanary(stageOf.get(name)),
  );
  const claims = ledger.claims.filter(({ node }) => disagreement || stageOf.has(node));
  const cluster = {
    ...observed,
    route,
    ...currentStep(route, nodes, claims),
    disagreement,
    stages,
    stageOf,
    jobs,
    jobsByNode: indexBy(jobs, ({ labels }) => [labels[SUC_LABEL.node] ?? '']),
  };
  return withLedger(cluster, ledger);
}

/** Whether the node has yet to restart for this version. At a step on the way, most agents have not. */
export const isDue = ({ target, deferred }: Rollout, node: Node, version: string): boolean =>
  isBehind(node, version) && !(version === target && deferred.has(node.name));

/** On Windows only the Job's word counts, since its task may yet put the old binary back. */
export const hasRestarted = ({ node, claim }: OpenClaim): boolean =>
  !isBehind(node, claim.version) && !lacksRevision(node);

export const isAwaitingRestart = (open: OpenClaim): boolean =>
  open.state === 'current' && !hasRestarted(open);

/** It has the label for which SUC makes a Job. */
export const isAdmitted = ({ labels }: Node): boolean => ADMITTED_LABEL in labels;

/** The nodes of the rollout that have yet to restart, in the stages' order. */
export const nodesBehind = (rollout: Rollout, version: string): Node[] =>
  rollout.stages.flatMap(({ nodes }) => nodes.filter((node) => isDue(rollout, node, version)));

/** Those of them that have not been admitted. */
export const waitingNodes = (rollout: Rollout, version: string): Node[] =>
  nodesBehind(rollout, version).filter(({ name }) => rollout.claims.get(name)?.state !== 'current');

export const unfinishedNodes = (rollout: Rollout, stage: Stage, version: string): Node[] =>
  stage.nodes.filter((node) => rollout.claims.has(node.name) || isDue(rollout, node, version));

/** The claims of nodes that are still in the rollout. */
export const claimsUnderWay = ({ claims }: Rollout): OpenClaim[] =>
  [...claims.values()].filter(({ state }) => state !== 'left');

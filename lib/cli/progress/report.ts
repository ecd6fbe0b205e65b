import { describeRemedy, type Hold } from '../../rules/hold';
import { indexBy } from '../../rules/lists';
import { qualified, type Plan } from '../../rules/model';
import { APP_NAME_LABEL, GATE_NAME, SUC_LABEL } from '../../rules/names';
import { refusalRemedy } from '../../rules/nodes/remedies';
import { FAILING, GATE_CONDITION, HALTED, saysHalted } from '../../rules/rollout/plan-status';
import { isGated, targetOf } from '../../rules/rollout/stages';
import { reconcile } from '../../rules/rollout/reconcile';
import { scheduleHold } from '../../rules/schedule/pause';
import { presentCheckpointHold, storedSoakTimers } from '../../rules/schedule/checkpoints';
import { asRelease, asTag } from '../../rules/versions/version';
import { withoutLogin } from '../../rules/wording';
import { aftermathFindings, standstillFindings } from '../checks/gate';
import { checkInstallation } from '../checks/installation';
import { checkOrder } from '../checks/order';
import { checkPlanSpecs } from '../checks/plan-spec';
import { identify, whyLeftOut, type NodeIdentity } from '../checks/report';
import { checkSelection } from '../checks/selection';
import { describeUnread, isSuc } from '../cluster/snapshot';
import { finding, type Finding, type FindingId } from '../finding';
import type { Subject } from '../subject';
import { jobOf, jobPlanOf } from './jobs';
import { stateOf, type GateHolds, type NodeState } from './node-state';

export interface StageProgress {
  readonly plan: string;
  readonly target?: string;
  readonly done: number;
  readonly total: number;
}

export interface StatusReport {
  readonly state: 'done' | 'rolling' | 'halted';
  /** The pause or closed window that keeps any further node from starting. */
  readonly hold?: Hold & { readonly remedy: string };
  /** The soak or the approval that the next node waits for, whether or not that hides it. */
  readonly checkpoint?: Hold & { readonly remedy: string };
  /** With `via`, until the end: such as "Step 2 of 4, v1.33.10+rke2r3". */
  readonly step?: string;
  readonly stages: readonly StageProgress[];
  readonly nodes: readonly (NodeIdentity & NodeState)[];
  readonly findings: readonly Finding[];
  readonly otherPlans: readonly string[];
  readonly skipped: readonly string[];
}

/** Findings that stop a rollout, as opposed to making it unwise. */
const HALTING: readonly FindingId[] = [
  'no-plans',
  'invalid-selector',
  'invalid-version',
  'invalid-window',
  'unexpanded-variable',
  'no-concurrency',
  'prepare-waits-for-itself',
  'prepare-plan-missing',
  'prepare-cycle',
  'plan-rejected',
  'windows-in-plan',
  'no-controller',
  'pod-refused',
  'wrong-namespace',
  'channel-unresolved',
  'second-rollout',
  'gate-state',
  'gate-fault',
  'storage-blocks',
  'chart-blocks',
];
const ALSO_SHOWN: readonly FindingId[] = [
  'selects-no-node',
  'node-in-no-plan',
  'different-targets',
  'upgrade-image-tag',
  'pod-security',
  'channel-failing',
  'controller-down',
  'gate-down',
  'gate-failing',
  'unexpected-target',
  'storage-holds',
  'chart-holds',
];

/** SUC retries a failed poll at least this often, so an older Event is about a failure that has ended. */
const RETRY_CEILING_MS = 20 * 60_000;
const PROXY_HINT =
  "The controller does not inherit RKE2's proxy settings or a private CA: set proxy and caBundle (HTTPS_PROXY and NO_PROXY on its Deployment), or pin a version.";

function* channelFindings({ snapshot, plans }: Subject): Iterable<Finding> {
  const following = plans.filter(({ spec }) => spec.channel && !spec.version);
  const failureOf = (plan: Plan) =>
    snapshot.resolveFailures.findLast(
      (event) =>
        event.about === plan.name &&
        event.namespace === plan.namespace &&
        snapshot.now - event.at < RETRY_CEILING_MS,
    );
  const plan = following.find(failureOf);
  const failure = plan && failureOf(plan);
  if (!plan || !failure) return;
  const cause = `The controller cannot resolve ${withoutLogin(plan.spec.channel ?? '')}: ${withoutLogin(failure.message.replace(/^.*Spec\.Channel: /, ''))}`;
  yield finding(plan.latestVersion ? 'channel-failing' : 'channel-unresolved', cause, PROXY_HINT);
}

function* controllerFindings({ snapshot }: Subject): Iterable<Finding> {
  for (const controller of snapshot.deployments.filter(
    (deployment) => isSuc(deployment) && deployment.desired > 0 && deployment.ready === 0,
  )) {
    const paste = `kubectl -n ${controller.namespace} describe pod -l '${SUC_LABEL.controller},!${SUC_LABEL.plan}'`;
    yield finding(
      'controller-down',
      `${qualified(controller)} has no Ready pod, so no Job starts or ends.`,
      'If that lasts, see why:',
      { paste },
    );
  }
}

function* refusedDeployments({ snapshot }: Subject): Iterable<Finding> {
  for (const deployment of snapshot.deployments.filter(
    (one) => isSuc(one) || one.name === GATE_NAME,
  )) {
    const { refusal } = deployment;
    if (refusal)
      yield finding(
        'pod-refused',
        `The pod of ${qualified(deployment)} is refused.`,
        describeRemedy(refusalRemedy(refusal)),
      );
  }
}

function* gateFindings(subject: Subject): Iterable<Finding> {
  const plan = subject.plans.find(isGated);
  if (!plan) return;
  const { namespace, conditions } = plan;
  const gate = subject.view.controller('Deployment', namespace, GATE_NAME);
  if (subject.has('deployments') && !gate?.ready) {
    const paste = `kubectl -n ${namespace} describe deployment,pod -l ${APP_NAME_LABEL}=${GATE_NAME}`;
    const cause = `${namespace}/${GATE_NAME} has no Ready pod, so no node is admitted or released.`;
    yield finding('gate-down', cause, 'If that lasts, see why:', { paste });
    return;
  }
  const { reason, message = '' } = conditions.find(({ type }) => type === GATE_CONDITION) ?? {};
  const isFaulty = reason === HALTED && message.includes('[gate-fault]');
  if (!isFaulty && reason !== FAILING) return;
  const id = isFaulty ? 'gate-fault' : 'gate-failing';
  const paste = `kubectl -n ${namespace} logs deployment/${GATE_NAME}`;
  yield finding(id, `The gate says: ${message}`, 'For more:', { paste });
}

/** What the gate would decide at this moment. It is the same function, and its actions are dropped. */
function gateHolds(subject: Subject): GateHolds {
  const { rollout, snapshot } = subject;
  const isAllRead =
    subject.has('pods', 'deployments', 'statefulSets', 'disruptionBudgets', 'ledgers') &&
    [...snapshot.awaited.values()].every(({ kind }) => kind !== 'unreadable');
  if (!rollout || !isAllRead) return undefined;
  const { ledger } = rollout;
  const { holds } = reconcile(rollout, { ledger, timers: storedSoakTimers(ledger) });
  // Only the gate knows for how long a pod has been missing, or crashing.
  const asTheGateHasIt = (hold: Hold): Hold =>
    subject.plans.some((plan) => saysHalted(plan, hold)) ? { ...hold, needsPerson: true } : hold;
  return new Map([...holds].map(([node, hold]) => [node, asTheGateHasIt(hold)]));
}

export function buildStatusReport(subject: Subject, expected?: string): StatusReport {
  const jobs = indexBy(subject.snapshot.jobs, ({ labels }) => [labels[SUC_LABEL.node] ?? '']);
  const holds = gateHolds(subject);
  const nodes = subject.nodes.map((node): NodeIdentity & NodeState => {
    const [plan] = subject.plansOf(node);
    const state = plan
      ? stateOf(
          subject,
          node,
          plan,
          jobOf(subject, jobPlanOf(subject, plan, node), node, jobs.get(node.name) ?? []),
          holds,
        )
      : { state: 'skipped' as const, reason: `${whyLeftOut(node, subject)}.` };
    return { ...identify(node, subject), ...state };
  });
  const stages = subject.plans.map((plan) => {
    const own = nodes.filter(({ plans }) => plans[0] === plan.name);
    const target = targetOf(plan);
    return {
      plan: plan.name,
      target: target && asRelease(target),
      done: own.filter(({ state }) => state === 'done').length,
      total: own.length,
    };
  });
  const stale = expected
    ? subject.plans.find((plan) => targetOf(plan) !== asTag(expected))
    : undefined;
  const areNodesDone = stages.every(({ done, total }) => done === total);
  const aftermath = areNodesDone ? aftermathFindings(subject) : [];
  const findings = [
    ...aftermath,
    ...checkPlanSpecs(subject),
    ...checkSelection(subject),
    ...checkOrder(subject),
    ...checkInstallation(subject),
    ...channelFindings(subject),
    ...refusedDeployments(subject),
    ...controllerFindings(subject),
    ...standstillFindings(subject),
    ...gateFindings(subject),
    ...(stale
      ? [
          finding(
            'unexpected-target',
            `${stale.name} does not have the target ${expected} yet.`,
            'Wait for the commit to be applied.',
          ),
        ]
      : []),
  ].filter(({ id }) => HALTING.includes(id) || ALSO_SHOWN.includes(id));

  const found = (id: FindingId): boolean => findings.some((one) => one.id === id);
  // A Plan that has missed all of its nodes has not finished them.
  const missed =
    stages.every(({ total }) => total === 0) ||
    findings.some(
      ({ id, nodes }) => id === 'selects-no-node' && (nodes ?? found('node-in-no-plan')),
    );
  const halted = missed || nodes.some(({ halts }) => halts) || HALTING.some(found);
  const unlessHalted = areNodesDone && aftermath.length === 0 ? 'done' : 'rolling';
  const ofPlansInCluster = halted ? 'halted' : unlessHalted;
  // Until the expected target arrives, a halt is the last rollout's, and the new one may be its cure.
  const state = stale ? 'rolling' : ofPlansInCluster;
  const { rollout } = subject;
  const hold = rollout && state === 'rolling' ? scheduleHold(rollout) : undefined;
  const checkpoint =
    rollout && subject.has('pods', 'ledgers') ? presentCheckpointHold(rollout) : undefined;
  return {
    state,
    hold: hold && { ...hold, remedy: describeRemedy(hold) },
    checkpoint: checkpoint && { ...checkpoint, remedy: describeRemedy(checkpoint) },
    step: state === 'done' ? undefined : rollout?.route.describe(rollout.target),
    stages,
    nodes,
    findings,
    otherPlans: subject.otherPlans.map(qualified),
    skipped: describeUnread(subject.snapshot),
  };
}

import { indexBy } from '../../rules/lists';
import { qualified, type Node } from '../../rules/model';
import { isWindows, roleOf } from '../../rules/nodes/roles';
import { cordons, targetOf } from '../../rules/rollout/stages';
import { isBehind } from '../../rules/versions/route';
import { asRelease, standing } from '../../rules/versions/version';
import { namesOf } from '../../rules/wording';
import { describeUnread } from '../cluster/snapshot';
import type { Unavailable } from '../cluster/sources';
import { isError, SEVERITIES, type Finding } from '../finding';
import type { Subject } from '../subject';
import type { DryRuns } from './dry-run';
import { checkGate } from './gate';
import { checkInstallation } from './installation';
import { checkNodes } from './nodes';
import { checkOrder, nodesWithJobDue } from './order';
import { checkPlanSpecs } from './plan-spec';
import { checkRestarts } from './restarts';
import { describeSchedule } from './schedule';
import { checkSelection, isLeftOutOnPurpose } from './selection';
import { checkVersions } from './versions';
import { checkWorkloads } from './workloads';

export interface NodeIdentity {
  readonly name: string;
  readonly role: string;
  readonly version: string;
  readonly plans: readonly string[];
}

export interface CheckReport {
  readonly ok: boolean;
  readonly nodes: readonly (NodeIdentity & { readonly outcome: string })[];
  /** The nodes that are behind their Plan, or whose Plan has no version from its channel yet. */
  readonly restarts: readonly string[];
  /** The order and the times that the gate would keep to. */
  readonly schedule: readonly string[];
  readonly findings: readonly Finding[];
  readonly otherPlans: readonly string[];
  readonly skipped: readonly string[];
}

export const identify = (node: Node, subject: Subject): NodeIdentity => ({
  name: node.name,
  role: roleOf(node),
  version: node.kubeletVersion,
  plans: namesOf(subject.plansOf(node)),
});

export function whyLeftOut(node: Node, subject: Subject): string {
  if (isLeftOutOnPurpose(node, subject)) return 'opted out';
  return isWindows(node) ? 'upgrade by hand' : 'in no Plan';
}

function outcomeFor(
  node: Node,
  subject: Subject,
  own: readonly Finding[],
  general: readonly Finding[],
  cordoned: ReadonlySet<Node>,
): string {
  const [plan] = subject.plansOf(node);
  if (!plan) return whyLeftOut(node, subject);
  const target = targetOf(plan);
  const error = own.find(isError);
  if (!error && target && standing(node.kubeletVersion, target) === 'at' && !isBehind(node, target))
    return cordoned.has(node) ? 'cordon, no restart' : 'up to date';
  const obstacle =
    error ??
    general.find((one) => (one.plan ?? plan.name) === plan.name) ??
    own.find(({ id }) => id.endsWith('-holds') || id === 'node-cordoned');
  return obstacle ? obstacle.id : `to ${target ? asRelease(target) : "the channel's"}`;
}

export function buildCheckReport(
  subject: Subject,
  metrics: string | Unavailable,
  dryRuns: DryRuns,
): CheckReport {
  const found = [
    ...checkPlanSpecs(subject),
    ...checkSelection(subject),
    ...checkOrder(subject),
    ...checkInstallation(subject),
    ...dryRuns.findings,
    ...checkNodes(subject),
    ...checkVersions(subject, typeof metrics === 'string' ? metrics : ''),
    ...checkRestarts(subject),
    ...checkGate(subject),
    ...checkWorkloads(subject),
  ];
  const alike = indexBy(found, ({ id }) => [id]);
  const countOf = ({ id }: Finding): number =>
    SEVERITIES[id] === 'error' ? 0 : (alike.get(id)?.length ?? 0);
  // Errors first, and then the warnings that there are fewest of.
  const findings = found.toSorted((a, b) => countOf(a) - countOf(b));
  const byNode = indexBy(findings, ({ nodes = [] }) => nodes);
  const general = findings.filter((one) => isError(one) && !one.nodes);
  const cordoned = new Set(
    subject.plans.filter(cordons).flatMap((plan) => nodesWithJobDue(plan, subject)),
  );
  const mayRestart = (node: Node): boolean =>
    subject.plansOf(node).some((plan) => !targetOf(plan) || isBehind(node, targetOf(plan) ?? ''));
  const unresolved = namesOf(subject.plans.filter((plan) => plan.spec.channel && !targetOf(plan)));
  return {
    ok: !findings.some(isError),
    nodes: subject.nodes.map((node) => ({
      ...identify(node, subject),
      outcome: outcomeFor(node, subject, byNode.get(node.name) ?? [], general, cordoned),
    })),
    restarts: namesOf(subject.nodes.filter(mayRestart)),
    schedule: subject.rollout ? describeSchedule(subject.rollout) : [],
    findings,
    otherPlans: subject.otherPlans.map(qualified),
    skipped: [
      ...describeUnread(subject.snapshot),
      ...dryRuns.skipped,
      ...(typeof metrics === 'string' ? [] : [`deprecated API requests: ${metrics.unavailable}`]),
      ...(unresolved.length > 0
        ? [
            `the upgrade path of ${unresolved.join(', ')}: the controller has not resolved the channel`,
          ]
        : []),
    ],
  };
}

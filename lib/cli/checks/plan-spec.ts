/** What is wrong with a Plan whatever cluster it meets. */
import { formatDuration } from '../../rules/amounts';
import { describeRemedy } from '../../rules/hold';
import type { Plan } from '../../rules/model';
import { CONTROL_PLANE_LABEL } from '../../rules/names';
import { runsApiServer } from '../../rules/nodes/roles';
import { invalidTarget } from '../../rules/versions/refusals';
import { OPERATORS, requirementsOf, valuesProblem } from '../../rules/selector';
import { targetOf } from '../../rules/rollout/stages';
import { asRelease, asTag } from '../../rules/versions/version';
import { canonicalTimeZone, DAYS } from '../../rules/schedule/window';
import { namesOf, someOf, withoutLogin } from '../../rules/wording';
import type { VettedPlan } from '../cluster/plan-shape';
import { asYaml, finding, type Finding } from '../finding';
import type { Subject } from '../subject';
import { awaitedBy, prepareFor } from './order';

export const MASTER_LABEL = 'node-role.kubernetes.io/master';

const VARIABLE = /\$\{[^}]*\}|\{\{.*?\}\}|\$\(\w+\)|\$[A-Za-z_]\w*/;
/** The layouts that SUC's window library takes. */
const SUC_TIME = /^(([01]?\d|2[0-3])(:[0-5]\d){0,2}|(0?\d|1[0-2])[ap]m|(0\d|1[0-2]):[0-5]\d[ap]m)$/;

const isSucDay = (day: string): boolean =>
  DAYS.some((name, index) =>
    [name, name.slice(0, 2), name.slice(0, 3), String(index)].includes(day),
  );

function* variables(plan: Plan): Iterable<Finding> {
  const { version, channel, serviceAccountName, upgrade, prepare, nodeSelector, window } =
    plan.spec;
  for (const [field, value] of Object.entries({
    version,
    channel,
    serviceAccountName,
    'upgrade.image': upgrade?.image,
    'prepare.image': prepare?.image,
    nodeSelector,
    window,
  })) {
    const variable = VARIABLE.exec(JSON.stringify(value ?? ''))?.[0];
    if (variable)
      yield finding(
        'unexpanded-variable',
        `${plan.name} has ${variable} in spec.${field}, and nothing expands it.`,
        'Write the value, or run the substitution before the Plan is applied.',
        { plan },
      );
  }
}

export function selectorProblems({ spec }: Plan): string[] {
  return [spec.nodeSelector, spec.drain?.podSelector]
    .flatMap((selector) => selector?.matchExpressions ?? [])
    .flatMap((requirement) => {
      const known = OPERATORS.some((operator) => operator === requirement.operator);
      const problem = known
        ? valuesProblem(requirement)
        : `there is no operator '${requirement.operator}'`;
      return problem ? [`${requirement.key}: ${problem}`] : [];
    });
}

function windowProblem({
  days = [],
  startTime = '',
  endTime = '',
  timeZone,
}: NonNullable<Plan['spec']['window']>): string | undefined {
  if (days.length === 0) return 'it has no days, so it never opens';
  const day = days.find((name) => !isSucDay(name));
  if (day !== undefined) return `'${day}' is not a day in lower case`;
  const time = [startTime, endTime].find((text) => !SUC_TIME.test(text));
  if (time !== undefined)
    return time ? `SUC cannot read the time '${time}'` : 'it needs both startTime and endTime';
  return timeZone && canonicalTimeZone(timeZone) !== timeZone
    ? `there is no time zone '${timeZone}'`
    : undefined;
}

function* fields(plan: VettedPlan): Iterable<Finding> {
  const { name, spec, mistyped } = plan;
  const given = (field: string): boolean => mistyped.some(({ path }) => path === `spec.${field}`);
  for (const { path, shown, fix } of mistyped)
    yield finding('invalid-field', `${name} has ${path}: ${shown}, which cannot work.`, fix, {
      plan,
    });
  const rejection = plan.conditions.find(
    ({ type, status }) => (type === 'Validated' || type === 'LatestResolved') && status === 'False',
  );
  if (rejection)
    yield finding(
      'plan-rejected',
      `The controller has refused ${name}: ${rejection.message ?? rejection.type}`,
      'Correct that; it starts no Job until then.',
      { plan },
    );
  for (const problem of selectorProblems(plan)) {
    yield finding(
      'invalid-selector',
      `${name} has a selector that SUC cannot use (${problem}).`,
      'Use In or NotIn with values, or Exists or DoesNotExist without.',
      { plan },
    );
  }
  const target = targetOf(plan);
  const invalid = target && !VARIABLE.test(target) ? invalidTarget(target) : undefined;
  if (invalid || (!spec.version && !spec.channel && !given('version') && !given('channel'))) {
    const cause = invalid
      ? `${name} has the target '${spec.version ?? target}', which is not an RKE2 release.`
      : `${name} has neither a version nor a channel.`;
    yield finding(
      'invalid-version',
      cause,
      invalid && !spec.version ? describeRemedy(invalid) : 'Write the release in full, such as:',
      { plan, paste: 'version: v1.34.10+rke2r1' },
    );
  }
  const closed = spec.window && windowProblem(spec.window);
  if (closed) {
    const paste = 'window: {days: [saturday], startTime: "19:00", endTime: "23:00", timeZone: UTC}';
    yield finding(
      'invalid-window',
      `${name} has a window that cannot work: ${closed}.`,
      'Write it like this:',
      { plan, paste },
    );
  }
  if ((spec.concurrency ?? 0) < 1 && !given('concurrency'))
    yield finding(
      'no-concurrency',
      `${name} has no concurrency, so it starts no Job and reports Complete.`,
      'Add to its spec:',
      { plan, paste: 'concurrency: 1' },
    );
  const timeout = spec.drain?.timeout;
  if (typeof timeout === 'number' && timeout > 0) {
    const cause = `${name} has drain.timeout: ${timeout}, which SUC reads as nanoseconds, so the drain gives up at once.`;
    yield finding('integer-drain-timeout', cause, 'Give it a unit:', {
      plan,
      paste: `timeout: ${formatDuration(timeout * 1000)}`,
    });
  }
  if (requirementsOf(spec.nodeSelector ?? {}).some(({ key }) => key === MASTER_LABEL)) {
    const cause = `${name} selects on ${MASTER_LABEL}, which RKE2 does not set on servers that join from v1.34.`;
    yield finding('master-label', cause, 'Select on this instead, with DoesNotExist for agents:', {
      paste: asYaml({ key: CONTROL_PLANE_LABEL, operator: 'Exists' }),
    });
  }
}

function* upgradeImage(plan: Plan): Iterable<Finding> {
  const [, repository, pin] =
    /^((?:.*\/)?[^/:@]+)([:@][^/]+)$/.exec(plan.spec.upgrade?.image ?? '') ?? [];
  if (!pin || pin.replace(/@.*/, '') === `:${asTag(plan.spec.version ?? '')}`) return;
  const cause = `${plan.name} pins its upgrade image to ${pin.slice(1)}, which is what nodes get whatever the Plan's version says.`;
  yield finding('upgrade-image-tag', cause, 'Remove the tag:', {
    plan,
    paste: `image: ${JSON.stringify(repository?.replace(/^[^/]*@/, ''))}`,
  });
}

function* prepareStep(plan: Plan, subject: Subject): Iterable<Finding> {
  const { snapshot, plans } = subject;
  const { image = '', command = [], args = [] } = plan.spec.prepare ?? {};
  if (!image.includes('rke2-upgrade')) return;
  const awaited = awaitedBy(plan);
  const sibling = plans.find((other) => other !== plan && other.namespace === plan.namespace);
  const paste = prepareFor(plan, subject);
  const [fix, details] = [
    paste ? "Have it wait for the servers' Plan:" : 'Remove that step: the servers go first.',
    { plan, paste },
  ];
  if (awaited.includes(undefined) || (awaited.length === 0 && command.length === 0)) {
    const outcome = args.length === 0 ? 'runs the upgrade itself, before the cordon' : 'fails';
    yield finding(
      'prepare-waits-for-nothing',
      `The prepare step of ${plan.name} names no Plan to wait for, so it ${outcome}.`,
      fix,
      details,
    );
  }
  const [first] = awaited;
  if (first && first !== plan.name && subject.nodesOf(plan).some(runsApiServer)) {
    const cause = `The prepare step of ${plan.name} also waits until every control-plane node has the version, and so for its own nodes.`;
    yield finding(
      'prepare-waits-for-itself',
      cause,
      'Put all of them in one Plan, with no prepare step.',
      { plan },
    );
  }
  for (const name of awaited.filter((word) => word !== undefined)) {
    if (name === plan.name)
      yield finding(
        'prepare-waits-for-itself',
        `The prepare step of ${name} waits for ${name} itself, for ever.`,
        fix,
        details,
      );
    // A lone Plan in a file may wait for one in a cluster that was not read.
    else if (
      (sibling || subject.has('plans')) &&
      !snapshot.plans.some((other) => other.name === name && other.namespace === plan.namespace)
    ) {
      yield finding(
        'prepare-plan-missing',
        `The prepare step of ${plan.name} waits for ${name}, which is not in ${plan.namespace}.`,
        fix,
        details,
      );
    }
  }
}

function* targets(plans: readonly Plan[]): Iterable<Finding> {
  const aim = ({ spec }: Plan): string | undefined =>
    spec.version ? asRelease(asTag(spec.version)) : spec.channel;
  const aimed = plans.filter(aim);
  if (new Set(aimed.map(aim)).size <= 1) return;
  const cause = `The Plans have different targets: ${aimed.map((plan) => `${plan.name} ${withoutLogin(aim(plan) ?? '')}`).join(', ')}.`;
  yield finding(
    'different-targets',
    cause,
    "Give them one version or one channel; agents' Plans wait until the servers run exactly theirs.",
  );
}

export function* checkPlanSpecs(subject: Subject): Iterable<Finding> {
  const ofK3s = subject.otherPlans.filter(({ spec }) =>
    /k3s/.test(`${spec.upgrade?.image} ${spec.version} ${spec.channel}`),
  );
  if (subject.plans.length === 0 && ofK3s.length > 0) {
    const cause = `${someOf(namesOf(ofK3s))} upgrades k3s, which this command does not judge.`;
    yield finding(
      'no-plans',
      cause,
      'It is for RKE2 only. Nothing is known to be right or wrong with that Plan.',
    );
  } else if (subject.plans.length === 0) {
    yield finding(
      'no-plans',
      'There is no Plan that upgrades RKE2.',
      'Apply the manifests, or name the files that hold the Plans:',
      { paste: 'rke2-rollout check dist/' },
    );
  }
  for (const plan of subject.plans)
    yield* [
      ...variables(plan),
      ...fields(plan),
      ...upgradeImage(plan),
      ...prepareStep(plan, subject),
    ];
  yield* targets([...subject.plans, ...subject.verifiers]);
}

/** The gate admits a node only when the settings, the Plans and the controller all mean the same version. */
import { kubectl, type Hold } from '../hold';
import type { Plan } from '../model';
import { listedPlans } from '../state/settings';
import { asRelease, asTag } from '../versions/version';
import type { Observed } from './rollout';
import { isGated } from './stages';

/** Our condition on a Plan, whose message is the channel that its version was asked of. */
export const CHANNEL_CONDITION = 'ChannelAsked';
export const RESOLVED_CONDITION = 'LatestResolved';

const APPLY_ALL = 'Waiting for the rest of the commit. If that lasts, apply all of the manifests.';

const planRef = ({ namespace, name }: Plan) => ({ kind: 'Plan', namespace, name });
const disagreement = (reason: string, advice = APPLY_ALL): Hold => ({
  id: 'settings',
  reason,
  advice,
});

/** Of two rollouts in one cluster, the one with the older Plan goes on. */
export function secondRolloutHold(plans: readonly Plan[], namespace: string): Hold | undefined {
  const [oldest] = plans
    .filter(isGated)
    .sort((a, b) => a.createdAt - b.createdAt || (a.namespace < b.namespace ? -1 : 1));
  if (!oldest || oldest.namespace === namespace) return undefined;
  return {
    id: 'second-rollout',
    blocker: planRef(oldest),
    reason: `the namespace ${oldest.namespace} has a rollout already, and two would spend the same budgets.`,
    advice: 'Remove one of them. Use pools to treat some nodes differently.',
    needsPerson: true,
  };
}

/** SUC keeps the last channel's version until its next poll, and does not say which channel that was. */
export const hasAskedChannel = ({ spec, conditions }: Plan): boolean =>
  conditions.some(({ type, message }) => type === CHANNEL_CONDITION && message === spec.channel);

function hasResolved(plan: Plan): boolean {
  if (plan.spec.version) return plan.latestVersion === asTag(plan.spec.version);
  const isResolved = plan.conditions.some(
    ({ type, status, reason }) =>
      type === RESOLVED_CONDITION && status === 'True' && reason === 'Channel',
  );
  return isResolved && hasAskedChannel(plan);
}

/** Whether the manifests in the cluster are those of one commit. */
export function manifestsHold({ settings, plans }: Observed): Hold | undefined {
  const { channel, verifyPlan } = settings;
  const listed = listedPlans(settings);
  for (const [name, version] of listed) {
    const plan = plans.find((one) => one.name === name);
    if (!plan) return disagreement(`the Plan ${name} is not in the cluster.`);
    if (name !== verifyPlan && !isGated(plan))
      return disagreement(`the Plan ${name} does not wait for this gate.`);
    // Between two divisions into pools, a node could be in no stage and seem to have left.
    if (name !== verifyPlan && plan.stagesDigest !== settings.stagesDigest)
      return disagreement(`the gate's settings and ${name} divide the nodes differently.`);
    if (plan.spec.version !== version || plan.spec.channel !== channel)
      return disagreement(
        `the gate's settings are for ${version ?? channel}, and ${name} is for ${plan.spec.version ?? plan.spec.channel}.`,
      );
  }
  const leftOver = plans.find((plan) => isGated(plan) && !listed.has(plan.name));
  return (
    leftOver && {
      id: 'settings',
      blocker: planRef(leftOver),
      reason: `the gate's settings do not list the Plan ${leftOver.name}, which would give a node a second Job.`,
      commands: [
        kubectl(
          'Unless it is about to be pruned',
          '-n',
          leftOver.namespace,
          'delete',
          'plan',
          leftOver.name,
        ),
      ],
    }
  );
}

/** Whether the controller has read those manifests. */
export function controllerHold(ourPlans: readonly Plan[]): Hold | undefined {
  const waiting = 'Waiting for the controller.';
  const unread = ourPlans.find((plan) => !hasResolved(plan));
  if (unread)
    return disagreement(`the controller has not resolved the version of ${unread.name}.`, waiting);
  const following = ourPlans.filter(({ spec }) => spec.channel);
  const versions = new Set(following.map(({ latestVersion = '' }) => asRelease(latestVersion)));
  if (versions.size <= 1) return undefined;
  return disagreement(`the channel has given the Plans ${[...versions].join(' and ')}.`, waiting);
}

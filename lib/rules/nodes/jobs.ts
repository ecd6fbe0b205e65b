/** SUC's Jobs, as far as the gate has to look after them. */
import { nodeRef, kubectl, type Hold } from '../hold';
import { isFinished, type Job, type Node, type ObjectEvent, type Pod } from '../model';
import {
  ADMITTED_PLAN_LABEL,
  HOSTNAME_LABEL,
  planLabel,
  STEP_PLAN_PREFIX,
  SUC_LABEL,
} from '../names';
import { planNamed, type Rollout } from '../rollout/rollout';
import { isGated } from '../rollout/stages';
import { listedPlans } from '../state/settings';
import { printable } from '../wording';
import { leaveOut } from './remedies';

/** SUC puts the node's name in a label. */
const LONGEST_NODE_NAME = 63;
const LONGEST_LAST_WORDS = 300;

/** The claim's own Plan counts even if it has since been removed or changed. */
function upgradesNode(rollout: Rollout, node: string, { namespace, labels }: Job | Pod): boolean {
  const name = labels[SUC_LABEL.plan];
  if (name === undefined || namespace !== rollout.namespace) return false;
  const plan = planNamed(rollout, name);
  const claim = rollout.claims.get(node)?.claim;
  const isOfClaim =
    claim !== undefined && (name === claim.plan || name.startsWith(STEP_PLAN_PREFIX));
  return isOfClaim || (plan !== undefined && isGated(plan));
}

/** Also one that an earlier release of ours left, or whose Plan has not been updated yet. */
export function isRolloutJob(rollout: Rollout, job: Job): boolean {
  const isInIgnoreList = listedPlans(rollout.settings).has(job.labels[SUC_LABEL.plan] ?? '');
  const node = job.labels[SUC_LABEL.node] ?? '';
  return (
    (isInIgnoreList && job.namespace === rollout.namespace) || upgradesNode(rollout, node, job)
  );
}

export const jobsOn = (rollout: Rollout, node: string): Job[] =>
  rollout.jobsByNode.get(node)?.filter((job) => upgradesNode(rollout, node, job)) ?? [];

export const jobPodsOn = (rollout: Rollout, node: string): Pod[] =>
  rollout.view.podsOn(node).filter((pod) => upgradesNode(rollout, node, pod));

/** A deleted Job's pod may still be at work, and a Job with no pod may still start one. */
export const hasJob = (rollout: Rollout, node: string): boolean =>
  jobsOn(rollout, node).length > 0 || jobPodsOn(rollout, node).some((pod) => !isFinished(pod));

/** SUC labels a node whose Job has completed, so this one's has not just expired. */
export function awaitsItsJob(rollout: Rollout, { name, labels }: Node): boolean {
  const plan = labels[ADMITTED_PLAN_LABEL];
  return plan !== undefined && !(planLabel(plan) in labels) && !hasJob(rollout, name);
}

/** The end of a container's termination message, without the upgrade script's trace. */
export function lastWordsIn(message: string): string {
  const said = message.split('\n').filter((line) => line.trim() !== '' && !line.startsWith('+'));
  return printable(said.slice(-2).join(' ').slice(-LONGEST_LAST_WORDS));
}

/** Why the node's Job last failed. A pod that ends Unknown has died with the runtime that it restarted. */
export function lastFailureOn(rollout: Rollout, node: string): string | undefined {
  const trouble = jobPodsOn(rollout, node)
    .filter(({ phase, trouble }) => phase === 'Failed' && trouble?.reason !== 'Unknown')
    .sort((a, b) => a.createdAt - b.createdAt)
    .at(-1)?.trouble;
  return trouble && (lastWordsIn(trouble.message) || trouble.reason);
}

/** Why SUC would never run a Job on the node. */
export function nodeNameHold(node: Node): Hold | undefined {
  const { name, labels } = node;
  const hold = { id: 'node-name', blocker: nodeRef(node), needsPerson: true } as const;
  if (name.length > LONGEST_NODE_NAME) {
    return {
      ...hold,
      reason: `its name has ${name.length} characters, and SUC cannot make a Job for one of over ${LONGEST_NODE_NAME}.`,
      advice: 'Upgrade it by hand, or join it again with a shorter node-name.',
      commands: [leaveOut(node)],
    };
  }
  const hostname = labels[HOSTNAME_LABEL];
  if (hostname === name) return undefined;
  if (hostname === undefined) {
    const label = kubectl('To add it', 'label', 'node', name, `${HOSTNAME_LABEL}=${name}`);
    return {
      ...hold,
      reason: `it has no label ${HOSTNAME_LABEL}, so SUC overlooks it.`,
      commands: [label],
    };
  }
  return {
    ...hold,
    reason: `it has ${HOSTNAME_LABEL}=${hostname}. SUC mixes that up with its name, and deletes its Job.`,
    advice:
      'Upgrade it by hand, or join it again under one name. Do not change the label: local volumes are tied to it.',
    commands: [leaveOut(node)],
  };
}

/** SUC names a Job after this part of its node's name. */
export const shortNameOf = ({ name }: Node): string => name.split('.', 1).join('');

/** For a Job that has no pod: why. A later Job has the same name, so an older Event is not about it. */
export function refusalOfJob(job: Job, events: readonly ObjectEvent[]): string | undefined {
  return events
    .filter(
      ({ namespace, about, at }) =>
        namespace === job.namespace && about === job.name && at >= job.createdAt,
    )
    .sort((a, b) => a.at - b.at)
    .at(-1)
    ?.message.replace(/^.*?Error creating: (pods "[^"]*" is forbidden: )?/, '');
}

/** What a person can do about a node that is not healthy. */
import type { Node } from '../model';
import { OPT_OUT_LABEL, planLabel } from '../names';
import { isLongGone } from './node-health';
import { isServer } from './roles';
import { planNamed, type Rollout } from '../rollout/rollout';
import { targetOf } from '../rollout/stages';
import { crashingComponents } from './static-pods';
import { standing } from '../versions/version';
import { namesOf } from '../wording';

export const leaveOut = ({ name }: Node): string =>
  `or leave it out with: kubectl label node ${name} ${OPT_OUT_LABEL}=disabled --overwrite`;

/** For an agent, and for a server whose kubelet is away. */
export function repairRemedy(node: Node, now: number): string {
  const { name } = node;
  if (!isServer(node)) return `Repair ${name}, ${leaveOut(node)}`;
  if (isLongGone(node, now))
    return `Repair ${name}, or if it is gone for good: kubectl delete node ${name}`;
  return `Repair ${name}, unless it is rebooting. See why on the host: journalctl -u rke2-server`;
}

/** A server Plan has one slot, and a healthy server's gate may be holding it, or an earlier stage's. */
function handBack(rollout: Rollout, broken: Node): string | undefined {
  const position = rollout.stages.findIndex(({ nodes }) => nodes.includes(broken));
  const plan = planNamed(rollout, rollout.stages[position]?.plan ?? '');
  if (!plan || standing(broken.kubeletVersion, targetOf(plan) ?? '') !== 'behind') return undefined;
  const inTheWay = rollout.stages
    .slice(0, position + 1)
    .map((stage) => ({ plan: stage.plan, others: stage.nodes.filter((node) => node !== broken) }))
    .filter(({ others }) => others.length > 0);
  // The etcd stage takes the snapshot, so it is passed only by a server that it has gone ahead of once.
  const skipsSnapshot =
    !rollout.claims.has(broken.name) && inTheWay.some((stage) => stage.plan !== plan.name);
  if (inTheWay.length === 0 || skipsSnapshot) return undefined;

  const labelling = (change: string): string =>
    inTheWay
      .map(
        (stage) =>
          `kubectl label node ${namesOf(stage.others).join(' ')} ${planLabel(stage.plan)}${change}`,
      )
      .join(' && ');
  return `take the other servers out: ${labelling('=disabled --overwrite')} ; and once it is healthy, put them back: ${labelling('-')}`;
}

export function remedyFor(rollout: Rollout, broken: Node): string {
  if (!isServer(broken) || !broken.ready) return repairRemedy(broken, rollout.now);

  const { name } = broken;
  const seeWhy = `kubectl -n kube-system get pods --field-selector spec.nodeName=${name}`;
  const open = rollout.claims.get(name);
  const hasLasted = open
    ? open.state !== 'current' || open.overdue
    : crashingComponents(rollout, broken).length > 0;
  if (!hasLasted) return `Waiting for it to settle. If that lasts, see why: ${seeWhy}`;

  const steps = handBack(rollout, broken);
  return steps
    ? `Repair ${name}. Or, to give it the new version first, ${steps}`
    : `Repair ${name}, or set a version that mends it. See why: ${seeWhy}`;
}

/** Whether a Job can run on each selected node. */
import type { Node, Taint, Toleration } from '../../rules/model';
import { OPT_OUT_LABEL, planLabel } from '../../rules/names';
import { nodeNameHold } from '../../rules/nodes/jobs';
import { isLongGone } from '../../rules/nodes/node-health';
import { isServer } from '../../rules/nodes/roles';
import { cordons, isGated } from '../../rules/rollout/stages';
import { namesOf, shellWord, someOf } from '../../rules/wording';
import { finding, findingFor, labelCommand, type Finding } from '../finding';
import type { Subject } from '../subject';

function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  return (
    (!effect || effect === taint.effect) &&
    (!key || key === taint.key) &&
    (operator === 'Exists' || (Boolean(key) && value === (taint.value ?? '')))
  );
}

/** Kubernetes' own taints mirror a cordon, pressure or a dead node, which have findings of their own. */
const repels = ({ key, effect }: Taint): boolean =>
  effect !== 'PreferNoSchedule' &&
  !/^node\.kubernetes\.io\/(unschedulable|not-ready|unreachable|.*-pressure)$/.test(key);

/** Ours heed one label. Any Plan heeds SUC's own, and to some the first would be an opt-in. */
function leaveOutCommand(nodes: readonly Node[], subject: Subject): string {
  const plans = [...new Set(nodes.flatMap((node) => subject.plansOf(node)))];
  const keys = plans.every(isGated) ? [OPT_OUT_LABEL] : plans.map(({ name }) => planLabel(name));
  return labelCommand(nodes, ...keys.map((key) => `${key}=disabled`));
}

function serversNotReady(nodes: readonly Node[], now: number): Finding {
  const cause = `${someOf(namesOf(nodes))}: not Ready, so restarting another server would risk the quorum.`;
  const gone = nodes.filter((node) => isLongGone(node, now));
  if (gone.length === 0)
    return finding('node-not-ready', cause, 'Repair it, unless it is rebooting.', { nodes });
  const paste = `kubectl delete node ${namesOf(gone).map(shellWord).join(' ')}`;
  return finding('node-not-ready', cause, 'Repair it. Only if it is gone for good:', {
    nodes,
    paste,
  });
}

export function* checkNodes(subject: Subject): Iterable<Finding> {
  const underWay = (node: Node): boolean =>
    subject
      .plansOf(node)
      .some(
        (plan) =>
          subject.rolloutOf(plan)?.claims.has(node.name) ?? plan.applying.includes(node.name),
      );
  for (const plan of subject.plans) {
    const untolerated = (node: Node): Taint[] =>
      node.taints.filter(
        (taint) =>
          repels(taint) &&
          !plan.spec.tolerations?.some((toleration) => tolerates(toleration, taint)),
      );
    const tainted = subject.nodesOf(plan).filter((node) => untolerated(node).length > 0);
    if (tainted.length > 0) {
      const taints = [
        ...new Set(tainted.flatMap(untolerated).map(({ key, effect }) => `${key}:${effect}`)),
      ];
      const cause = `${plan.name} does not tolerate ${someOf(taints)}, so its Job stays Pending on ${someOf(namesOf(tainted))}.`;
      yield finding('taint-not-tolerated', cause, 'Add to its spec:', {
        nodes: tainted,
        paste: 'tolerations: [{operator: Exists}]',
      });
    }
    for (const node of isGated(plan) ? [] : subject.nodesOf(plan)) {
      const pressure =
        node.pressure?.type ??
        node.taints.find(({ key }) => /^node\.kubernetes\.io\/.*-pressure$/.test(key))?.key;
      if (!pressure) continue;
      const fix = /disk/i.test(pressure) ? 'Free its disk.' : 'Relieve it.';
      yield finding(
        'node-blocks',
        `${node.name} has ${pressure}, so its kubelet refuses a Job.`,
        fix,
        { nodes: [node] },
      );
    }
    const cordoned = subject.nodesOf(plan).filter((node) => node.cordoned && !underWay(node));
    if (cordoned.length > 0 && (isGated(plan) || cordons(plan))) {
      const outcome = isGated(plan)
        ? 'The gate holds such a node'
        : `${plan.name} will uncordon it after the upgrade`;
      const paste = `kubectl uncordon ${namesOf(cordoned).map(shellWord).join(' ')}`;
      yield finding(
        'node-cordoned',
        `Someone has cordoned ${someOf(namesOf(cordoned))}. ${outcome}.`,
        'If the cordon is no longer needed:',
        { nodes: cordoned, paste },
      );
    }
  }
  const down = subject.nodes.filter(
    (node) =>
      !node.ready && !underWay(node) && (isServer(node) || subject.plansOf(node).length > 0),
  );
  const servers = down.filter(isServer);
  if (servers.length > 0) yield serversNotReady(servers, subject.snapshot.now);
  const agents = down.filter((node) => !isServer(node));
  if (agents.length > 0) {
    const cause = `${someOf(namesOf(agents))}: not Ready, so the rollout cannot finish.`;
    const paste = leaveOutCommand(agents, subject);
    yield finding('node-not-ready', cause, 'Repair it, or leave it out:', { nodes: agents, paste });
  }
  for (const node of subject.nodes.filter((one) => subject.plansOf(one).length > 0)) {
    const hold = nodeNameHold(node);
    if (!hold) continue;
    const found = findingFor('hostname-mismatch', `${node.name}: `, hold, [node]);
    yield found.paste?.includes(OPT_OUT_LABEL)
      ? { ...found, paste: leaveOutCommand([node], subject) }
      : found;
  }
}

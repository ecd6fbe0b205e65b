/** Whether a PDB would refuse one of a drain's evictions for ever. Such a node is held before its cordon. */
import type { Hold } from '../hold';
import { isLive, qualified, type DisruptionBudget, type Node, type Pod } from '../model';
import { IGNORE_ANNOTATION } from '../names';
import { matches } from '../selector';
import { podsOn, type Budget } from './budget';
import { isGuardedBy, type Budgets } from './budgets';
import { isBatch, isLongBroken, isMovedByOperator } from './workloads';

interface Obstacle {
  readonly problem: string;
  readonly fix: string;
}

/** CloudNativePG, for one, guards its primary, and hands that role to another member once the node is cordoned. */
function operatorMakesWay(pod: Pod, pdb: DisruptionBudget, budgets: Budgets): boolean {
  const workload = budgets.workloadOf(pod);
  if (!workload) return false;
  const { controller, pods } = workload;
  const isStandIn = ({ node, labels }: Pod): boolean =>
    node !== pod.node && !matches(pdb.selector, labels);
  return (pdb.owned || !controller) && pods.some(isStandIn);
}

function numbersObstacle(pod: Pod, budget: Budget, budgets: Budgets): Obstacle | undefined {
  const { context } = budgets;
  const { desired, needs, down } = budget;
  const broken = down.filter((one) => isLongBroken(one, context));
  const readyAtBest = desired - broken.length;

  if (broken.includes(pod)) {
    if (readyAtBest >= Math.max(1, needs)) return undefined;
    return {
      problem: `is short of Ready pods, and so guards even the broken ${pod.name}`,
      fix: 'Repair that pod, or give the PDB unhealthyPodEvictionPolicy: AlwaysAllow.',
    };
  }
  // Broken pods on other nodes hold this one too, by a reason that names them.
  const here = podsOn(budget, pod.node ?? '');
  const spare = desired - needs - here.filter((one) => broken.includes(one)).length;
  if (spare <= 0) {
    return {
      problem: `allows no eviction of ${pod.name}: it needs ${needs} of ${desired}`,
      fix: 'Add a replica, loosen the budget, or turn the drain off.',
    };
  }
  const exceedsSpare = needs > 0 && here.length > desired - needs;
  const canTakePods = ({ name, ready, cordoned }: Node): boolean =>
    name !== pod.node && (context.claims.has(name) || (ready && !cordoned));
  if (!exceedsSpare || context.view.nodes().some(canTakePods)) return undefined;
  return {
    problem: `needs ${needs} of ${desired} pods, and no other node can take them`,
    fix: 'Add a node, or turn the drain off.',
  };
}

function obstacleTo(pod: Pod, pdb: DisruptionBudget, budgets: Budgets): Obstacle | undefined {
  const second = budgets.context.view.budgetsCovering(pod).find((other) => other !== pdb);
  if (second) {
    return {
      problem: `and ${qualified(second)} both cover ${pod.name}, which Kubernetes then refuses to evict`,
      fix: 'Let one PodDisruptionBudget cover it.',
    };
  }
  if (!isGuardedBy(pdb, pod) || isMovedByOperator(pod)) return undefined;
  const budget = budgets.ofPdb(pdb);
  if (budget.forbids)
    return { problem: budget.forbids, fix: 'Loosen the budget, or turn the drain off.' };
  if (budget.isUncountable) {
    return {
      problem: 'covers pods whose owner has no scale, so Kubernetes allows no eviction',
      fix: 'Give it a whole number as minAvailable, or narrow its selector.',
    };
  }
  return operatorMakesWay(pod, pdb, budgets) ? undefined : numbersObstacle(pod, budget, budgets);
}

/** `pods` are those that the drain would evict. Exempting a workload does not make its eviction possible. */
export function evictionHolds(pods: readonly Pod[], budgets: Budgets): Hold[] {
  const { view } = budgets.context;
  const endsByItself = (pod: Pod): boolean => isBatch(pod) && budgets.isAtStake(pod);
  const asked = pods.filter((pod) => isLive(pod) && pod.phase !== 'Pending' && !endsByItself(pod));
  return asked.flatMap((pod) => {
    const pdb = view.budgetsCovering(pod).find(({ ignored }) => !ignored);
    const obstacle = pdb && obstacleTo(pod, pdb, budgets);
    if (!obstacle) return [];
    return {
      id: 'drain-blocked',
      blocker: { kind: 'PodDisruptionBudget', namespace: pdb.namespace, name: pdb.name },
      reason: `its drain could never finish: PodDisruptionBudget ${qualified(pdb)} ${obstacle.problem}.`,
      advice: `${obstacle.fix} If an operator will make way, annotate the PDB ${IGNORE_ANNOTATION}=true.`,
      needsPerson: true,
    };
  });
}

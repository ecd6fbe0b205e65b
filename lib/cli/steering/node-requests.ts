import type { Command } from 'commander';
import { nodes } from '../../kube/resources';
import { REQUEST_ANNOTATIONS, whyFutile, type NodeRequest } from '../../rules/rollout/requests';
import { claimsUnderWay } from '../../rules/rollout/rollout';
import { someOf } from '../../rules/wording';
import { CannotRun } from '../cannot-run';
import { steer, steeringCommand, type Steering, type SteeringFlags } from './steering';

const REQUESTS = {
  retry: {
    description: "run a node's Job or failed hook again",
    effect: 'It gets gate.timeout anew, and what failed there runs again.',
  },
  accept: {
    description: 'stop waiting for a node; keep every budget',
    effect:
      'It no longer waits for its workloads or a failed hook. Its pods that are down still count against their budgets; those that are Ready count as serving.',
  },
};

async function ask(
  request: NodeRequest,
  name: string,
  { rollout, write, by }: Steering,
): Promise<string> {
  const node = rollout.view.node(name);
  const futile = node ? whyFutile(request, rollout, node) : 'is not in the cluster';
  if (futile) {
    const underWay = someOf(claimsUnderWay(rollout).map((open) => open.node.name));
    const hint = rollout.claims.has(name)
      ? 'status says what it waits for'
      : `under way: ${underWay || 'none'}`;
    throw new CannotRun(`cannot ${request} ${name}: it ${futile} (${hint})`);
  }
  const annotation = REQUEST_ANNOTATIONS[request];
  await write('merge', `${nodes().path}/${name}`, {
    metadata: { annotations: { [annotation]: `by ${by}` } },
  });
  return `annotated ${name} with ${annotation}. ${REQUESTS[request].effect}`;
}

export function addNodeCommands(program: Command): void {
  for (const request of ['retry', 'accept'] as const) {
    steeringCommand(program, request)
      .description(REQUESTS[request].description)
      .argument('<node>', 'a node that is under way')
      .action((name: string, flags: SteeringFlags) =>
        steer(flags, (steering) => ask(request, name, steering), ['pods', 'leases']),
      );
  }
}

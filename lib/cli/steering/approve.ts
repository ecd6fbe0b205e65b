import type { Command } from 'commander';
import { plans } from '../../kube/resources';
import { APPROVED_ANNOTATION, APPROVED_BY_ANNOTATION } from '../../rules/names';
import { unfinishedStageHold } from '../../rules/schedule/stage-order';
import { presentCheckpoint } from '../../rules/schedule/checkpoints';
import { isApproved } from '../../rules/schedule/approval';
import type { Rollout, Stage } from '../../rules/rollout/rollout';
import { isBehind } from '../../rules/versions/route';
import { asRelease } from '../../rules/versions/version';
import { CannotRun } from '../cannot-run';
import { steer, steeringCommand, type Steering, type SteeringFlags } from './steering';

function stageCalled(name: string, { stages }: Rollout): Stage {
  const known = stages.filter(({ approval }) => approval);
  const stage = known.find((one) => one.plan === name) ?? known.find((one) => one.name === name);
  if (stage) return stage;
  const names = known.map((one) => one.name ?? one.plan).join(', ');
  throw new CannotRun(
    `no stage '${name}' has approval: true; ${names ? `use one of ${names}` : 'none of them has'}`,
  );
}

async function approve(name: string, { rollout, write, by }: Steering): Promise<string> {
  const { disagreement, namespace } = rollout;
  const { version: target } = presentCheckpoint(rollout);
  const stage = stageCalled(name, rollout);
  // An approval is of what the stage has shown, at one version.
  const soFar = rollout.stages.slice(0, rollout.stages.indexOf(stage) + 1);
  const early =
    disagreement ?? soFar.map((one) => unfinishedStageHold(rollout, one, target)).find(Boolean);
  if (early) throw new CannotRun(`it is too early to approve: ${early.reason}`);
  const version = asRelease(target);
  const untried = stage.nodes.find((node) => isBehind(node, target));
  if (untried)
    throw new CannotRun(
      `it is too early to approve: ${untried.name} still runs ${untried.kubeletVersion}.`,
    );
  if (isApproved(rollout, stage, target))
    return `${stage.plan} has been approved at ${version} already. Nothing was changed.`;

  const annotations = { [APPROVED_ANNOTATION]: version, [APPROVED_BY_ANNOTATION]: by };
  await write('merge', `${plans(namespace).path}/${stage.plan}`, { metadata: { annotations } });
  return `approved ${stage.plan} at ${version}, by annotating its Plan. That counts for no other version.`;
}

export function addApproveCommand(program: Command): void {
  steeringCommand(program, 'approve')
    .description('let the rollout go on past a stage')
    .argument('<stage>', "servers, or a pool's name")
    .action((name: string, flags: SteeringFlags) =>
      steer(flags, (steering) => approve(name, steering)),
    );
}

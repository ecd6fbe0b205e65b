import type { Hold } from '../hold';
import { awaiting } from './laggards';
import { invalidTarget } from '../versions/refusals';
import type { Rollout } from './rollout';
import { haltHold, unfinishedStageHold } from './turn';
import { asRelease, standing } from '../versions/version';
import { namesOf, someOf } from '../wording';

/** Why the rollout cannot be called a success yet. Undefined once every node in it has settled at the target. */
export function verificationHold(rollout: Rollout, version: string): Hold | undefined {
  const stopped = invalidTarget(version) ?? haltHold(rollout);
  if (stopped) return stopped;

  const nodes = rollout.stages.flatMap((stage) => stage.nodes);
  const past = nodes.filter((node) => standing(node.kubeletVersion, version) === 'past');
  if (past[0]) {
    return {
      id: 'past-target',
      reason: `${someOf(namesOf(past))} (${past[0].kubeletVersion}) cannot go back to ${asRelease(version)}.`,
      remedy: `Set the version to ${past[0].kubeletVersion} or later, or label them rke2-upgrade=disabled.`,
    };
  }
  const unfinished =
    rollout.stages.map((stage) => unfinishedStageHold(rollout, stage, version)).find(Boolean) ??
    awaiting(
      rollout,
      nodes.filter(({ ready }) => !ready),
    );
  return unfinished && { ...unfinished, id: 'unverified' };
}

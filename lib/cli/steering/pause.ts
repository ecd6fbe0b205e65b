import type { Command } from 'commander';
import { pathOf } from '../../kube/resources';
import { PAUSE_CONFIG_MAP, PAUSED_BY_KEY } from '../../rules/names';
import { claimsUnderWay } from '../../rules/rollout/rollout';
import { someOf } from '../../rules/wording';
import { withClusterFlags } from '../flags';
import { steer, steeringCommand, type Steering, type SteeringFlags } from './steering';

async function pause({ rollout, write, by }: Steering): Promise<string> {
  const { namespace, pausedByHand } = rollout;
  if (pausedByHand) return 'the rollout is paused by hand already. Nothing was changed.';
  const configMap = { metadata: { name: PAUSE_CONFIG_MAP }, data: { [PAUSED_BY_KEY]: by } };
  await write('create', pathOf('v1', 'configmaps', namespace), configMap);
  const underWay = claimsUnderWay(rollout).map(({ node }) => node.name);
  const rest = underWay.length > 0 ? `, and ${someOf(underWay)} will finish` : '';
  return `paused, by creating the ConfigMap ${namespace}/${PAUSE_CONFIG_MAP}. No further node is admitted${rest}.`;
}

async function resume({ rollout, write }: Steering): Promise<string> {
  const { namespace, pausedByHand, settings } = rollout;
  const inGit = settings.paused ? ' It stays paused in Git: set paused: false there.' : '';
  if (!pausedByHand) return `the rollout is not paused by hand. Nothing was changed.${inGit}`;
  await write('delete', `${pathOf('v1', 'configmaps', namespace)}/${PAUSE_CONFIG_MAP}`, {});
  return `lifted the pause, by deleting the ConfigMap ${namespace}/${PAUSE_CONFIG_MAP}.${inGit}`;
}

export function addPauseCommands(program: Command): void {
  steeringCommand(program, 'pause')
    .description('admit no further node; those under way finish')
    .action((flags: SteeringFlags) => steer(flags, pause));
  withClusterFlags(program.command('resume'))
    .description('lift that pause')
    .action((flags: SteeringFlags) => steer(flags, resume));
}

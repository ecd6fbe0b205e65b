import type { Requirement } from '../rules/model';
import type { Role } from '../rules/nodes/roles';
import { stageRequirements } from '../rules/rollout/stages';
import type { RolloutConfig, StageConfig } from './props/schema';

export interface PlannedStage extends StageConfig {
  readonly plan: string;
  readonly role: Role;
  readonly requirements: readonly Requirement[];
  readonly concurrency: number | string;
  readonly soak?: number;
}

/** The stages in the order in which they run. */
export function stagesOf({
  nodeSelector,
  servers,
  agents,
  pools,
  planNames,
  gate,
}: RolloutConfig): PlannedStage[] {
  const serverStage = (role: 'etcd' | 'server'): PlannedStage => ({
    ...servers,
    plan: planNames[role],
    role,
    concurrency: 1,
    requirements: stageRequirements(role, nodeSelector),
  });
  const labels = pools.map(({ nodeLabel }) => nodeLabel);
  const concurrency = agents.concurrency ?? (gate ? '10%' : 1);
  return [
    // The stock `prepare` always waits for the control-plane nodes, so without the gate they have to lead.
    ...(gate
      ? [serverStage('etcd'), serverStage('server')]
      : [serverStage('server'), serverStage('etcd')]),
    ...pools.map((pool, index): PlannedStage => ({
      plan: `${pool.name}-plan`,
      role: 'agent',
      requirements: stageRequirements(
        'agent',
        nodeSelector,
        labels.slice(0, index),
        pool.nodeLabel,
      ),
      concurrency: pool.concurrency ?? concurrency,
      maxWaiting: pool.maxWaiting ?? agents.maxWaiting,
      cordon: pool.cordon ?? agents.cordon,
      drain: pool.drain ?? agents.drain,
      soak: pool.soak,
    })),
    {
      ...agents,
      plan: planNames.agent,
      role: 'agent',
      concurrency,
      requirements: stageRequirements('agent', nodeSelector, labels),
    },
  ];
}

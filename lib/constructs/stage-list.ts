import { createHash } from 'node:crypto';
import type { Requirement } from '../rules/model';
import type { Role } from '../rules/nodes/roles';
import { stageRequirements } from '../rules/rollout/stages';
import type { RolloutConfig, StageConfig } from './props/schema';

export interface PlannedStage extends StageConfig {
  readonly plan: string;
  readonly role: Role;
  readonly requirements: readonly Requirement[];
  /** What `rke2-rollout approve` calls it. */
  readonly name?: string;
  readonly soak?: number;
  readonly approval?: boolean;
}

/** The stages in the order in which they run. */
export function stagesOf({
  nodeSelector,
  servers,
  agents,
  pools,
  planNames,
  gate,
  windowsNodes,
}: RolloutConfig): PlannedStage[] {
  const { soak, approval, ...ofEachServer } = servers;
  const serverStage = (role: 'etcd' | 'server'): PlannedStage => ({
    ...ofEachServer,
    // Once, after the last of the servers.
    ...(role === 'server' && { name: 'servers', soak, approval }),
    plan: planNames[role],
    role,
    requirements: stageRequirements(role, nodeSelector),
  });
  const windowsStage = (options: StageConfig): PlannedStage => ({
    ...options,
    plan: planNames.windows,
    role: 'windows',
    requirements: stageRequirements('windows', nodeSelector),
  });
  const labels = pools.map(({ nodeLabel }) => nodeLabel);
  return [
    // The stock `prepare` always waits for the control-plane nodes, so without the gate they have to lead.
    ...(gate
      ? [serverStage('etcd'), serverStage('server')]
      : [serverStage('server'), serverStage('etcd')]),
    ...pools.map(({ name, nodeLabel, ...stage }, index): PlannedStage => ({
      ...stage,
      name,
      plan: `${name}-plan`,
      role: 'agent',
      requirements: stageRequirements('agent', nodeSelector, labels.slice(0, index), nodeLabel),
    })),
    {
      ...agents,
      plan: planNames.agent,
      role: 'agent',
      requirements: stageRequirements('agent', nodeSelector, labels),
    },
    ...(windowsNodes ? [windowsStage(windowsNodes)] : []),
  ];
}

/** Changes whenever a node could get its Job from another Plan. */
export function digestOf(stages: readonly PlannedStage[], via: readonly string[]): string {
  const division = JSON.stringify([
    ...stages.map(({ plan, requirements }) => [plan, requirements]),
    ...via,
  ]);
  return `sha256-${createHash('sha256').update(division).digest('hex').slice(0, 16)}`;
}

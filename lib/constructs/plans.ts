import {
  Plan,
  PlanSpecDrainTimeout,
  type PlanSpec,
  type PlanSpecDrain,
  type PlanSpecWindow,
} from '../../imports/upgrade.cattle.io';
import { formatDuration } from '../rules/amounts';
import type { Requirement } from '../rules/model';
import { planLabel } from '../rules/names';
import { UNPRIVILEGED } from '../rules/security';
import { stageRequirements } from '../rules/rollout/stages';
import { formatTime, type Window } from '../rules/schedule/window';
import { gateContainer } from './gate-objects';
import { imageOf, pullSecretsOf } from './images';
import type { RolloutConfig } from './props/schema';
import type { PlannedStage } from './stage-list';
import { snapshotThenUpgrade, stockPrepare } from './upgrade-commands';

/** How many gates of an agent stage may wait at once. */
const WAITING_AGENTS = 50;
/** Several verifiers, so that one is still watching while another's server restarts. */
const VERIFIERS = 3;

const ARGO_CD_ANNOTATIONS = {
  'argocd.argoproj.io/sync-wave': '1',
  'argocd.argoproj.io/sync-options': 'SkipDryRunOnMissingResource=true',
};

const seconds = (ms: number | undefined): number | undefined =>
  ms === undefined ? undefined : ms / 1000;

const unlessSucDefault = (value: boolean, sucDefault: boolean): boolean | undefined =>
  value === sucDefault ? undefined : value;

function drainSpec({ drain }: PlannedStage): PlanSpecDrain | undefined {
  if (!drain) return undefined;
  const { timeout, gracePeriod, skipWaitForDeleteTimeout } = drain;
  return {
    force: unlessSucDefault(drain.force, false),
    ignoreDaemonSets: unlessSucDefault(drain.ignoreDaemonSets, true),
    deleteEmptydirData: unlessSucDefault(drain.deleteEmptyDirData, true),
    disableEviction: unlessSucDefault(drain.disableEviction, false),
    podSelector: drain.podSelector,
    // SUC would read a number as nanoseconds.
    timeout:
      timeout === undefined ? undefined : PlanSpecDrainTimeout.fromString(formatDuration(timeout)),
    gracePeriod: seconds(gracePeriod),
    skipWaitForDeleteTimeout: seconds(skipWaitForDeleteTimeout),
  };
}

/** SUC's window includes its last second, and never opens without `days`. */
const sucWindow = ({ days, start, end, timeZone }: Window): PlanSpecWindow => ({
  days: [...days],
  startTime: formatTime(start),
  endTime: formatTime(end - 1),
  timeZone,
});

function planManifest(
  config: RolloutConfig,
  name: string,
  requirements: readonly Requirement[],
  spec: PlanSpec,
): unknown {
  return Plan.manifest({
    metadata: { name, namespace: config.namespace, annotations: ARGO_CD_ANNOTATIONS },
    spec: {
      version: config.version,
      channel: config.channel,
      nodeSelector: {
        matchExpressions: requirements.map(({ key, operator, values }) => ({
          key,
          operator,
          values: values && [...values],
        })),
      },
      serviceAccountName: config.serviceAccountName,
      priorityClassName: config.priorityClassName,
      imagePullSecrets: pullSecretsOf(config),
      tolerations: [{ operator: 'Exists' }],
      // A deadline would count the time spent waiting for a turn.
      jobActiveDeadlineSecs: 0,
      ...spec,
    },
  });
}

function gatedSpec(config: RolloutConfig, { role }: PlannedStage): PlanSpec {
  const { etcdSnapshot } = config;
  const snapshots = etcdSnapshot !== false && role !== 'agent';
  return {
    concurrency: role === 'agent' ? WAITING_AGENTS : 1,
    prepare: gateContainer(config),
    upgrade: {
      image: imageOf('upgrade', config),
      command: snapshots ? snapshotThenUpgrade(etcdSnapshot.retention) : undefined,
    },
  };
}

function stockSpec(
  config: RolloutConfig,
  stage: PlannedStage,
  earlier: readonly PlannedStage[],
): PlanSpec {
  const image = imageOf('upgrade', config);
  return {
    concurrency: Number(stage.concurrency),
    postCompleteDelay: formatDuration(config.delay),
    window: config.window?.map(sucWindow)[0],
    prepare:
      earlier.length > 0
        ? { image, command: stockPrepare(earlier.map(({ plan }) => plan)) }
        : undefined,
    upgrade: { image },
  };
}

export function stagePlanManifest(
  config: RolloutConfig,
  stage: PlannedStage,
  earlier: readonly PlannedStage[],
): unknown {
  const spec = config.gate ? gatedSpec(config, stage) : stockSpec(config, stage, earlier);
  const drain = drainSpec(stage);
  return planManifest(config, stage.plan, stage.requirements, {
    ...spec,
    cordon: unlessSucDefault(stage.cordon, false),
    drain,
  });
}

/** It changes nothing, so `nodeSelector` does not narrow it; a server that has left the rollout may be dead, so it avoids those. */
export function verifyPlanManifest(config: RolloutConfig): unknown {
  const requirements = [
    ...stageRequirements('server'),
    { key: planLabel(config.planNames.server), operator: 'NotIn', values: ['disabled'] },
  ];
  return planManifest(config, config.planNames.verify, requirements, {
    concurrency: VERIFIERS,
    prepare: gateContainer(config),
    upgrade: {
      image: imageOf('gate', config),
      command: ['node', '--version'],
      securityContext: UNPRIVILEGED,
    },
  });
}

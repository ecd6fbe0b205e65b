import {
  Plan,
  PlanSpecDrainTimeout,
  type PlanSpec,
  type PlanSpecDrain,
  type PlanSpecWindow,
} from '../../imports/upgrade.cattle.io';
import { formatDuration } from '../rules/amounts';
import type { Requirement } from '../rules/model';
import {
  CONTROL_PLANE_LABEL,
  NO_PREEMPTION_CLASS,
  STAGES_ANNOTATION,
  VERIFIER_VARIABLE,
} from '../rules/names';
import { admissionRequirements, inRolloutOn } from '../rules/rollout/stages';
import { formatTime, type Window } from '../rules/schedule/window';
import { UNPRIVILEGED } from '../rules/security';
import { imageOf, pullSecretsOf, releaseImageOf } from './images';
import type { RolloutConfig } from './props/schema';
import { digestOf, type PlannedStage } from './stage-list';
import { stepsOf } from './step-list';
import { gatedUpgrade, stockPrepare } from './upgrade-commands';
import { windowsUpgrade } from './windows/container';

/** As many nodes as Kubernetes supports: it is the gate that limits them. */
const ANY_NUMBER = 5000;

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
  annotations: Record<string, string> = {},
): unknown {
  return Plan.manifest({
    metadata: {
      name,
      namespace: config.namespace,
      // SUC copies them to its Jobs and their pods.
      labels: config.podLabels,
      annotations: { ...ARGO_CD_ANNOTATIONS, ...annotations },
    },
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
      // A deadline would count the time spent waiting.
      jobActiveDeadlineSecs: 0,
      ...spec,
    },
  });
}

const upgradeImage = (config: RolloutConfig, version: string | undefined): string =>
  releaseImageOf('upgrade', config, version) ?? '';

function linuxUpgrade(
  config: RolloutConfig,
  mayTakeSnapshot: boolean,
  version = config.version,
): PlanSpec['upgrade'] {
  const { etcdSnapshot } = config;
  const retention = etcdSnapshot && mayTakeSnapshot ? etcdSnapshot.retention : undefined;
  return { image: upgradeImage(config, version), command: gatedUpgrade(retention) };
}

/** It has no cordon or drain, so SUC never lifts a cordon. */
function gatedSpec(config: RolloutConfig, { role }: PlannedStage): PlanSpec {
  if (role === 'windows') return { concurrency: ANY_NUMBER, upgrade: windowsUpgrade(config) };
  const isAgent = role === 'agent';
  return { concurrency: isAgent ? ANY_NUMBER : 1, upgrade: linuxUpgrade(config, !isAgent) };
}

function stockSpec(
  config: RolloutConfig,
  stage: PlannedStage,
  earlier: readonly PlannedStage[],
): PlanSpec {
  const image = upgradeImage(config, config.version);
  return {
    concurrency: Number(stage.concurrency),
    postCompleteDelay: formatDuration(config.delay),
    window: config.window?.map(sucWindow)[0],
    prepare:
      earlier.length > 0
        ? { image, command: stockPrepare(earlier.map(({ plan }) => plan)) }
        : undefined,
    upgrade: { image },
    cordon: stage.cordon || undefined,
    drain: drainSpec(stage),
  };
}

export function stagePlanManifest(
  config: RolloutConfig,
  stage: PlannedStage,
  stages: readonly PlannedStage[],
): unknown {
  const { plan, requirements } = stage;
  const earlier = stages.slice(0, stages.indexOf(stage));
  if (!config.gate)
    return planManifest(config, plan, requirements, stockSpec(config, stage, earlier));
  const admitted = [...requirements, ...admissionRequirements(config.namespace, plan)];
  return planManifest(config, plan, admitted, gatedSpec(config, stage), {
    [STAGES_ANNOTATION]: digestOf(stages, config.via),
  });
}

/** By name, the Plans for the steps of `via`. */
export function stepPlanManifests(
  config: RolloutConfig,
  stages: readonly PlannedStage[],
): [string, unknown][] {
  const { via, windowsNodes, namespace } = config;
  const annotations = { [STAGES_ANNOTATION]: digestOf(stages, via) };
  const planFor = (
    name: string,
    version: string,
    system: 'linux' | 'windows',
  ): [string, unknown] => {
    const requirements = [
      ...inRolloutOn(system),
      ...admissionRequirements(namespace, name, version),
    ];
    const upgrade =
      system === 'linux' ? linuxUpgrade(config, true, version) : windowsUpgrade(config, version);
    const spec = { version, concurrency: ANY_NUMBER, upgrade };
    return [name, planManifest(config, name, requirements, spec, annotations)];
  };
  return stepsOf(via, windowsNodes !== false).flatMap(({ version, plan, windowsPlan }) => [
    planFor(plan, version, 'linux'),
    ...(windowsPlan ? [planFor(windowsPlan, version, 'windows')] : []),
  ]);
}

/** It needs no admission, so a new version makes it incomplete at once, even if the gate is down. */
export function verifyPlanManifest(config: RolloutConfig): unknown {
  const servers = [{ key: CONTROL_PLANE_LABEL, operator: 'Exists' }];
  return planManifest(config, config.planNames.verify, servers, {
    concurrency: 1,
    priorityClassName: NO_PREEMPTION_CLASS,
    upgrade: {
      image: imageOf('gate', config),
      // It never ends: the gate removes it once every node has settled.
      command: ['node', '--eval', 'setInterval(() => {}, 1e9)'],
      envs: [{ name: VERIFIER_VARIABLE, value: 'true' }],
      securityContext: UNPRIVILEGED,
    },
  });
}

import { createHash } from 'node:crypto';
import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import {
  APP_NAME_LABEL,
  GATE_NAME,
  GATE_VARIABLE,
  METRICS_PORT,
  NO_PREEMPTION_CLASS,
  SETTINGS_CONFIG_MAP,
  SETTINGS_KEY,
} from '../rules/names';
import { DAY_SECONDS, DAYS } from '../rules/schedule/window';
import { UNPRIVILEGED } from '../rules/security';
import { SETTINGS_FORMAT, type Settings } from '../rules/state/settings';
import { fromField } from './controller-env';
import type { PodParts } from './controller-trust';
import { EMBEDDED } from './embedded';
import { imageOf, pullSecretsOf } from './images';
import { METRICS_PORT_NAME } from './monitoring';
import { onServers } from './on-servers';
import type { GateConfig, RolloutConfig } from './props/schema';
import { resourcesOf } from './resources';
import { digestOf, type PlannedStage } from './stage-list';
import { stepsOf } from './step-list';
import { webhookParts } from './webhooks';

const CODE_FOLDER = '/run/gate';
const CODE_FILE = 'main.js';
const ALL_DAY_UTC = { days: DAYS, start: 0, end: DAY_SECONDS, timeZone: 'UTC' };
/** The highest that a class of one's own may have. */
const HIGHEST_PRIORITY = 1_000_000_000;
/** A server's restart seldom makes it NotReady, and a second gate would do no harm. */
const LEAVE_DEAD_NODE_SECONDS = 30;

let code: { readonly text: string; readonly hash: string } | undefined;

function gateCode(): NonNullable<typeof code> {
  if (code) return code;
  const text = EMBEDDED.gate;
  return (code = { text, hash: createHash('sha256').update(text).digest('hex') });
}

export function gateCodeManifest({ namespace }: RolloutConfig): unknown {
  // Flux would read JavaScript's template literals as variables.
  const annotations = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
  return k8s.KubeConfigMap.manifest({
    metadata: { name: GATE_NAME, namespace, annotations },
    data: { [CODE_FILE]: gateCode().text },
  });
}

export function gateSettingsManifest(
  config: RolloutConfig,
  gate: GateConfig,
  stages: readonly PlannedStage[],
): unknown {
  const settings: Settings = {
    format: SETTINGS_FORMAT,
    version: config.version,
    channel: config.channel,
    via: stepsOf(config.via, config.windowsNodes !== false),
    paused: config.paused,
    stages: stages.map(({ plan, name, concurrency, cordon, drain, soak, approval }) => ({
      plan,
      name,
      concurrency,
      cordon,
      drain: drain || undefined,
      soakMs: soak,
      approval: approval || undefined,
    })),
    stagesDigest: digestOf(stages, config.via),
    verifyPlan: config.planNames.verify,
    settleMs: gate.settle,
    timeoutMs: gate.timeout,
    windows: config.window ?? (config.blackoutDates.length > 0 ? [ALL_DAY_UTC] : []),
    blackouts: config.blackoutDates,
    ignore: gate.ignore,
    waiveStops: gate.waiveStops,
    waiveHostChecks: gate.waiveHostChecks,
    waitFor: gate.waitFor,
    waitForPods: gate.waitForPods,
    kuredDaemonSet: gate.kuredDaemonSet,
    hooks: config.hooks,
    etcdSnapshot: config.etcdSnapshot !== false,
    imagePullPolicy: config.imagePullPolicy,
    runtimeImages: config.images.runtime === undefined ? undefined : [config.images.runtime].flat(),
    podLabels: config.podLabels,
    podResources: config.resources.jobs,
  };
  // Escaped, a `$` in the user's text is safe from Flux's substitution.
  const json = JSON.stringify(settings, undefined, 2).replaceAll('$', '\\u0024');
  return k8s.KubeConfigMap.manifest({
    metadata: { name: SETTINGS_CONFIG_MAP, namespace: config.namespace },
    data: { [SETTINGS_KEY]: `${json}\n` },
  });
}

export function priorityClassManifest(): unknown {
  return k8s.KubePriorityClass.manifest({
    metadata: { name: NO_PREEMPTION_CLASS },
    value: HIGHEST_PRIORITY,
    preemptionPolicy: 'Never',
    description: 'For the pods of an RKE2 rollout that only check or wait.',
  });
}

function gateContainer(config: RolloutConfig, webhooks: PodParts): k8s.Container {
  return {
    name: 'gate',
    image: imageOf('gate', config),
    imagePullPolicy: config.imagePullPolicy,
    // Without the flags, V8 keeps more in reserve than a large cluster takes.
    command: [
      'node',
      '--max-semi-space-size=2',
      '--heap-growing-percent=10',
      '--expose-gc',
      `${CODE_FOLDER}/${CODE_FILE}`,
    ],
    env: [fromField(GATE_VARIABLE.podAddress, 'status.podIP'), ...webhooks.env],
    ports: [{ name: METRICS_PORT_NAME, containerPort: METRICS_PORT, protocol: 'TCP' }],
    resources: resourcesOf(config.resources.gate),
    securityContext: UNPRIVILEGED,
    volumeMounts: [{ name: 'code', mountPath: CODE_FOLDER, readOnly: true }, ...webhooks.mounts],
  };
}

export function gateDeploymentManifest(config: RolloutConfig): unknown {
  const labels = { [APP_NAME_LABEL]: GATE_NAME };
  const webhooks = webhookParts(config);
  const annotations = { 'rke2-upgrade/code': gateCode().hash };
  // Recreate would wait for ever for a pod on a dead node, and a surge for a second server.
  const rollingUpdate = {
    maxSurge: k8s.IntOrString.fromNumber(0),
    maxUnavailable: k8s.IntOrString.fromNumber(1),
  };
  return k8s.KubeDeployment.manifest({
    metadata: { name: GATE_NAME, namespace: config.namespace, labels },
    spec: {
      selector: { matchLabels: labels },
      strategy: { type: 'RollingUpdate', rollingUpdate },
      template: {
        metadata: { labels: { ...config.podLabels, ...labels }, annotations },
        spec: {
          ...onServers(GATE_NAME, LEAVE_DEAD_NODE_SECONDS),
          serviceAccountName: GATE_NAME,
          priorityClassName: NO_PREEMPTION_CLASS,
          imagePullSecrets: pullSecretsOf(config),
          containers: [gateContainer(config, webhooks)],
          volumes: [{ name: 'code', configMap: { name: GATE_NAME } }, ...webhooks.volumes],
        },
      },
    },
  });
}

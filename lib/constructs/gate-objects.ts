import { readFileSync } from 'node:fs';
import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import type { PlanSpecPrepare } from '../../imports/upgrade.cattle.io';
import { GATE_CODE_VARIABLE, SETTINGS_CONFIG_MAP, SETTINGS_KEY } from '../rules/names';
import { UNPRIVILEGED } from '../rules/security';
import { SETTINGS_FORMAT, type Settings } from '../rules/state/settings';
import { DAY_SECONDS, DAYS } from '../rules/schedule/window';
import { imageOf } from './images';
import type { GateConfig, RolloutConfig } from './props/schema';
import type { PlannedStage } from './stage-list';

const CODE_CONFIG_MAP = 'rke2-upgrade-gate';
const CODE_KEY = 'gate.js';
const ALL_DAY_UTC = { days: DAYS, start: 0, end: DAY_SECONDS, timeZone: 'UTC' };

let code: string | undefined;

export function gateCodeManifest({ namespace }: RolloutConfig): unknown {
  code ??= readFileSync(require.resolve('cdk8s-rke2-upgrade/gate'), 'utf8');
  // Flux would read JavaScript's template literals as variables.
  const annotations = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
  return k8s.KubeConfigMap.manifest({
    metadata: { name: CODE_CONFIG_MAP, namespace, annotations },
    data: { [CODE_KEY]: code },
  });
}

export function gateSettingsManifest(
  config: RolloutConfig,
  gate: GateConfig,
  stages: readonly PlannedStage[],
): unknown {
  const settings: Settings = {
    format: SETTINGS_FORMAT,
    paused: config.paused,
    stages: stages.map(({ plan, concurrency, soak }) => ({ plan, concurrency, soakMs: soak })),
    verifyPlan: config.planNames.verify,
    settleMs: gate.settle,
    timeoutMs: gate.timeout,
    windows: config.window ?? (config.blackoutDates.length > 0 ? [ALL_DAY_UTC] : []),
    blackouts: config.blackoutDates,
    ignore: gate.ignore,
    waiveStops: gate.waiveStops,
    waitFor: gate.waitFor,
    etcdSnapshot: config.etcdSnapshot !== false,
    imagePullPolicy: config.imagePullPolicy,
  };
  // Escaped, a `$` in the user's text is safe from Flux's substitution.
  const json = JSON.stringify(settings, undefined, 2).replaceAll('$', '\\u0024');
  return k8s.KubeConfigMap.manifest({
    metadata: { name: SETTINGS_CONFIG_MAP, namespace: config.namespace },
    data: { [SETTINGS_KEY]: `${json}\n` },
  });
}

/** The code comes through `valueFrom`, which is never `$`-expanded, and stays off the command line, which the upgrade script searches. */
export function gateContainer(config: RolloutConfig): PlanSpecPrepare {
  return {
    image: imageOf('gate', config),
    command: [
      'node',
      '--max-semi-space-size=2',
      '--eval',
      `eval(process.env.${GATE_CODE_VARIABLE})`,
    ],
    envs: [
      {
        name: GATE_CODE_VARIABLE,
        valueFrom: { configMapKeyRef: { name: CODE_CONFIG_MAP, key: CODE_KEY } },
      },
    ],
    securityContext: UNPRIVILEGED,
  };
}

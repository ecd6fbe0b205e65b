import type * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { formatDuration } from '../rules/amounts';
import { SUC_LABEL } from '../rules/names';
import { literal } from '../rules/wording';
import { imageOf } from './images';
import type { ControllerConfig } from './props/schema';

/** A finished Job uncordons its node again at each event, so it should not linger; SUC still has to see it finish. */
const FINISHED_JOB_SECONDS = 120;
/** The first pod often dies with the runtime that it restarts. */
const JOB_RETRIES = 99;

// Without apiVersion, a server-side apply over upstream's install conflicts.
export const fromField = (name: string, fieldPath: string): k8s.EnvVar => ({
  name,
  valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath } },
});

export function proxyEnv(
  { proxy }: Pick<ControllerConfig, 'proxy'>,
  translate = (entry: string): string[] => [entry],
): k8s.EnvVar[] {
  if (!proxy) return [];
  const addresses = Object.entries({
    HTTPS_PROXY: proxy.httpsProxy,
    HTTP_PROXY: proxy.httpProxy,
  }).flatMap(([name, address]): k8s.EnvVar[] => {
    if (address === undefined) return [];
    return [
      typeof address === 'string'
        ? { name, value: literal(address) }
        : { name, valueFrom: { secretKeyRef: { name: address.secretName, key: address.key } } },
    ];
  });
  // The kubelet fills in the API server's address, so it is covered whatever the service CIDR is.
  const direct = [
    '$(KUBERNETES_SERVICE_HOST)',
    'localhost',
    '127.0.0.1',
    '.svc',
    '.cluster.local',
    ...proxy.clusterCidr.split(','),
    ...proxy.serviceCidr.split(','),
    ...proxy.noProxy,
  ].flatMap(translate);
  return [...addresses, { name: 'NO_PROXY', value: [...new Set(direct)].join(',') }];
}

/** The settings are in the pod itself, so that changing one restarts the controller. */
export function controllerEnv(config: ControllerConfig): k8s.EnvVar[] {
  const settings = {
    CONTROLLER_DEBUG: String(config.debug),
    CONTROLLER_LEADER_ELECT: 'true',
    JOB_BACKOFF_LIMIT: String(JOB_RETRIES),
    JOB_IMAGE_PULL_POLICY: config.imagePullPolicy,
    JOB_KUBECTL_IMAGE: imageOf('kubectl', config),
    // SUC gives a Windows node no Job while this is empty, and pulls it only for a cordon or a drain.
    JOB_KUBECTL_IMAGE_WINDOWS: imageOf('kubectl', config),
    JOB_TTL_SECONDS_AFTER_FINISH: String(FINISHED_JOB_SECONDS),
    PLAN_POLLING_INTERVAL: formatDuration(config.pollingInterval),
  };
  return [
    fromField('SYSTEM_UPGRADE_CONTROLLER_NAME', `metadata.labels['${SUC_LABEL.controller}']`),
    fromField('SYSTEM_UPGRADE_CONTROLLER_NAMESPACE', 'metadata.namespace'),
    fromField('SYSTEM_UPGRADE_CONTROLLER_NODE_NAME', 'spec.nodeName'),
    ...Object.entries(settings).map(([name, value]) => ({ name: `SYSTEM_UPGRADE_${name}`, value })),
    ...proxyEnv(config),
  ];
}

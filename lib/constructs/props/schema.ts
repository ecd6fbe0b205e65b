import * as v from 'valibot';
import { DEFAULT_NAMESPACE } from '../../rules/names';
import { DEFAULT_TIMEOUT } from '../../rules/state/settings';
import { STOPS } from '../../rules/versions/upgrade-path';
import { DAY_SECONDS, DAYS } from '../../rules/schedule/window';
import { caBundle } from './ca-bundle';
import {
  either,
  filledList,
  flag,
  flagOr,
  list,
  oneOf,
  options,
  text,
  vetted,
  wholeNumber,
} from './combinators';
import type { RollingRke2UpgradeProps } from './types';
import * as value from './values';
import { waitFor } from './wait-for';

const { optional } = v;

const drain = options({
  timeout: optional(value.duration),
  gracePeriod: optional(value.wholeSeconds),
  force: optional(flag),
  ignoreDaemonSets: optional(flag),
  deleteEmptyDirData: optional(flag),
  disableEviction: optional(flag),
  skipWaitForDeleteTimeout: optional(value.wholeSeconds),
  podSelector: optional(value.selector),
});

const stage = { cordon: optional(flag), drain: optional(flagOr(drain)) };
const agents = {
  ...stage,
  concurrency: optional(value.concurrency),
  maxWaiting: optional(wholeNumber('use a whole number from 1')),
};

const pool = options({
  name: v.pipe(
    value.dnsLabel,
    v.maxLength(58, "use at most 58 characters, since its Plan's name adds '-plan'"),
  ),
  nodeLabel: options({ key: value.labelKey, values: filledList(value.labelValue) }),
  soak: optional(value.duration),
  ...agents,
});

const gate = v.pipe(
  options({
    settle: optional(
      value.durationOver(
        0,
        "use more than 0, such as '30s': pod status is stale just after a kubelet restarts",
      ),
      '30s',
    ),
    timeout: optional(value.duration, DEFAULT_TIMEOUT),
    ignore: optional(
      list(text(/^[-a-z0-9]+\/(\*|[-a-z0-9.]+)$/, "use 'namespace/name' or 'namespace/*'")),
      [],
    ),
    waitFor: optional(list(waitFor), []),
    waiveStops: optional(list(oneOf(STOPS.map(({ name }) => name))), []),
  }),
  vetted(({ settle, timeout }) =>
    timeout > settle
      ? undefined
      : 'make timeout longer than settle, or every node would halt the rollout',
  ),
);

const window = v.pipe(
  options({
    days: optional(filledList(oneOf(DAYS)), [...DAYS]),
    start: optional(value.timeOfDay, '00:00'),
    end: optional(value.timeOfDay, '24:00'),
    timeZone: optional(value.timeZone),
  }),
  vetted(({ start, end }) =>
    start === end || start === DAY_SECONDS
      ? 'give a start before 24:00 and a different end; for whole days, leave both out'
      : undefined,
  ),
  v.transform((given) => ({
    ...given,
    end: given.end || DAY_SECONDS,
    timeZone: given.timeZone ?? 'UTC',
  })),
);

const proxy = v.pipe(
  options({
    httpsProxy: optional(value.proxyAddress),
    httpProxy: optional(value.proxyAddress),
    noProxy: optional(
      list(text(/^[-\w.:/*[\]]+$/, "give one host, domain or CIDR in each entry, such as '.corp'")),
      [],
    ),
    clusterCidr: optional(value.cidrs, '10.42.0.0/16'),
    serviceCidr: optional(value.cidrs, '10.43.0.0/16'),
  }),
  vetted(({ httpsProxy, httpProxy }) => ((httpsProxy ?? httpProxy) ? undefined : 'add httpsProxy')),
);

const installation = {
  namespace: optional(value.dnsLabel, DEFAULT_NAMESPACE),
  proxy: optional(proxy),
  caBundle: optional(caBundle),
  registry: optional(value.registry),
  images: optional(
    options({
      controller: optional(value.taggedImage),
      kubectl: optional(value.taggedImage),
      upgrade: optional(value.untaggedImage),
      gate: optional(value.taggedImage),
    }),
  ),
  imagePullSecrets: optional(list(value.objectName)),
  imagePullPolicy: optional(oneOf(['Always', 'IfNotPresent', 'Never'])),
};

const controller = {
  pollingInterval: optional(
    value.durationOver(60_000, "use more than '1m': SUC ignores anything shorter"),
  ),
  hostCertificates: optional(flag),
  debug: optional(flag),
};

const planNames = options({
  etcd: optional(value.dnsLabel, 'etcd-plan'),
  server: optional(value.dnsLabel, 'server-plan'),
  agent: optional(value.dnsLabel, 'agent-plan'),
  verify: optional(value.dnsLabel, 'verify-plan'),
});

const rolloutEntries = {
  version: optional(value.version),
  channel: optional(value.channel),
  nodeSelector: optional(value.selector),
  servers: optional(
    options({
      ...stage,
      concurrency: optional(
        v.literal(1, 'use 1: two servers down at once can cost etcd its quorum'),
      ),
    }),
    {},
  ),
  agents: optional(options(agents), {}),
  pools: optional(list(pool), []),
  gate: optional(
    v.pipe(
      flagOr(gate),
      v.transform((given) => (given === true ? v.parse(gate, {}) : given)),
    ),
    true,
  ),
  delay: optional(value.duration, '2m'),
  window: optional(
    either(
      Array.isArray,
      filledList(window),
      v.pipe(
        window,
        v.transform((one) => [one]),
      ),
    ),
  ),
  blackoutDates: optional(list(value.blackout), []),
  paused: optional(flag, false),
  etcdSnapshot: optional(
    flagOr(options({ retention: optional(wholeNumber('use a whole number from 1')) })),
    true,
  ),
  controller: optional(flagOr(options(controller)), true),
  crd: optional(flag),
  planNames: optional(planNames, {}),
  serviceAccountName: optional(value.objectName, 'system-upgrade'),
  priorityClassName: optional(value.objectName, 'system-node-critical'),
  ...installation,
} satisfies Record<keyof RollingRke2UpgradeProps, v.GenericSchema>;

export const rolloutSchema = options(rolloutEntries);
export const controllerSchema = options({ ...installation, ...controller });

/** Props once checked, with defaults filled in and durations in milliseconds. */
export type RolloutConfig = v.InferOutput<typeof rolloutSchema>;
export type ControllerConfig = v.InferOutput<typeof controllerSchema>;
export type GateConfig = v.InferOutput<typeof gate>;
export type StageConfig = RolloutConfig['agents'];

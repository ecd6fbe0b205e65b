import type {
  Controller,
  CountOrPercent,
  DisruptionBudget,
  KuredLock,
  Labels,
} from '../rules/model';
import { conditionOf, isIgnored, type Raw } from './shapes';

interface Container {
  readonly image?: string;
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  readonly env?: readonly { readonly name: string; readonly value?: string }[];
}

type RawController = Raw<
  {
    replicas: number;
    strategy: { rollingUpdate?: { maxUnavailable?: CountOrPercent } };
    updateStrategy: { type?: string };
    template: { metadata?: { labels?: Labels }; spec?: { containers?: Container[] } };
  },
  {
    observedGeneration: number;
    replicas: number;
    readyReplicas: number;
    updatedReplicas: number;
    desiredNumberScheduled: number;
    currentNumberScheduled: number;
    updatedNumberScheduled: number;
    numberReady: number;
  }
>;

const KURED_LOCK = 'weave.works/kured-node-lock';

function kuredSetting({ command = [], args = [], env }: Container, flag: string) {
  const variable = `KURED_${flag.toUpperCase().replaceAll('-', '_')}`;
  const fromFlag = new RegExp(`--${flag}[= ](\\S+)`).exec([...command, ...args].join(' '))?.[1];
  return env?.find(({ name }) => name === variable)?.value ?? fromFlag;
}

function kuredLockOf({ metadata, spec }: RawController): KuredLock | undefined {
  const { annotations = {}, resourceVersion = '' } = metadata;
  const kured = spec?.template?.spec?.containers?.find(({ image, command = [] }) =>
    [image, command[0]].some((name = '') => /(^|\/)kured([:@]|$)/.test(name)),
  );
  if (!kured && metadata.name !== 'kured' && !(KURED_LOCK in annotations)) return undefined;
  const annotation = kuredSetting(kured ?? {}, 'lock-annotation') ?? KURED_LOCK;
  const slots = Number(kuredSetting(kured ?? {}, 'concurrency')) || 1;
  return { annotation, value: annotations[annotation], slots, resourceVersion };
}

const updatesOnDelete = ({ spec }: RawController): boolean =>
  spec?.updateStrategy?.type === 'OnDelete';

function isRolling({ metadata, status = {} }: RawController): boolean {
  const isUnread = (status.observedGeneration ?? 0) < (metadata.generation ?? 0);
  const present = status.currentNumberScheduled ?? status.replicas ?? 0;
  const updated = status.updatedNumberScheduled ?? status.updatedReplicas ?? 0;
  return isUnread || updated < present;
}

export function toController(raw: RawController, kind: string): Controller {
  const { metadata, spec, status } = raw;
  const failure = conditionOf(raw, 'ReplicaFailure');
  return {
    namespace: metadata.namespace ?? '',
    name: metadata.name,
    desired: spec?.replicas ?? status?.desiredNumberScheduled ?? 1,
    ready: status?.readyReplicas ?? status?.numberReady ?? 0,
    refusal: failure?.status === 'True' ? failure.message : undefined,
    maxUnavailable: spec?.strategy?.rollingUpdate?.maxUnavailable,
    ignored: isIgnored(raw),
    images: spec?.template?.spec?.containers?.map(({ image = '' }) => image) ?? [],
    podLabels: spec?.template?.metadata?.labels ?? {},
    release: metadata.annotations?.['meta.helm.sh/release-name'],
    isRolling: !updatesOnDelete(raw) && isRolling(raw),
    updatesOnDelete: updatesOnDelete(raw),
    kuredLock: kind === 'DaemonSet' ? kuredLockOf(raw) : undefined,
  };
}

type RawBudget = Raw<
  Pick<DisruptionBudget, 'selector' | 'minAvailable' | 'maxUnavailable'> & {
    unhealthyPodEvictionPolicy: string;
  },
  { expectedPods: number }
>;

export function toDisruptionBudget(raw: RawBudget): DisruptionBudget {
  const { selector, minAvailable, maxUnavailable, unhealthyPodEvictionPolicy } = raw.spec ?? {};
  return {
    namespace: raw.metadata.namespace ?? '',
    name: raw.metadata.name,
    selector,
    minAvailable,
    maxUnavailable,
    owned: Boolean(raw.metadata.ownerReferences?.length),
    ignored: isIgnored(raw),
    freesUnreadyPods: unhealthyPodEvictionPolicy === 'AlwaysAllow',
    expectedPods: raw.status?.expectedPods ?? 0,
    hasFailedToSync: conditionOf(raw, 'DisruptionAllowed')?.reason === 'SyncFailed',
  };
}

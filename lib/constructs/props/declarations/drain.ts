import type * as v from 'valibot';
import { flag, oneOf } from '../combinators';
import { optional, options } from '../declare';
import * as value from '../values';
import { selector } from './selector';

export const drain = options('DrainOptions', {
  when: optional(oneOf(['always', 'minor']), {
    summary: "With `'minor'`, a node is drained only on its way to another minor version.",
    default: 'always',
  }),
  timeout: optional(value.duration, {
    summary:
      "How long a node's drain may take. After that the gate halts the rollout until the drain " +
      "ends; a stock Plan's Job tries again.",
    defaultText: 'no limit',
  }),
  gracePeriod: optional(value.wholeSeconds, {
    summary: 'The time that each pod gets to stop.',
    defaultText: "each pod's own",
  }),
  force: optional(flag, {
    summary: 'Also delete pods that no controller would recreate.',
    default: false,
  }),
  ignoreDaemonSets: optional(flag, {
    summary: 'Go on although DaemonSet pods remain.',
    default: true,
  }),
  deleteEmptyDirData: optional(flag, {
    summary: 'Also evict pods that have `emptyDir` volumes, whose data is lost.',
    default: true,
  }),
  disableEviction: optional(flag, {
    summary: 'Delete pods instead of evicting them, which bypasses PodDisruptionBudgets.',
    default: false,
  }),
  skipWaitForDeleteTimeout: optional(value.wholeSeconds, {
    summary: 'Stop waiting for a pod that has been terminating for this long.',
    defaultText: 'keep waiting',
  }),
  podSelector: optional(selector, { summary: 'Drain only these pods.', defaultText: 'all pods' }),
});

export type DrainConfig = v.InferOutput<typeof drain>;

/** What keeps the gate from looking at a rollout at all. It then changes nothing but its Plans' condition. */
import type { Hold } from '../hold';
import type { Plan } from '../model';
import { LEDGER_CONFIG_MAP, SETTINGS_CONFIG_MAP } from '../names';
import type { Reading } from '../state/json';
import { secondRolloutHold } from './agreement';

/** Longer than a commit takes to be applied, with the gate that can read it. */
const UNUSABLE_SETTINGS_MS = 300_000;

/**
 * A standstill that lasts needs a person: a restart that takes the API server away for good is the worst of halts.
 * `patienceMs` is how long the node under way may take, if there is one.
 */
export function afterStandingStill(hold: Hold, forMs: number, patienceMs = Infinity): Hold {
  const limitMs = hold.id === 'settings' ? Math.min(patienceMs, UNUSABLE_SETTINGS_MS) : patienceMs;
  return forMs > limitMs ? { ...hold, needsPerson: true } : hold;
}

export function standstillHold(
  namespace: string,
  allPlans: readonly Plan[],
  settings: Reading<unknown>,
  ledger: Reading<unknown>,
): Hold | undefined {
  const second = secondRolloutHold(allPlans, namespace);
  if (second) return second;
  if (settings.kind !== 'read') {
    const problem = settings.kind === 'newer' ? 'a later release wrote it' : settings.problem;
    return {
      id: 'settings',
      reason: `the ConfigMap ${SETTINGS_CONFIG_MAP} cannot be used (${problem}).`,
      advice: 'Apply all of the manifests, as they are synthesized.',
    };
  }
  if (ledger.kind !== 'newer') return undefined;
  return {
    id: 'ledger',
    reason: `a later release of the library wrote ${LEDGER_CONFIG_MAP}.`,
    advice: 'Synthesize with that release again.',
    needsPerson: true,
  };
}

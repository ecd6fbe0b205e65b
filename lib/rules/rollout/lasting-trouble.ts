/** Nothing in the cluster dates a pod that is missing, keeps crashing or was never replaced, so the gate times those itself. */
import { describeRef, type Hold, type HoldId } from '../hold';
import type { Timers } from '../state/timers';
import type { Rollout } from './rollout';

/** The blocker of these is a node in trouble. */
const OF_TROUBLE: readonly HoldId[] = ['server-unhealthy', 'not-ready'];

/** Past `gate.timeout`, such a wait needs a person. A node under way has its own limit. */
export function withLastingTrouble(
  { claims, settings }: Rollout,
  holds: ReadonlyMap<string, Hold>,
  timers: Timers,
): Map<string, Hold> {
  const hasLasted = ({ id, blocker, isUndated = false }: Hold): boolean => {
    if (!blocker) return false;
    const isTimed = isUndated || (OF_TROUBLE.includes(id) && !claims.has(blocker.name));
    return isTimed && timers.hasHeld(`trouble ${describeRef(blocker)}`, settings.timeoutMs);
  };
  return new Map(
    [...holds].map(([name, hold]) => [
      name,
      hasLasted(hold) ? { ...hold, needsPerson: true } : hold,
    ]),
  );
}

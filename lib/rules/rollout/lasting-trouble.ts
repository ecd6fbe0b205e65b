/** Nothing in the cluster dates a missing static pod, or one that was never replaced, so the gate times those itself. */
import type { Hold, HoldId } from '../hold';
import type { Timers } from '../state/timers';
import type { Rollout } from './rollout';

/** The blocker of these is a node in trouble. */
const OF_TROUBLE: readonly HoldId[] = ['server-unhealthy', 'not-ready'];

/** Past `gate.timeout`, a wait for a node in trouble needs a person. A node under way has its own limit. */
export function withLastingTrouble(
  { claims, settings }: Rollout,
  holds: ReadonlyMap<string, Hold>,
  timers: Timers,
): Map<string, Hold> {
  const hasLasted = ({ id, blocker }: Hold): boolean =>
    OF_TROUBLE.includes(id) &&
    blocker !== undefined &&
    !claims.has(blocker.name) &&
    timers.hasHeld(`trouble ${blocker.name}`, settings.timeoutMs);
  return new Map(
    [...holds].map(([name, hold]) => [
      name,
      hasLasted(hold) ? { ...hold, needsPerson: true } : hold,
    ]),
  );
}

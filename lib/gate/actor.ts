import { ApiError, hasStatus, messageOf, type Api } from '../kube/api';
import type { RawObject } from '../kube/shapes';
import { checkPodName } from '../rules/hosts/check-pods';
import type { Action } from '../rules/rollout/actions';
import { requestFor } from './requests';

/** The rules ask again until they see the result, and an eviction may be refused for a long time. */
const REPEAT_AFTER_MS = 2000;
const LONGEST_REFUSAL = 600;
const AT_ONCE = 16;

const isRefusal = (error: unknown): boolean =>
  [400, 403, 422].some((status) => hasStatus(error, status));

function podNameOf(action: Action): string | undefined {
  if (action.type === 'check-host') return checkPodName(action.node);
  return action.type === 'run-hook' ? action.podName : undefined;
}

function keyOf(action: Action): string {
  switch (action.type) {
    case 'change-node':
      return `${action.node.uid} ${action.node.resourceVersion}`;
    case 'check-host':
      return `${action.node.uid} ${action.version}`;
    case 'run-hook':
      return action.podName;
    case 'set-conditions':
      return `${action.plan.uid} ${action.conditions.length} ${action.conditions[0]?.reason}`;
    case 'set-kured-lock':
      return `kured ${action.lock.resourceVersion}`;
    case 'delete-job':
      return action.job.uid;
    default:
      return action.pod.uid;
  }
}

/** Carries out actions, and none more often than is of use. */
export class Actor {
  /** See `Observed.refusedPods`. */
  readonly refusedPods = new Map<string, string>();
  private readonly triedAt = new Map<string, number>();

  constructor(
    private readonly api: Api,
    private readonly onDone: (action: Action, answer: RawObject) => void,
  ) {}

  /** Those that have not just been tried. */
  due(actions: readonly Action[]): Action[] {
    for (const [key, at] of this.triedAt)
      if (performance.now() - at > REPEAT_AFTER_MS) this.triedAt.delete(key);
    return actions.filter((action) => !this.triedAt.has(keyOf(action)));
  }

  /** One failure stops none of the others. Returns the failures. */
  async perform(actions: readonly Action[]): Promise<unknown[]> {
    const failures: unknown[] = [];
    const queue = actions.values();
    const work = async (): Promise<void> => {
      for (const action of queue) await this.attempt(action).catch((error) => failures.push(error));
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return failures;
  }

  private async attempt(action: Action): Promise<void> {
    const { verb, path, body } = requestFor(action, this.api.now());
    const podName = podNameOf(action);
    this.triedAt.set(keyOf(action), performance.now());
    try {
      this.onDone(action, await this.api.write(verb, path, body));
      if (podName) this.refusedPods.delete(podName);
    } catch (error) {
      if (podName && isRefusal(error)) {
        this.refusedPods.set(podName, messageOf(error).slice(0, LONGEST_REFUSAL));
        return;
      }
      const hasChanged = hasStatus(error, 409) || hasStatus(error, 404);
      const isRefusedByBudget = action.type === 'drain-pod' && hasStatus(error, 429);
      if (hasChanged && action.type === 'set-conditions') this.triedAt.delete(keyOf(action));
      if (hasChanged || isRefusedByBudget) return;
      throw error instanceof ApiError ? new ApiError(`${verb} ${path}: ${error.message}`) : error;
    }
  }
}

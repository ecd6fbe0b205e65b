import { ApiError, hasStatus, messageOf, type Api } from '../kube/api';
import type { RawObject } from '../kube/shapes';
import { checkPodName } from '../rules/hosts/check-pods';
import type { Action } from '../rules/rollout/actions';
import { requestFor } from './requests';

/** The rules ask again until they see the result, and an eviction may be refused for a long time. */
const REPEAT_AFTER_MS = 2000;
/** Longer than a request may take. */
const FAILURE_KEPT_MS = 60_000;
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

function forgetOlderThan(ms: number, times: Map<string, number>): void {
  for (const [key, at] of times) if (performance.now() - at > ms) times.delete(key);
}

/** Carries out actions, and none more often than is of use. */
export class Actor {
  /** See `Observed.refusedPods`. */
  readonly refusedPods = new Map<string, string>();
  private readonly triedAt = new Map<string, number>();
  private readonly failedAt = new Map<string, number>();

  constructor(
    private readonly api: Api,
    private readonly onDone: (action: Action, answer: RawObject) => void,
  ) {}

  /** Those that have not just been tried. */
  due(actions: readonly Action[]): Action[] {
    forgetOlderThan(REPEAT_AFTER_MS, this.triedAt);
    forgetOlderThan(FAILURE_KEPT_MS, this.failedAt);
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
    const request = `${verb} ${path}`;
    this.triedAt.set(keyOf(action), performance.now());
    try {
      this.onDone(action, await this.api.write(verb, path, body));
      this.failedAt.delete(request);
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
      if (!(error instanceof ApiError)) throw error;
      if (this.failsAgain(request)) throw new ApiError(`${request}: ${error.message}`);
    }
  }

  /** Every server's restart cuts some request short. That is no news, and would hide why nodes wait. */
  private failsAgain(request: string): boolean {
    const hasFailed = this.failedAt.has(request);
    this.failedAt.set(request, performance.now());
    return hasFailed;
  }
}

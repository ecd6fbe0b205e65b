import type { Task } from '../rules/rollout/rollout';

/** The task, and where the pod that runs it can be found. */
export interface PodTask extends Task {
  readonly namespace: string;
  readonly podUid: string;
}

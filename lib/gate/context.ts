import type { Api } from '../kube/api';
import type { LiveView } from '../kube/live-view';
import type { LedgerStore } from './ledger-store';
import { apiHold, type Observer } from './observer';
import type { Reporter } from './reporter';
import type { PodTask } from './task';

/** `proceed` lets the Job cordon and restart the node. Undefined means to look again. */
export type Outcome = 'proceed' | 'stop' | undefined;

/** What a gate works with, whether it guards a node or verifies the rollout. */
export interface Context {
  readonly api: Api;
  readonly task: PodTask;
  readonly view: LiveView;
  readonly ledgers: LedgerStore;
  readonly observer: Observer;
  readonly reporter: Reporter;
}

/** The rule's answer, unless it read something that is not loaded and current. */
export function ask<T>({ view, reporter }: Context, rule: () => T): T | undefined {
  const attempt = view.attempt(rule);
  if (attempt.complete) return attempt.value;
  return attempt.problem ? reporter.hold(apiHold(attempt.problem)) : undefined;
}

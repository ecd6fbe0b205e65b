import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type Api } from '../kube/api';
import { LiveView } from '../kube/live-view';
import { assignment } from '../rules/rollout/decide';
import { planNamed } from '../rules/rollout/rollout';
import type { Context, Outcome } from './context';
import { Guard } from './guard';
import { LedgerStore } from './ledger-store';
import { removeMirror } from './node-marks';
import { apiHold, Observer } from './observer';
import { Referee } from './referee';
import { Reporter } from './reporter';
import type { PodTask } from './task';
import { verify } from './verification';
import { Wakeup } from './wakeup';

/** Windows open and Leases go stale with no event to say so. */
const TICK_MS = 1000;
const RETRY_MS = 500;

/** Observes, closes the claims that have settled, and has its own part played, until the Job may go on or need not. */
export class Gate {
  private readonly wakeup = new Wakeup();
  private readonly context: Context;
  private readonly referee: Referee;
  private readonly guard: Guard;

  constructor(api: Api, task: PodTask) {
    const view = new LiveView(api, this.wakeup.signal);
    const ledgers = new LedgerStore(api, view, task.namespace);
    this.context = {
      api,
      task,
      view,
      ledgers,
      observer: new Observer(api, view, ledgers, task),
      reporter: new Reporter(api, task),
    };
    this.referee = new Referee(view, task);
    this.guard = new Guard(this.context);
  }

  async run(): Promise<Outcome> {
    for (;;) {
      try {
        const outcome = await this.step();
        if (outcome) return outcome;
      } catch (error) {
        this.referee.reset();
        this.context.reporter.hold(apiHold(messageOf(error)));
        await sleep(RETRY_MS);
      }
      this.context.view.closeUnused();
      await this.wakeup.next(Math.min(TICK_MS, this.referee.dueInMs));
    }
  }

  private async step(): Promise<Outcome> {
    const { api, task, ledgers, observer, reporter } = this.context;
    const seen = observer.observe();
    if (seen.kind !== 'rollout') {
      this.referee.reset();
      if (seen.kind === 'ledger-lost') await ledgers.recover(seen.ledgerVersion);
      else if (seen.hold) reporter.hold(seen.hold);
      return undefined;
    }
    const { rollout, ledgerVersion } = seen;
    reporter.planUid = planNamed(rollout, task.plan)?.uid;
    if (!assignment(rollout, task)) return this.guard.withdraw(rollout);

    const ruling = this.referee.review(rollout);
    if (ruling) {
      // Mirrors first: one left behind would bring its claim back if the ledger were lost.
      await Promise.all(ruling.ended.map((claim) => removeMirror(api, claim)));
      if (await ledgers.swap(ledgerVersion, ruling.ledger))
        ruling.messages.forEach((message) => reporter.log(message));
      return undefined;
    }
    return task.plan === rollout.settings.verifyPlan
      ? verify(this.context, rollout, ledgerVersion)
      : this.guard.act(rollout);
  }
}

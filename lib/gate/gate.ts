import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, type Api } from '../kube/api';
import { LiveView } from '../kube/live-view';
import { assignment, decide, hasStaleCordon, type Admission, type Decision } from '../rules/decide';
import type { Hold } from '../rules/hold';
import { imageChecksOf } from '../rules/image-check';
import type { Claim } from '../rules/ledger';
import { planLabel } from '../rules/names';
import { planNamed, type Rollout } from '../rules/rollout';
import { covers } from '../rules/stages';
import { verificationHold } from '../rules/verify';
import { asRelease, parseRelease } from '../rules/version';
import { needsImageCheck, startImageCheck } from './image-check';
import { LedgerStore } from './ledger-store';
import { markDone, markNotDone, mirrorClaim, removeMirror, uncordon } from './node-marks';
import { apiHold, Observer } from './observer';
import { Referee } from './referee';
import { Reporter } from './reporter';
import type { PodTask } from './task';
import { Wakeup } from './wakeup';

/** `proceed` lets the Job cordon and restart the node. */
export type Outcome = 'proceed' | 'stop';

/** Windows open and Leases expire with no event to say so. */
const TICK_MS = 1000;
const RETRY_MS = 500;
/** Gates that may all go at once stand back by this much for each turn that their workloads need less than the longest. */
const YIELD_STEP_MS = 25;
const LONGEST_CHAIN = 6;

/** Observes, asks the rules, and acts on their answer, until the node may go or need not. */
export class Gate {
  private readonly wakeup = new Wakeup();
  private readonly view: LiveView;
  private readonly ledgers: LedgerStore;
  private readonly observer: Observer;
  private readonly referee: Referee;
  private readonly reporter: Reporter;
  private subject: string;
  private markedDone = false;

  constructor(private readonly api: Api, private readonly task: PodTask) {
    this.view = new LiveView(api, this.wakeup.signal);
    this.ledgers = new LedgerStore(api, this.view, task.namespace);
    this.observer = new Observer(api, this.view, this.ledgers, task);
    this.referee = new Referee(this.view, task);
    this.reporter = new Reporter(api, task);
    this.subject = task.node;
  }

  async run(): Promise<Outcome> {
    for (;;) {
      try {
        const outcome = await this.step();
        if (outcome) return outcome;
      } catch (error) {
        this.referee.reset();
        this.hold(apiHold(messageOf(error)));
        await sleep(RETRY_MS);
      }
      this.view.closeUnused();
      await this.wakeup.next(Math.min(TICK_MS, this.referee.dueInMs));
    }
  }

  private async step(): Promise<Outcome | undefined> {
    const seen = this.observer.observe();
    if (seen.kind !== 'rollout') {
      this.referee.reset();
      if (seen.kind === 'ledger-lost') await this.ledgers.recover(seen.ledgerVersion);
      else if (seen.hold) this.hold(seen.hold);
      return undefined;
    }
    const { rollout, ledgerVersion } = seen;
    const plan = planNamed(rollout, this.task.plan);
    this.reporter.planUid = plan?.uid;
    if (!assignment(rollout, this.task)) return this.withdraw(rollout);

    const ruling = this.referee.review(rollout);
    if (ruling) {
      // Mirrors first: one left behind would bring its claim back if the ledger were lost.
      await Promise.all(ruling.ended.map((claim) => removeMirror(this.api, claim)));
      if (await this.ledgers.swap(ledgerVersion, ruling.ledger)) ruling.messages.forEach((message) => this.reporter.log(message));
      return undefined;
    }
    return this.task.plan === rollout.settings.verifyPlan ? this.verify(rollout, ledgerVersion) : this.guard(rollout);
  }

  private withdraw(rollout: Rollout): Outcome | undefined {
    // Exiting while SUC still lists the node would only make the Job start another pod.
    if (this.markedDone && planNamed(rollout, this.task.plan)?.applying.includes(this.task.node) && this.isMarkedDone(rollout)) return undefined;
    if (!this.markedDone) this.reporter.log(`${this.task.plan} no longer wants ${asRelease(this.task.version)} on ${this.task.node}.`);
    return 'stop';
  }

  private isMarkedDone(rollout: Rollout): boolean {
    const { node, plan, hash } = this.task;
    return rollout.view.node(node)?.labels[planLabel(plan)] === hash && planNamed(rollout, plan)?.latestHash === hash;
  }

  private async guard(rollout: Rollout): Promise<Outcome | undefined> {
    const { api, task } = this;
    const asked = this.ask(() => ({ staleCordon: hasStaleCordon(rollout, task.node), decision: decide(rollout, task) }));
    if (!asked) return undefined;
    const { staleCordon, decision } = asked;
    if (staleCordon) {
      await uncordon(api, task.node);
      this.reporter.log(`Lifted the cordon that an earlier target left on ${task.node}.`);
      return undefined;
    }
    switch (decision.verdict) {
      case 'withdrawn':
        return 'stop';
      case 'done':
        return this.recordDone(decision.pastTarget);
      case 'hold':
        await this.checkImage(rollout);
        return this.hold(decision.hold);
      case 'under-way':
        return (await this.observer.isUpToDate()) && this.decideAgain()?.decision.verdict === 'under-way' ? this.proceed(rollout, decision.claim, []) : undefined;
      case 'admit':
        return this.admit(rollout, decision);
    }
  }

  private async recordDone(pastTarget: boolean): Promise<undefined> {
    const { node, plan, hash, version } = this.task;
    await markDone(this.api, node, plan, hash);
    if (this.markedDone) return undefined;
    this.markedDone = true;
    if (pastTarget) await this.reporter.announce('Warning', 'PastTarget', `${node} runs a later version than ${asRelease(version)} and is left as it is.`);
    else this.reporter.log(`${node} already runs ${asRelease(version)}.`);
    return undefined;
  }

  private async checkImage(rollout: Rollout): Promise<void> {
    const { task } = this;
    const plan = planNamed(rollout, task.plan);
    const checks = this.view.attempt(() => imageChecksOf(this.view, task));
    if (!plan || !parseRelease(task.version) || !checks.complete || !needsImageCheck(checks.value, rollout.now)) return;
    await startImageCheck(this.api, task, plan, checks.value.length + 1, rollout.settings.imagePullPolicy);
  }

  private async admit(rollout: Rollout, { turnsLeft }: Admission): Promise<Outcome | undefined> {
    const hasRivals = (planNamed(rollout, this.task.plan)?.applying.length ?? 0) > 1;
    if (hasRivals) await sleep((Math.max(0, LONGEST_CHAIN - turnsLeft) + Math.random()) * YIELD_STEP_MS);
    if (this.decideAgain()?.decision.verdict !== 'admit' || !(await this.observer.isUpToDate())) return undefined;

    const { decision, ledgerVersion } = this.decideAgain() ?? {};
    if (decision?.verdict !== 'admit' || !ledgerVersion || !(await this.ledgers.swap(ledgerVersion, decision.ledger))) return undefined;
    return this.proceed(rollout, decision.claim, decision.notes);
  }

  private decideAgain(): { decision: Decision; ledgerVersion: string } | undefined {
    const seen = this.observer.observe();
    return seen.kind === 'rollout' ? this.ask(() => ({ decision: decide(seen.rollout, this.task), ledgerVersion: seen.ledgerVersion })) : undefined;
  }

  private async proceed(rollout: Rollout, claim: Claim, notes: readonly string[]): Promise<Outcome | undefined> {
    await mirrorClaim(this.api, claim);
    await this.reopenVerification(rollout);
    // Had the ledger been lost before the mirror was written, its rebuild would have missed this claim.
    if (!(await this.ledgers.confirms(claim))) return undefined;
    const message = [`Admitting ${claim.node} to ${asRelease(claim.version)}.`, ...notes].join(' ');
    await this.reporter.announce(notes.length > 0 ? 'Warning' : 'Normal', 'Admitted', message);
    return 'proceed';
  }

  /** A node that joins or opts in after the rollout was verified has to be watched too. */
  private async reopenVerification(rollout: Rollout): Promise<void> {
    const plan = planNamed(rollout, rollout.settings.verifyPlan);
    if (!plan || plan.applying.length > 0) return;
    const verified = rollout.view.nodes().find((node) => node.ready && covers(plan, node) && node.labels[planLabel(plan.name)] === plan.latestHash);
    if (verified) await markNotDone(this.api, verified.name, plan.name);
  }

  private async verify(rollout: Rollout, ledgerVersion: string): Promise<Outcome | undefined> {
    const { node, plan, version } = this.task;
    this.subject = plan;
    // Left in place, an earlier target's label would call a reverted, half-done rollout verified.
    if (rollout.view.node(node)?.labels[planLabel(plan)]) return markNotDone(this.api, node, plan).then(() => undefined);

    const asked = this.ask(() => ({ hold: verificationHold(rollout, version) }));
    if (!asked) return undefined;
    if (asked.hold) return this.hold(asked.hold);

    const { ledger } = rollout;
    // A node that joins next month needs next month's shortfalls. The swap also proves that no claim has come since.
    if (!(await this.ledgers.swap(ledgerVersion, { ...ledger, progress: ledger.progress && { ...ledger.progress, shortfalls: undefined } }))) return undefined;
    await this.reporter.announce('Normal', 'Verified', `Every node has settled at ${asRelease(version)}.`);
    return 'proceed';
  }

  private ask<T>(rule: () => T): T | undefined {
    const attempt = this.view.attempt(rule);
    if (attempt.complete) return attempt.value;
    return attempt.problem ? this.hold(apiHold(attempt.problem)) : undefined;
  }

  private hold(hold: Hold): undefined {
    this.reporter.hold(this.subject, hold);
    return undefined;
  }
}

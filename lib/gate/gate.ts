/** The loop around `reconcile`: observe, ask the rules, store, act, report. */
import { ApiError, messageOf, type Api } from '../kube/api';
import type { Informer } from '../kube/informer';
import { LiveView } from '../kube/live-view';
import { events, jobs } from '../kube/resources';
import type { RawObject } from '../kube/shapes';
import type { Hold } from '../rules/hold';
import { qualified, type Job, type ObjectEvent } from '../rules/model';
import { GATE_VARIABLE, SUC_LABEL } from '../rules/names';
import type { Action } from '../rules/rollout/actions';
import { reportStandstill } from '../rules/rollout/plan-status';
import { reconcile, type Outcome } from '../rules/rollout/reconcile';
import { afterStandingStill, standstillHold } from '../rules/rollout/standstill';
import type { Ledger } from '../rules/state/ledger';
import type { Settings } from '../rules/state/settings';
import type { TimerState } from '../rules/state/timers';
import { Actor } from './actor';
import { Chronicle } from './chronicle';
import { collectGarbage } from './garbage';
import { Instructions, type Given } from './instructions';
import { LedgerStore, type StoredLedger } from './ledger-store';
import { Metrics } from './metrics';
import { Pacer } from './pacer';
import { Reporter } from './reporter';

/** Away from its watches for longer, the gate may have missed a break in what it is timing. */
const LONGEST_BLINK_MS = 10_000;
/** Longer than between two tries of one action. */
const FAILURE_SHOWN_MS = 8000;
/** Every server's restart breaks the watches for a moment, which is not worth a write to each Plan. */
const API_BLIP_MS = 30_000;
/** After an error, the next look is paced as if this one had taken so long. */
const ERROR_COST_MS = 250;

function holdFor(error: unknown): Hold {
  if (error instanceof ApiError) {
    const reason = `the API server did not answer as needed (${error.message}).`;
    return { id: 'api', reason, advice: 'Trying again.' };
  }
  return {
    id: 'gate-fault',
    reason: `the gate has a fault of its own (${messageOf(error)}).`,
    advice: "Please report it, with the gate's log.",
    needsPerson: true,
  };
}

interface Look {
  readonly given: Given;
  readonly stored: StoredLedger;
  readonly standstill?: Hold;
  /** Absent at a standstill, and if the ledger is lost. */
  readonly decided?: {
    readonly settings: Settings;
    readonly before: Ledger;
    readonly outcome: Outcome;
  };
}

interface Pace {
  readonly lookMs: number;
  readonly dueAt?: number;
}

export class Gate {
  private readonly pacer = new Pacer();
  private readonly view: LiveView;
  private readonly instructions: Instructions;
  private readonly ledgers: LedgerStore;
  private readonly jobs: Informer<Job>;
  private readonly jobRefusals: Informer<ObjectEvent>;
  private readonly actor: Actor;
  private readonly reporter: Reporter;
  private readonly chronicle: Chronicle;
  private readonly metrics: Metrics;
  private timers: TimerState = new Map();
  private failure?: { readonly hold: Hold; readonly at: number };
  private stillSince?: number;
  private lastFault?: string;
  /** Set while a node is under way: how long it may take. */
  private patienceMs?: number;
  private readonly log = (message: string): void => this.reporter.log(message);

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
  ) {
    this.view = new LiveView(api, this.pacer.signal);
    this.instructions = new Instructions(api, this.view, namespace);
    this.ledgers = new LedgerStore(api, this.view, namespace);
    this.jobs = this.view.watch(jobs(SUC_LABEL.plan));
    this.jobRefusals = this.view.watch(events('FailedCreate', namespace));
    this.actor = new Actor(api, (action, answer) => this.noteDone(action, answer));
    this.reporter = new Reporter(api);
    this.chronicle = new Chronicle(api, this.view, namespace, this.log);
    this.metrics = new Metrics(this.chronicle);
  }

  async run(): Promise<never> {
    const address = process.env[GATE_VARIABLE.podAddress];
    if (address) this.metrics.serve(address, this.log);
    void this.chronicle.run();
    this.pacer.keepBusy();
    for (;;) {
      const began = performance.now();
      const { lookMs, dueAt = Infinity } = await this.step().catch((error) => this.fail(error));
      if (performance.now() - began > LONGEST_BLINK_MS) this.timers = new Map();
      collectGarbage();
      await this.pacer.rest(lookMs, Math.max(0, dueAt - this.api.now()));
    }
  }

  stop(): Promise<void> {
    return this.chronicle.stop();
  }

  private async step(): Promise<Pace> {
    const began = performance.now();
    const attempt = this.view.attempt(() => this.look());
    const lookMs = performance.now() - began;
    if (!attempt.complete) return attempt.error ? this.fail(attempt.error) : { lookMs };
    await this.follow(attempt.value);
    return { lookMs, dueAt: attempt.value.decided?.outcome.dueAt };
  }

  private async fail(error: unknown): Promise<Pace> {
    const hold = holdFor(error);
    if (hold.id === 'gate-fault' && hold.reason !== this.lastFault) console.error(error);
    this.lastFault = hold.reason;
    await this.standStill(hold);
    this.pacer.keepBusy();
    return { lookMs: ERROR_COST_MS };
  }

  private look(): Look {
    const { namespace, view } = this;
    const [given, stored] = [this.instructions.read(), this.ledgers.read()];
    const settings = this.instructions.settingsIn(given);
    const standstill = standstillHold(namespace, given.allPlans, settings, stored.reading);
    if (standstill || settings.kind !== 'read' || stored.reading.kind !== 'read')
      return { given, stored, standstill };

    const now = this.api.now();
    const observed = {
      now,
      namespace,
      view,
      settings: settings.value,
      plans: this.ownPlans(),
      allJobs: this.jobs.values(),
      pausedByHand: given.pausedByHand,
      jobRefusals: this.jobRefusals.values(),
      refusedPods: this.actor.refusedPods,
      failure:
        this.failure && now - this.failure.at < FAILURE_SHOWN_MS ? this.failure.hold : undefined,
    };
    const before = stored.reading.value;
    const outcome = reconcile(observed, { ledger: before, timers: this.timers });
    return { given, stored, decided: { settings: settings.value, before, outcome } };
  }

  private async follow({ given, stored, standstill, decided }: Look): Promise<void> {
    this.reporter.plans = this.ownPlans();
    if (standstill) return this.standStill(standstill);
    if (!decided) return this.ledgers.recover(stored);

    const { settings, before, outcome } = decided;
    const { ledger, timers } = outcome.state;
    this.timers = timers;
    const hasChanged = JSON.stringify(ledger) !== JSON.stringify(before);
    const actions = this.actor.due(outcome.actions);
    const isTimingANode = ledger.claims.length > 0 && timers.size > 0;
    if (hasChanged || isTimingANode) this.pacer.keepBusy();

    const entry = this.chronicle.draft(outcome, given.pausedBy);
    const hasNews = entry.after.events !== entry.before.events;
    if (hasChanged || hasNews || actions.length > 0) {
      // Nothing is done on the strength of a ledger or a pause that is no longer the latest.
      if (!(await this.instructions.areLatest(given))) return;
      const isOurs = hasChanged ? this.ledgers.swap(stored, ledger) : this.ledgers.isLatest(stored);
      if (!(await isOurs)) return;
      outcome.notices.forEach((notice) => this.reporter.announce(notice));
    }
    this.chronicle.commit(entry);
    await this.perform(actions);
    this.metrics.noteLook(outcome);
    this.patienceMs = ledger.claims.length > 0 ? settings.timeoutMs : undefined;
    this.stillSince = undefined;
    const holds = new Map(outcome.holds);
    // While nodes wait, it would only say the same again.
    const { unverified } = outcome;
    if (unverified && (holds.size === 0 || unverified.id === 'past-target'))
      holds.set(settings.verifyPlan, unverified);
    this.reporter.holding(holds, settings.verifyPlan);
  }

  private async perform(actions: readonly Action[]): Promise<void> {
    const [error] = await this.actor.perform(actions);
    if (error === undefined) return;
    const hold = holdFor(error);
    if (hold.reason !== this.failure?.hold.reason) this.reporter.log(`[${hold.id}] ${hold.reason}`);
    this.failure = { hold, at: this.api.now() };
  }

  /** A break would go unnoticed now, so every timer starts again. */
  private async standStill(cause: Hold): Promise<void> {
    this.timers = new Map();
    this.stillSince ??= performance.now();
    const stillForMs = performance.now() - this.stillSince;
    const hold = afterStandingStill(cause, stillForMs, this.patienceMs);
    const plans = this.ownPlans();
    this.reporter.holding(new Map([['every node', hold]]), plans[0]?.name);
    this.chronicle.noteStandstill(hold);
    if (hold.id === 'api' && stillForMs < API_BLIP_MS) return;
    await this.actor.perform(this.actor.due(reportStandstill(plans, hold)));
  }

  private noteDone(action: Action, answer: RawObject): void {
    if (action.type === 'set-conditions') return this.instructions.plans.accept(answer);
    this.pacer.keepBusy();
    if (action.type === 'change-node') this.view.allNodes.accept(answer);
    if (action.type === 'drain-pod')
      this.reporter.log(`Evicted ${qualified(action.pod)} from ${action.pod.node}.`);
  }

  private ownPlans() {
    return this.instructions.plans.values().filter(({ namespace }) => namespace === this.namespace);
  }
}

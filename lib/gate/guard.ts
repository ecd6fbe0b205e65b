import { budgetsOn } from '../rules/budgets/budgets';
import { decide, hasStaleCordon, type Admission, type Decision } from '../rules/rollout/decide';
import type { HoldId } from '../rules/hold';
import { imageChecksOf, needsImageCheck } from '../rules/nodes/image-check';
import type { Claim } from '../rules/state/ledger';
import { planLabel } from '../rules/names';
import { planNamed, type Rollout } from '../rules/rollout/rollout';
import { asRelease, parseRelease } from '../rules/versions/version';
import { ask, type Context, type Outcome } from './context';
import { startImageCheck } from './image-check';
import { markDone, mirrorClaim, uncordon } from './node-marks';
import { RightOfWay } from './right-of-way';
import { reopenVerification } from './verification';

/** Holds that end for many nodes at once. */
const QUEUEING: readonly HoldId[] = ['earlier-stage', 'first-node', 'concurrency', 'zone', 'alone'];

/** Acts on what the rules decide for one node. */
export class Guard {
  private markedDone = false;
  private readonly rightOfWay = new RightOfWay();

  constructor(private readonly context: Context) {}

  async act(rollout: Rollout): Promise<Outcome> {
    const { api, task, observer, reporter } = this.context;
    const asked = ask(this.context, () => ({
      staleCordon: hasStaleCordon(rollout, task.node),
      decision: decide(rollout, task),
    }));
    if (!asked) return undefined;
    const { staleCordon, decision } = asked;
    if (staleCordon) {
      await uncordon(api, task.node);
      reporter.log(`Lifted the cordon that an earlier Job left on ${task.node}.`);
      return undefined;
    }
    switch (decision.verdict) {
      case 'withdrawn':
        return this.withdraw(rollout);
      case 'done':
        return this.recordDone(decision.pastTarget);
      case 'hold':
        this.rightOfWay.reset();
        await this.checkImage(rollout);
        if (QUEUEING.includes(decision.hold.id)) this.loadBudgets(rollout);
        return reporter.hold(decision.hold);
      case 'under-way':
        return (await observer.isUpToDate()) && this.decideAgain()?.decision.verdict === 'under-way'
          ? this.proceed(rollout, decision.claim, [])
          : undefined;
      case 'admit':
        return this.admit(rollout, decision);
    }
  }

  withdraw(rollout: Rollout): Outcome {
    const {
      reporter,
      task: { node, plan: name, hash, version },
    } = this.context;
    if (!this.markedDone) {
      reporter.log(`${name} no longer wants ${asRelease(version)} on ${node}.`);
      return 'stop';
    }
    const plan = planNamed(rollout, name);
    // Exiting while SUC still lists the node would only make the Job start another pod.
    const listed =
      plan?.latestHash === hash &&
      plan.applying.includes(node) &&
      rollout.view.node(node)?.labels[planLabel(name)] === hash;
    return listed ? undefined : 'stop';
  }

  private async recordDone(pastTarget: boolean): Promise<undefined> {
    const {
      api,
      reporter,
      task: { node, plan, hash, version },
    } = this.context;
    await markDone(api, node, plan, hash);
    if (this.markedDone) return;
    this.markedDone = true;
    if (pastTarget)
      await reporter.announce(
        'Warning',
        'PastTarget',
        `${node} runs a later version than ${asRelease(version)} and is left as it is.`,
      );
    else reporter.log(`${node} already runs ${asRelease(version)}.`);
  }

  private async checkImage(rollout: Rollout): Promise<void> {
    const { api, task, view } = this.context;
    const plan = planNamed(rollout, task.plan);
    const checks = view.attempt(() => imageChecksOf(view, task));
    if (
      !plan ||
      !parseRelease(task.version) ||
      !checks.complete ||
      !needsImageCheck(checks.value, rollout.now)
    )
      return;
    await startImageCheck(
      api,
      task,
      plan,
      checks.value.length + 1,
      rollout.settings.imagePullPolicy,
    );
  }

  /** Read only when its turn came, a node with many workloads would always lose the race to one with few. */
  private loadBudgets({ view, claims, settings }: Rollout): void {
    this.context.view.attempt(() =>
      budgetsOn(this.context.task.node, { view, claims, ignore: settings.ignore, shortfalls: {} }),
    );
  }

  private async admit(rollout: Rollout, { membersLeft }: Admission): Promise<Outcome> {
    const { task, ledgers, observer } = this.context;
    const hasRivals = (planNamed(rollout, task.plan)?.applying.length ?? 0) > 1;
    if (hasRivals) await this.rightOfWay.standBack(membersLeft);
    if (this.decideAgain()?.decision.verdict !== 'admit' || !(await observer.isUpToDate()))
      return undefined;

    const { decision, ledgerVersion } = this.decideAgain() ?? {};
    if (
      decision?.verdict !== 'admit' ||
      !ledgerVersion ||
      !(await ledgers.swap(ledgerVersion, decision.ledger))
    )
      return undefined;
    return this.proceed(rollout, decision.claim, decision.notes);
  }

  private decideAgain(): { decision: Decision; ledgerVersion: string } | undefined {
    const seen = this.context.observer.observe();
    return seen.kind === 'rollout'
      ? ask(this.context, () => ({
          decision: decide(seen.rollout, this.context.task),
          ledgerVersion: seen.ledgerVersion,
        }))
      : undefined;
  }

  private async proceed(
    rollout: Rollout,
    claim: Claim,
    notes: readonly string[],
  ): Promise<Outcome> {
    const { api, ledgers, reporter } = this.context;
    await mirrorClaim(api, claim);
    await reopenVerification(this.context, rollout);
    // Had the ledger been lost before the mirror was written, its rebuild would have missed this claim.
    if (!(await ledgers.confirms(claim))) return undefined;
    const message = [`Admitting ${claim.node} to ${asRelease(claim.version)}.`, ...notes].join(' ');
    await reporter.announce(notes.length > 0 ? 'Warning' : 'Normal', 'Admitted', message);
    return 'proceed';
  }
}

/** Takes a claimed node through its steps: cordon, drain, upgrade, settle, with a hook on each side. */
import { keptBack } from '../budgets/pace';
import { workloadLabel } from '../budgets/workloads';
import type { Node } from '../model';
import {
  ADMITTED_BY_LABEL,
  ADMITTED_LABEL,
  ADMITTED_PLAN_LABEL,
  CLAIM_ANNOTATION,
  planLabel,
  SNAPSHOT_ANNOTATION,
  WAITING_ANNOTATION,
  WAIVED_ANNOTATION,
} from '../names';
import { drainFor, drainOf, evictionVersionFor } from '../nodes/drain';
import { owedHook, refusalOf, runHook } from '../nodes/hooks';
import { hasJob, jobsOn, lastFailureOn } from '../nodes/jobs';
import { isKuredOff } from '../nodes/kured';
import {
  hasOurCordon,
  ownersBack,
  quietNeededMs,
  takeBaseline,
  whyUnhealthy,
} from '../nodes/settling';
import { staticPodsToAwait } from '../nodes/static-pods';
import { awaitedPods } from '../nodes/wait-for-pods';
import {
  claimId,
  formatRecord,
  hasNoTriesLeft,
  identityOf,
  recordOn,
  type Claim,
  type NodeRecord,
} from '../state/claim';
import type { DrainSettings } from '../state/settings';
import type { Timers } from '../state/timers';
import { asRelease } from '../versions/version';
import type { Agenda } from './actions';
import type { Admission } from './admission';
import { requestOn, withRequest } from './requests';
import {
  hasRestarted,
  isAdmitted,
  isAwaitingRestart,
  jobPlanFor,
  planNamed,
  type OpenClaim,
  type Rollout,
  type Stage,
} from './rollout';
import { isWaitingCordoned } from './waiting-cordons';

/** SUC often replaces a new Job, and in a batch gets to each only in turn. */
const JOB_MISSING_MS = 10_000;

export const NOT_ADMITTED = {
  [ADMITTED_LABEL]: null,
  [ADMITTED_BY_LABEL]: null,
  [ADMITTED_PLAN_LABEL]: null,
};

/** One look at one claim. */
export class NodeSteps {
  private readonly rollout: Rollout;
  private readonly node: Node;

  constructor(
    private readonly open: OpenClaim,
    private readonly admission: Admission,
    private readonly timers: Timers,
    private readonly agenda: Agenda,
  ) {
    this.rollout = admission.rollout;
    this.node = open.node;
  }

  /** The claim as it is to be stored, or undefined once the node has settled. */
  advance(): Claim | undefined {
    const claim = this.isRecorded ? { ...this.open.claim, record: undefined } : this.open.claim;
    const request = requestOn(this.rollout, this.node);
    if (request) {
      const asked = withRequest(request, this.rollout, { ...this.open, claim }, this.agenda);
      return isAwaitingRestart(this.open) ? this.startOver(asked) : asked;
    }
    if (!isAwaitingRestart(this.open)) return this.settle(claim);
    const stage = this.rollout.stageOf.get(this.node.name);
    // Its Plan is missing for the moment.
    if (!stage) return claim;

    if (claim.step === 'cordon') return this.beginOrWithdraw(claim, stage);
    if (claim.step === 'drain') return this.drain(claim, stage);
    return this.upgrade(claim, stage);
  }

  private beginOrWithdraw(claim: Claim, stage: Stage): Claim {
    const obstacle = this.admission.recheck(this.open);
    if (!obstacle) return isKuredOff(this.rollout) ? this.drain(claim, stage) : claim;
    this.say('Withdrawn', `${this.node.name} has to wait again: ${obstacle.reason}`);
    // A claim at its last step with no restart lapses, and the node is admitted anew.
    return { ...claim, step: 'settle' };
  }

  /** The cordon, the first hook, the evictions and the label for SUC, each once the one before shows. */
  private drain(claim: Claim, stage: Stage): Claim {
    const { rollout, node } = this;
    this.agenda.changeNode(node, { labels: NOT_ADMITTED });
    const needsCordon = stage.cordon === true && !node.cordoned;
    if (needsCordon || !this.isRecorded) {
      this.record({ cordon: needsCordon || hasOurCordon(this.open) || isWaitingCordoned(node) });
      if (needsCordon) this.agenda.changeNode(node, { cordoned: true });
      return claim;
    }

    if (owedHook(rollout, this.open)) {
      const hasPassed = this.passHook(this.open);
      return { ...claim, step: 'drain', hooks: hasPassed ? 'between' : 'begun' };
    }

    const drain = drainFor(rollout, node, claim.version);
    const drainFrom = drain && (claim.drainFrom ?? rollout.now);
    const draining: Claim = { ...claim, step: 'drain', drainFrom };
    if (hasNoTriesLeft(claim)) return draining;
    const isDrained = !drain || this.evictPods(drain, drainFrom);
    if (!isDrained || this.hasEarlierJob(stage) || this.admission.recheck(this.open))
      return draining;
    this.label(stage);
    return { ...claim, step: 'upgrade', drainFrom: undefined };
  }

  /** True once no pod is left to wait for. */
  private evictPods(drain: DrainSettings, since: number | undefined): boolean {
    const { rollout, node, open } = this;
    // Such a pod may have come just before the cordon.
    if (awaitedPods(rollout, node, open.claim.version).length > 0) return false;
    const { pods, refusal } = drainOf(node.name, drain, rollout, since);
    const staying = pods.filter(({ deletedAt }) => deletedAt === undefined);
    const kept = keptBack(staying, open, drain, this.admission.spending.budgets, (key) =>
      this.timers.hasHeld(key, rollout.settings.settleMs),
    );
    const evictionVersion = evictionVersionFor(node);
    for (const pod of staying.filter((one) => !kept.has(one)))
      this.agenda.add({ type: 'drain-pod', pod, drain, evictionVersion });
    return pods.length === 0 && !refusal;
  }

  /** SUC makes a new Job only for a node that it has seen leave. */
  private hasEarlierJob(stage: Stage): boolean {
    return isAdmitted(this.node) || hasJob(this.rollout, this.node.name) || this.isApplying(stage);
  }

  private label(stage: Stage): void {
    const labels = {
      [ADMITTED_LABEL]: this.open.claim.version,
      [ADMITTED_BY_LABEL]: this.rollout.namespace,
      [ADMITTED_PLAN_LABEL]: this.jobPlan(stage),
      [planLabel(this.jobPlan(stage))]: null,
    };
    this.agenda.changeNode(this.node, { labels });
  }

  private upgrade(claim: Claim, stage: Stage): Claim {
    const { rollout, node, open } = this;
    const jobs = jobsOn(rollout, node.name);
    const failure = jobs.find((job) => job.failure)?.failure;
    const lastWords = lastFailureOn(rollout, node.name) ?? open.record?.lastWords ?? failure;
    // A cordon that someone has lifted is no longer ours, should it come back.
    this.record({ lastWords, cordon: hasOurCordon(open) });
    if (!isAdmitted(node)) {
      if (!this.admission.recheck(open)) this.label(stage);
      return claim;
    }

    // Its pool has been renamed, or its version has become a step or ceased to be one.
    const hasNewPlan = node.labels[ADMITTED_PLAN_LABEL] !== this.jobPlan(stage);
    if (hasNewPlan && !rollout.disagreement) return this.startOver(claim);

    const hasCompleted = planLabel(this.jobPlan(stage)) in node.labels;
    const isMissing = jobs.length === 0 && !hasCompleted && this.isApplying(stage);
    const hasVanished = isMissing && this.isControllerIdle();
    if (!failure && !hasVanished) return claim;
    const what = failure ? `has failed: ${lastWords}` : 'has vanished.';
    this.say('JobFailed', `The Job on ${node.name} ${what}`, true);
    return { ...this.startOver(claim), failedJobs: (claim.failedJobs ?? 0) + 1 };
  }

  private isControllerIdle(): boolean {
    const lastMadeAt = Math.max(0, ...this.rollout.jobs.map(({ createdAt }) => createdAt));
    return this.timers.hasHeld(`job ${claimId(this.open.claim)} ${lastMadeAt}`, JOB_MISSING_MS);
  }

  private startOver(claim: Claim): Claim {
    if (claim.step === 'cordon') return claim;
    this.agenda.changeNode(this.node, { labels: NOT_ADMITTED });
    const hadJob = claim.hadJob || claim.step === 'upgrade' || undefined;
    return { ...claim, step: 'drain', drainFrom: undefined, hadJob };
  }

  private settle(before: Claim): Claim | undefined {
    const { rollout, node } = this;
    const hadJob = before.hadJob || before.step === 'upgrade' || undefined;
    const settleFrom = before.settleFrom ?? rollout.now;
    const claim: Claim = { ...before, step: 'settle', hadJob, drainFrom: undefined, settleFrom };
    const open = { ...this.open, claim };
    this.agenda.changeNode(node, { labels: NOT_ADMITTED });
    this.liftCordon();

    // A timer that began before the restart showed says nothing about the time after it.
    const timer = `quiet ${claimId(claim)} ${node.kubeletVersion}`;
    const isQuiet = whyUnhealthy(rollout, open) === undefined;
    if (!isQuiet || !this.timers.hasHeld(timer, quietNeededMs(rollout, open)))
      return { ...claim, settled: this.settledOwners() };
    // Only now, since pods that survive a restart look Ready, then not, then Ready again.
    if (!this.passHook(open)) return claim;

    if (hasRestarted(open)) this.say('Settled', `${node.name} has settled.`);
    else
      this.say('Withdrawn', `The claim of ${node.name} to ${asRelease(claim.version)} has lapsed.`);
    return undefined;
  }

  private passHook(open: OpenClaim): boolean {
    const refusal = refusalOf(this.rollout, open);
    if (refusal !== open.record?.refusal) this.record({ refusal });
    return runHook(this.rollout, open, this.agenda);
  }

  private liftCordon(): void {
    const { rollout, node, open } = this;
    if (!open.record?.cordon) return;
    // A node that has left the rollout is someone else's now, and may never end its Job.
    const isPastItsJob = open.state === 'left' || (node.ready && !hasJob(rollout, node.name));
    if (node.cordoned && !isPastItsJob) return;
    this.record({ cordon: false });
    this.agenda.changeNode(node, { cordoned: false });
  }

  /** The node is still being watched, so a workload that falters there has to settle again. */
  private settledOwners(): string | undefined {
    const { claim, record, settledOwners } = this.open;
    const { settleMs } = this.rollout.settings;
    const settled = ownersBack(this.rollout, this.open).filter((owner) => {
      const label = workloadLabel(owner);
      return (
        settledOwners.has(label) || this.timers.hasHeld(`${claimId(claim)} ${label}`, settleMs)
      );
    });
    if (settled.length === 0) return undefined;
    return record?.owners.map((owner) => Number(settled.includes(owner))).join('');
  }

  private get isRecorded(): boolean {
    return recordOn(this.node)?.at === this.open.claim.at;
  }

  private record(changes: Partial<NodeRecord>): void {
    const { claim, record } = this.open;
    const present = record?.at === claim.at ? record : this.newRecord();
    const annotations = {
      [CLAIM_ANNOTATION]: formatRecord({ ...present, ...changes }),
      [SNAPSHOT_ANNOTATION]: claim.snapshotOf ? `${claim.snapshotOf}@${claim.at}` : null,
      [WAIVED_ANNOTATION]: this.rollout.settings.waiveHostChecks?.join(' ') || null,
      [WAITING_ANNOTATION]: null,
    };
    this.agenda.changeNode(this.node, { annotations });
  }

  /** What an earlier version has broken on the node has to come back too. */
  private newRecord(): NodeRecord {
    const { rollout, node, open } = this;
    const owners = [...takeBaseline(rollout, node), ...(open.record?.owners ?? [])];
    return {
      ...identityOf(open.claim),
      cordon: false,
      from: node.kubeletVersion,
      owners: [...new Map(owners.map((owner) => [workloadLabel(owner), owner])).values()],
      staticPods: staticPodsToAwait(rollout, node),
    };
  }

  private jobPlan(stage: Stage): string {
    return jobPlanFor(this.rollout, stage, this.node, this.open.claim.version);
  }

  private isApplying(stage: Stage): boolean {
    return planNamed(this.rollout, this.jobPlan(stage))?.applying.includes(this.node.name) ?? false;
  }

  private say(reason: string, message: string, isWarning = false): void {
    this.agenda.notices.push({ reason, message, plan: this.open.claim.plan, isWarning });
  }
}

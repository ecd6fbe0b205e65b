import type { LiveView } from '../kube/live-view';
import {
  claimId,
  withoutClaim,
  withSettled,
  withSettledOwners,
  withSoaked,
  type Claim,
  type Ledger,
} from '../rules/state/ledger';
import { isServer } from '../rules/nodes/roles';
import {
  planNamed,
  unfinishedNodes,
  type OpenClaim,
  type Rollout,
  type Task,
} from '../rules/rollout/rollout';
import { ownersBack, quietNeededMs, whyNotBack, whyUnsettled } from '../rules/nodes/settling';
import { owesSoak, soakTrouble } from '../rules/schedule/soak';

/** How long past `settle` an agent's gate leaves a claim to the verifying gates. */
const TAKEOVER_MS = 15_000;
/** A node that this gate has not seen may just have joined. */
const VANISHED_MS = 60_000;

export interface Ruling {
  readonly ledger: Ledger;
  readonly ended: readonly Claim[];
  readonly messages: readonly string[];
}

/**
 * Times what must hold without a break: a node or workload settling, a pool soaking. Each gate times only what it
 * has seen for itself, on its monotonic clock, so any number may do so at once and a gate that restarts begins again.
 */
export class Referee {
  /** How soon the next clock runs out. */
  dueInMs = Infinity;
  private since = new Map<string, number>();
  private running = new Map<string, number>();

  constructor(
    private readonly view: LiveView,
    private readonly task: Task,
  ) {}

  /** For when the cluster cannot be seen, and a break would go unnoticed. */
  reset(): void {
    this.since.clear();
    this.dueInMs = Infinity;
  }

  review(rollout: Rollout): Ruling | undefined {
    [this.running, this.dueInMs] = [new Map<string, number>(), Infinity];
    let { ledger } = rollout;
    const ended: Claim[] = [];
    const messages: string[] = [];

    for (const claim of rollout.ledger.claims.filter((one) => this.hasEnded(rollout, one))) {
      const open = rollout.claims.get(claim.node);
      const settled = open?.claim === claim && open.state === 'current';
      ledger = settled ? withSettled(ledger, claim, rollout.now) : withoutClaim(ledger, claim);
      ended.push(claim);
      messages.push(
        settled ? `${claim.node} has settled.` : `The claim of ${claim.node} has lapsed.`,
      );
    }
    for (const open of this.defersToVerifier(rollout)
      ? []
      : [...rollout.claims.values()].filter(({ claim }) => !ended.includes(claim))) {
      const owners = this.settledOwners(rollout, open);
      const changes = [
        ...owners
          .filter((owner) => !open.settledOwners.includes(owner))
          .map((owner) => `${owner} has settled on ${open.node.name}.`),
        ...open.settledOwners
          .filter((owner) => !owners.includes(owner))
          .map((owner) => `${owner} has to settle again on ${open.node.name}.`),
      ];
      if (changes.length > 0) ledger = withSettledOwners(ledger, open.claim, owners);
      messages.push(...changes);
    }
    const { version, plan } = this.task;
    const earlier = rollout.stages.slice(
      0,
      Math.max(
        0,
        rollout.stages.findIndex((stage) => stage.plan === plan),
      ),
    );
    for (const stage of earlier.filter(
      (pool) =>
        owesSoak(rollout, pool, version) && unfinishedNodes(rollout, pool, version).length === 0,
    )) {
      if (
        !this.hasHeld(
          `soak ${stage.plan}`,
          stage.soakMs ?? 0,
          this.isClear(() => soakTrouble(rollout, stage, version)),
        )
      )
        continue;
      ledger = withSoaked(ledger, version, stage.plan);
      messages.push(`${stage.plan} has soaked.`);
    }
    this.since = this.running;
    return ledger === rollout.ledger ? undefined : { ledger, ended, messages };
  }

  private hasEnded(rollout: Rollout, claim: Claim): boolean {
    const id = claimId(claim);
    const open = rollout.claims.get(claim.node);
    if (open?.claim !== claim) return this.hasHeld(`vanished ${id}`, VANISHED_MS, true);
    const quietMs = quietNeededMs(rollout, open);
    if (whyNotBack(open)) return false;
    if (this.defersToVerifier(rollout) && !this.hasHeld(`back ${id}`, quietMs + TAKEOVER_MS, true))
      return false;
    // A clock that began before the restart showed says nothing about the time after it.
    return this.hasHeld(
      `quiet ${id} ${open.node.kubeletVersion}`,
      quietMs,
      this.isClear(() => whyUnsettled(rollout, open)),
    );
  }

  /** The node is still being watched, so a workload that falters there has to settle again. */
  private settledOwners(rollout: Rollout, open: OpenClaim): readonly string[] {
    const back = this.view.attempt(() => ownersBack(rollout, open));
    if (!back.complete) return open.settledOwners;
    return back.value.filter(
      (owner) =>
        open.settledOwners.includes(owner) ||
        this.hasHeld(`owner ${claimId(open.claim)} ${owner}`, rollout.settings.settleMs, true),
    );
  }

  /** Fifty agents' gates would each watch every claimed node's pods, to reach the same result. */
  private defersToVerifier(rollout: Rollout): boolean {
    const node = rollout.view.node(this.task.node);
    const { verifyPlan } = rollout.settings;
    return (
      this.task.plan !== verifyPlan &&
      node !== undefined &&
      !isServer(node) &&
      Boolean(planNamed(rollout, verifyPlan)?.applying.length)
    );
  }

  private isClear(trouble: () => string | undefined): boolean {
    const attempt = this.view.attempt(trouble);
    return attempt.complete && attempt.value === undefined;
  }

  private hasHeld(key: string, forMs: number, holdsNow: boolean): boolean {
    if (!holdsNow) return false;
    const since = this.since.get(key) ?? performance.now();
    this.running.set(key, since);
    const leftMs = since + forMs - performance.now();
    if (leftMs > 0) this.dueInMs = Math.min(this.dueInMs, leftMs);
    return leftMs <= 0;
  }
}

/** Runs the gate's rules forward, in a cluster where every restart goes well and takes its expected time. */
import type { Excess } from '../../rules/budgets/spending';
import type { Hold } from '../../rules/hold';
import { indexBy } from '../../rules/lists';
import type { Node } from '../../rules/model';
import { drainFor } from '../../rules/nodes/drain';
import { isServer } from '../../rules/nodes/roles';
import { Agenda } from '../../rules/rollout/actions';
import { Admission } from '../../rules/rollout/admission';
import { admit } from '../../rules/rollout/admit';
import { survey, waitingNodes, type Observed, type Rollout } from '../../rules/rollout/rollout';
import { presentCheckpoint } from '../../rules/schedule/checkpoints';
import { progressTowards, type Ledger, type Progress } from '../../rules/state/ledger';
import { isBehind } from '../../rules/versions/route';
import { asRelease } from '../../rules/versions/version';
import type { Timings } from './timings';
import { WaitingLine } from './waiting-line';

/** What happens within this share of a node's time is taken together. */
const RESOLUTION = 0.02;

export interface ExpectedRestart {
  readonly node: Node;
  readonly plan: string;
  readonly version: string;
  readonly admittedAt: number;
  readonly settledAt: number;
  /** The last thing that kept it waiting. */
  readonly waitedFor?: Hold;
  readonly exceeded: readonly Excess[];
  /** The labels of the budgets that it spends. */
  readonly budgets: readonly string[];
}

/** A time in which no node is under way, because that was asked for. */
export interface Interval {
  readonly hold: Hold;
  readonly from: number;
  readonly to: number;
}

interface Change {
  readonly at: number;
  readonly restart: ExpectedRestart;
  /** Without one, the whole node settles. */
  readonly workload?: string;
}

export class Simulation {
  readonly restarts: ExpectedRestart[] = [];
  readonly intervals: Interval[] = [];
  /** By node name: what holds it when nothing else is under way. The rollout goes on as if it were done. */
  readonly stuck = new Map<string, Hold>();
  private admission: Admission;
  private changes: Change[] = [];
  private line = new WaitingLine([]);

  constructor(
    observed: Observed,
    ledger: Ledger,
    private readonly timings: Timings,
  ) {
    this.admission = Simulation.admissionFor(observed, ledger);
    const { claims, now, target } = this.rollout;
    for (const { node, claim } of claims.values())
      this.expect(node, {
        plan: claim.plan,
        version: claim.version,
        admittedAt: claim.at,
        exceeded: [],
        budgets: [],
      });
    if (ledger.progress?.version !== target) this.change({ now: now + timings.checksMs });
  }

  /** The manifests may not have been applied yet, let alone read by the controller. */
  private static admissionFor(observed: Observed, ledger: Ledger): Admission {
    const rollout = { ...survey(observed, ledger), disagreement: undefined };
    return new Admission(rollout, rollout.target ?? '');
  }

  get rollout(): Rollout {
    return this.admission.rollout;
  }

  run(): void {
    this.beginNextStage();
    while (this.line.nodes.length > 0 || this.changes.length > 0 || this.beginNextStage()) {
      this.line.admitWhatMayGo(this.admission, (node, waitedFor) => this.admit(node, waitedFor));
      if (this.changes.length > 0) this.letTimePass();
      else this.waitAtRest();
    }
  }

  private beginNextStage(): boolean {
    this.admission = Simulation.admissionFor(this.rollout, this.rollout.ledger);
    const { rollout, version } = this.admission;
    const [nodes] = indexBy(waitingNodes(rollout, version), (node) => [
      this.admission.stageOf(node).plan,
    ]).values();
    this.line = new WaitingLine(nodes ?? []);
    return nodes !== undefined;
  }

  private admit(node: Node, waitedFor?: Hold): void {
    const { admission } = this;
    const { exceeded } = admission.spending.onWorkloads(node);
    const budgets = admission.spending.budgets.on(node.name).map(({ label }) => label);
    admit(admission, node, new Agenda());
    const { plan } = admission.stageOf(node);
    this.expect(node, {
      plan,
      version: admission.version,
      admittedAt: this.rollout.now,
      waitedFor,
      exceeded,
      budgets,
    });
  }

  private expect(node: Node, known: Omit<ExpectedRestart, 'node' | 'settledAt'>): void {
    const { now, settings } = this.rollout;
    const { settledMs, workloadsMs } = this.timings.of(node);
    const from = known.admittedAt + (known.admittedAt < now ? 0 : this.timings.jobQueue.join(now));
    const restart = { ...known, node, settledAt: Math.max(now, from + settledMs) };
    this.restarts.push(restart);
    this.changes.push({ at: restart.settledAt, restart });
    const settlesAsOne =
      isServer(node) || settings.hooks?.afterNode || drainFor(this.rollout, node, known.version);
    for (const [workload, ms] of settlesAsOne ? [] : workloadsMs)
      this.changes.push({ at: Math.max(now, from + ms), restart, workload });
  }

  private letTimePass(): void {
    const next = this.changes.reduce((a, b) => (b.at < a.at ? b : a));
    const until = next.at + (next.restart.settledAt - next.restart.admittedAt) * RESOLUTION;
    const due = this.changes.filter(({ at }) => at <= until);
    this.changes = this.changes.filter(({ at }) => at > until);
    const now = due.reduce((latest, { at }) => Math.max(latest, at), this.rollout.now);

    const claims = new Map(this.rollout.claims);
    const byNode = indexBy(due, ({ restart }) => [restart.node.name]);
    const settled: ExpectedRestart[] = [];
    for (const [name, changes] of byNode) {
      const open = claims.get(name);
      const workloads = changes.flatMap(({ workload }) => workload ?? []);
      if (workloads.length < changes.length) settled.push(changes[0].restart);
      else if (open)
        claims.set(name, {
          ...open,
          settledOwners: new Set([...open.settledOwners, ...workloads]),
        });
    }
    for (const { node } of settled) claims.delete(node.name);
    const ledger = {
      ...this.rollout.ledger,
      claims: [...claims.values()].map(({ claim }) => claim),
    };
    const rollout = { ...this.rollout, now, claims, ledger };
    for (const [{ restart }] of byNode.values()) this.admission.noteClaim(restart.node, rollout);
    settled.forEach((restart) => this.settle(restart));
  }

  private settle({ node, plan, version }: ExpectedRestart): void {
    const { now, ledger, stages } = this.rollout;
    const { settledAt, soakingSince } = progressTowards(ledger, this.admission.version);
    upgrade(node, version);
    this.progress({
      settledAt: { ...settledAt, [plan]: now },
      soakingSince: { ...soakingSince, [plan]: now },
    });
    const isServerDue = (): boolean =>
      stages.some(({ nodes }) => nodes.some((one) => isServer(one) && isBehind(one, version)));
    if (isServer(node) && !isServerDue()) this.change({ now: now + this.timings.chartsMs });
  }

  private waitAtRest(): void {
    const { admission, rollout } = this;
    const holds = this.line.nodes.flatMap((node) => {
      const hold = admission.hold(node);
      return hold ? { node, hold } : [];
    });
    const planned = holds.find(
      ({ hold }) => hold.until !== undefined || hold.id === 'approval',
    )?.hold;
    if (!planned) {
      for (const { node, hold } of holds) {
        if (!this.stuck.has(node.name)) this.stuck.set(node.name, hold);
        upgrade(node, admission.version);
      }
      this.line = new WaitingLine([]);
      return;
    }

    const { id, until = rollout.now, blocker: { name: plan = '' } = {} } = planned;
    const to = Math.max(rollout.now, until);
    this.intervals.push({ hold: planned, from: rollout.now, to });
    const { version } = presentCheckpoint(rollout);
    const approval = { version };
    const plans = rollout.plans.map((one) =>
      id === 'approval' && one.name === plan ? { ...one, approval } : one,
    );
    this.change({ now: to, plans });
    if (id === 'soak')
      this.progress(
        {
          soaked: [...progressTowards(rollout.ledger, version).soaked, plan],
        },
        version,
      );
  }

  private progress(changes: Partial<Progress>, version = this.admission.version): void {
    const { ledger } = this.rollout;
    const progress = { ...progressTowards(ledger, version), ...changes };
    this.change({ ledger: { ...ledger, progress } });
  }

  private change(changes: Partial<Rollout>): void {
    this.admission.goOnWith({ ...this.rollout, ...changes });
  }
}

/** The model's nodes are its own copies. */
function upgrade(node: Node, version: string): void {
  Object.assign(node, { kubeletVersion: asRelease(version) });
}

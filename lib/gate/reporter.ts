import { messageOf, type Api } from '../kube/api';
import { pathOf } from '../kube/resources';
import { describeHold, describeRemedy, type Hold } from '../rules/hold';
import { indexBy } from '../rules/lists';
import type { Plan } from '../rules/model';
import { GATE_NAME } from '../rules/names';
import type { Notice } from '../rules/rollout/actions';
import { HALTED } from '../rules/rollout/plan-status';
import { printable, someOf } from '../rules/wording';

/** A reason that passes sooner is in the log only. */
const EVENT_DELAY_MS = 1000;
/** Events expire after an hour, and a hold can last for days. */
const EVENT_REPEAT_MS = 1_800_000;
/** A thousand nodes may each wait for something else. */
const BETWEEN_HOLD_EVENTS_MS = 1000;

interface Said {
  readonly message: string;
  readonly needsPerson?: boolean;
  eventDueAt: number;
}

/** Says what the gate is doing, in its log and as Events on the Plans. */
export class Reporter {
  /** Our namespace's Plans, as last seen. */
  plans: readonly Plan[] = [];
  private said = new Map<string, Said>();
  private lastHoldEventAt = 0;

  constructor(private readonly api: Api) {}

  log(message: string): void {
    console.log(`${new Date(this.api.now()).toISOString()} ${printable(message)}`);
  }

  announce({ reason, message, plan, isWarning }: Notice): void {
    this.log(message);
    this.event(plan, reason, message, isWarning);
  }

  /** Takes all holds by their subjects. Each reason is said once, however many share it. */
  holding(holds: ReadonlyMap<string, Hold>, plan = ''): void {
    const now = performance.now();
    const byReason = indexBy([...holds], ([, hold]) => [`${hold.reason} ${describeRemedy(hold)}`]);
    const said = new Map<string, Said>();
    for (const [key, alike] of byReason) {
      const [[, hold]] = alike;
      const message = describeHold(someOf(alike.map(([subject]) => subject)), hold);
      const before = this.said.get(key);
      if (!before) this.log(`[${hold.id}] ${message}`);
      const eventDueAt = before?.eventDueAt ?? now + EVENT_DELAY_MS;
      said.set(key, { message, needsPerson: hold.needsPerson, eventDueAt });
    }
    this.said = said;

    const due = [...said.values()].filter(({ eventDueAt }) => eventDueAt <= now);
    const next = due.find(({ needsPerson }) => needsPerson) ?? due[0];
    if (!next || now - this.lastHoldEventAt < BETWEEN_HOLD_EVENTS_MS) return;
    this.lastHoldEventAt = now;
    next.eventDueAt = now + EVENT_REPEAT_MS;
    this.event(plan, next.needsPerson ? HALTED : 'Holding', next.message, next.needsPerson);
  }

  private event(planName: string, reason: string, message: string, isWarning = false): void {
    const plan = this.plans.find(({ name }) => name === planName);
    if (!plan) return;
    const { namespace, name, uid } = plan;
    const now = new Date(this.api.now()).toISOString();
    const event = {
      metadata: { generateName: `${name}-` },
      involvedObject: { apiVersion: 'upgrade.cattle.io/v1', kind: 'Plan', namespace, name, uid },
      source: { component: GATE_NAME },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      type: isWarning ? 'Warning' : 'Normal',
      reason,
      message,
    };
    this.api
      .write('create', pathOf('v1', 'events', namespace), event)
      .catch((error) => this.log(`No Event was recorded: ${messageOf(error)}`));
  }
}

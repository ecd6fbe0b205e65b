import { messageOf, type Api } from '../kube/api';
import { pathOf } from '../kube/resources';
import { describeHold, needsAPerson, type Hold } from '../rules/hold';
import type { PodTask } from './task';

/** A reason that passes sooner is in the log only: fifty gates would otherwise flood the API at each turn. */
const EVENT_DELAY_MS = 1000;
/** Events expire after an hour, and a hold can last for days. */
const EVENT_REPEAT_MS = 1_800_000;

/** Says what the gate is doing, in its log and as Events on its Plan. */
export class Reporter {
  planUid?: string;
  /** What a hold is said to hold. */
  subject: string;
  private lastHold?: string;
  private pendingEvent?: NodeJS.Timeout;

  constructor(
    private readonly api: Api,
    private readonly task: PodTask,
  ) {
    this.subject = task.node;
  }

  log(message: string): void {
    console.log(`${new Date(this.api.now()).toISOString()} ${message}`);
  }

  hold(hold: Hold): undefined {
    const message = describeHold(this.subject, hold);
    if (message === this.lastHold) return;
    this.lastHold = message;
    this.log(`[${hold.id}] ${message}`);
    clearTimeout(this.pendingEvent);
    const record = (): void => {
      this.pendingEvent = setTimeout(record, EVENT_REPEAT_MS);
      void this.event(needsAPerson(hold) ? 'Warning' : 'Normal', 'Holding', message);
    };
    this.pendingEvent = setTimeout(record, EVENT_DELAY_MS);
  }

  async announce(type: 'Normal' | 'Warning', reason: string, message: string): Promise<void> {
    clearTimeout(this.pendingEvent);
    this.log(message);
    await this.event(type, reason, message);
  }

  private async event(type: string, reason: string, message: string): Promise<void> {
    const { namespace, plan, node } = this.task;
    const now = new Date(this.api.now()).toISOString();
    const event = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { generateName: `${plan}-` },
      involvedObject: {
        apiVersion: 'upgrade.cattle.io/v1',
        kind: 'Plan',
        namespace,
        name: plan,
        uid: this.planUid,
      },
      source: { component: 'rke2-upgrade-gate', host: node },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      type,
      reason,
      message,
    };
    await this.api
      .write('create', pathOf('v1', 'events', namespace), event)
      .catch((error) => this.log(`No Event was recorded: ${messageOf(error)}`));
  }
}

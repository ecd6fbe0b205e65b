import type { Client } from './client';
import type { Machine } from './machine';

/** A pod that a simulated kubelet has taken on. */
export abstract class PodRun {
  stopped = false;
  private reports: Promise<unknown> = Promise.resolve();

  constructor(
    public pod,
    readonly machine: Machine,
    protected readonly client: Client,
  ) {}

  get path(): string {
    return `/api/v1/namespaces/${this.pod.metadata.namespace}/pods/${this.pod.metadata.name}`;
  }

  abstract start(): Promise<void>;
  protected abstract kill(): Promise<void>;

  /** In order, and only while the kubelet is there to send it. */
  protected report(status): Promise<unknown> {
    this.reports = this.reports
      .then(() => this.machine.whenUp(() => this.stopped))
      .then(() =>
        this.client.patch(`${this.path}/status`, {
          metadata: { uid: this.pod.metadata.uid },
          status,
        }),
      )
      .catch(() => undefined);
    return this.reports;
  }

  /** What a kubelet reports after a reboot, of a pod that it will not start again. */
  reportLost(): Promise<unknown> {
    const hasEnded = ['Succeeded', 'Failed'].includes(this.pod.status.phase);
    const conditions = [{ type: 'Ready', status: 'False' }];
    return hasEnded ? Promise.resolve() : this.report({ phase: 'Failed', conditions });
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.kill();
  }
}

import { PodRun } from './pod-run';
import type { Client } from './client';
import type { Machine } from './machine';
import type { Pace } from './pace';

export interface WorkloadHost {
  pace: Pace;
  warmUpMs(pod): number;
  isBroken(pod): boolean;
  servingChanged(run: WorkloadRun): void;
}

const stamp = () => new Date().toISOString().replace(/\.\d+/, '');

/** An application's pod: no process, only whether it truly serves, which its status may lag. */
export class WorkloadRun extends PodRun {
  serving = false;
  private warming?: NodeJS.Timeout;
  private readonly startedAt = stamp();

  constructor(
    pod,
    machine: Machine,
    client: Client,
    private readonly host: WorkloadHost,
  ) {
    super(pod, machine, client);
  }

  /** Also whenever a test breaks or mends it. */
  async start(): Promise<void> {
    this.interrupt();
    const warmUpMs = this.host.warmUpMs(this.pod);
    const broken = this.host.isBroken(this.pod);
    if (!broken) this.warming = setTimeout(() => this.becomeReady(), warmUpMs);
    if (broken || warmUpMs > 0) await this.reportReady(false);
  }

  nodeWentDown(): void {
    if (!this.survives) this.interrupt();
  }

  async nodeCameBack(): Promise<void> {
    if (!this.survives || !this.serving || this.host.isBroken(this.pod)) return this.start();
    if (this.isStatic) return;
    // The new kubelet calls it unready until it has probed it, which takes it out of its Service.
    const { blipBeginsMs, blipLastsMs } = this.host.pace;
    this.warming = setTimeout(() => {
      this.setServing(false);
      void this.reportReady(false);
      this.warming = setTimeout(() => this.becomeReady(), blipLastsMs);
    }, blipBeginsMs);
  }

  finish() {
    this.setServing(false);
    return this.report({ phase: 'Succeeded', conditions: [{ type: 'Ready', status: 'False' }] });
  }

  /** Its container goes on running. */
  failProbe() {
    this.setServing(false);
    return this.reportReady(false);
  }

  private get isStatic(): boolean {
    return this.pod.metadata.ownerReferences?.[0].kind === 'Node';
  }

  /** Its containers outlive RKE2's restart. The others restart, and warm up. */
  private get survives(): boolean {
    return this.isStatic || this.pod.metadata.annotations?.['test/survives'] === 'true';
  }

  private interrupt(): void {
    clearTimeout(this.warming);
    this.setServing(false);
  }

  protected async kill(): Promise<void> {
    this.interrupt();
  }

  private becomeReady(): void {
    if (
      this.pod.spec.restartPolicy !== 'Always' &&
      this.pod.metadata.ownerReferences?.[0].kind === 'Job' &&
      !this.pod.metadata.annotations?.['test/runs-on']
    ) {
      void this.finish();
      return;
    }
    this.setServing(true);
    void this.reportReady(true);
  }

  private setServing(serving: boolean): void {
    if (this.serving === serving) return;
    this.serving = serving;
    this.host.servingChanged(this);
  }

  private reportReady(ready: boolean) {
    const crashing = this.host.isBroken(this.pod);
    const containerStatuses = this.pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      imageID: image,
      ready,
      restartCount: crashing ? 5 : 0,
      state: {
        running: crashing ? null : { startedAt: this.startedAt },
        waiting: crashing ? { reason: 'CrashLoopBackOff' } : null,
      },
    }));
    return this.report({
      phase: 'Running',
      containerStatuses,
      conditions: [
        { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: stamp() },
      ],
    });
  }
}

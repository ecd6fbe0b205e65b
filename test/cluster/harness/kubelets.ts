import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiService } from './api-service';
import type { Client } from './client';
import { Machine, type Surroundings } from './machine';
import { hasApiServer, podLimitOf, type NodeSpec } from './nodes';
import type { Observer } from './observer';
import { paceOf, type Pace } from './pace';
import type { PodRun } from './pod-run';
import {
  hostRootOf,
  ProcessRun,
  runsOnWindows,
  runsProcesses,
  type ProcessHost,
} from './process-run';
import type { Processes } from './processes';
import { Rke2StandIn } from './rke2-stand-in';
import { WorkloadRun, type WorkloadHost } from './workload-run';

/** The one simulated part of the cluster. */
export class Kubelets implements Surroundings, WorkloadHost, ProcessHost {
  readonly machines = new Map<string, Machine>();
  readonly runs = new Map<string, PodRun>();
  readonly logs: { at: number; node: string; plan?: string; container: string; line: string }[] =
    [];
  pods: Map<string, any>;
  readonly pace: Pace;
  readonly service: ApiService;
  hasImage = (image: string) => !image.includes('.99-rke2');
  extraEnv: ProcessHost['extraEnv'] = () => ({});
  private broken: (pod) => boolean = (pod) => pod.metadata.annotations?.['test/crashes'] === 'true';
  private heartbeat: NodeJS.Timeout;

  constructor(
    private readonly client: Client,
    readonly folder: string,
    readonly processes: Processes,
    private readonly observer: Observer,
    private readonly options: { restartMs: number; runsController: boolean; runsGate: boolean },
  ) {
    this.pace = paceOf(options.restartMs);
    this.service = new ApiService(client.port);
  }

  async start(): Promise<void> {
    await this.service.start();
    this.pods = await this.client.follow(
      '/api/v1/pods',
      (pod, deleted) => void this.sync(pod, deleted).catch(() => undefined),
    );
    this.heartbeat = setInterval(
      () => this.machines.forEach((machine) => void machine.renewLease().catch(() => undefined)),
      10_000,
    );
  }

  async join(spec: NodeSpec, version: string): Promise<void> {
    const machine = new Machine(spec, version, this.client, this);
    this.rke2On(spec.name).install(undefined, spec.role === 'agent' ? 'agent' : 'server');
    if (hasApiServer(spec)) this.service.addEndpoint(spec.name);
    this.machines.set(spec.name, machine);
    await machine.register();
  }

  /** Takes the machine away for good, with all that runs on it. */
  async remove(name: string): Promise<void> {
    const machine = this.machines.get(name);
    this.machines.delete(name);
    await Promise.all(this.runsOn(machine).map((run) => run.stop()));
    await this.client.delete(`/api/v1/nodes/${name}`);
    // The pod garbage collector would, after 40 s.
    await Promise.all(
      this.runsOn(machine).map((run) =>
        this.client.delete(run.path, { gracePeriodSeconds: 0 }).catch(() => undefined),
      ),
    );
  }

  stop(): void {
    clearInterval(this.heartbeat);
    this.machines.clear();
    this.runs.forEach((run) => void run.stop());
  }

  /** From now on, exactly the pods that match cannot become Ready. */
  async breakPods(matches: (pod) => boolean): Promise<void> {
    const before = this.broken;
    this.broken = matches;
    await Promise.all(
      this.workloads()
        .filter(({ pod }) => before(pod) !== matches(pod))
        .map((run) => run.start()),
    );
  }

  workloads(machine?: Machine): WorkloadRun[] {
    return this.runsOn(machine).filter(
      (run) => run instanceof WorkloadRun && !run.stopped,
    ) as WorkloadRun[];
  }

  podsOf = (app: string) => this.workloads().filter(({ pod }) => pod.metadata.labels?.app === app);

  /** The running processes of a container name, such as `gate`. */
  running(container: string): ProcessRun[] {
    return this.runsOn().filter(
      (run) => run instanceof ProcessRun && run.container === container,
    ) as ProcessRun[];
  }

  rke2On = (node: string) => new Rke2StandIn(hostRootOf(this.folder, node));
  isBroken = (pod) => this.broken(pod);
  warmUpMs = (pod) =>
    this.observer.watching ? Number(pod.metadata.annotations?.['test/warm-up-ms'] ?? 0) : 0;
  servingChanged = (run: WorkloadRun) => this.observer.podChanged(run.pod, run.serving);

  wentDown(machine: Machine, target: string): void {
    this.observer.nodeWentDown(machine, target, [...this.machines.values()], () =>
      this.workloads(machine).forEach((run) => run.nodeWentDown()),
    );
  }

  async cameBack(machine: Machine): Promise<void> {
    this.observer.nodeCameBack(machine);
    await Promise.all(
      this.workloads(machine)
        .filter(({ pod }) => pod.status.phase !== 'Succeeded')
        .map((run) => run.nodeCameBack()),
    );
  }

  logged({ pod }: ProcessRun, container: string, line: string): void {
    const entry = {
      at: Date.now(),
      node: pod.spec.nodeName,
      plan: pod.metadata.labels?.['upgrade.cattle.io/plan'],
      container,
      line,
    };
    this.logs.push(entry);
    if (this.machines.size > 0)
      appendFileSync(
        join(this.folder, 'pods.log'),
        `${entry.node} ${entry.plan ?? ''} ${container}: ${line}\n`,
      );
  }

  private runsOn(machine?: Machine): PodRun[] {
    return [...this.runs.values()].filter((run) => !machine || run.machine === machine);
  }

  private runFor(pod, machine: Machine): PodRun {
    const [{ name }] = pod.spec.containers;
    const { runsController, runsGate } = this.options;
    const isWanted = { 'system-upgrade-controller': runsController, gate: runsGate }[name] ?? true;
    return runsProcesses(pod) && isWanted
      ? new ProcessRun(pod, machine, this.client, this)
      : new WorkloadRun(pod, machine, this.client, this);
  }

  /** A kubelet refuses a pod that is bound to a full node, unless it is critical. */
  private hasNoRoomFor({ pod, machine }: PodRun): boolean {
    const isLive = (run: PodRun) => !['Succeeded', 'Failed'].includes(run.pod.status.phase);
    const others = this.runsOn(machine).filter((run) => run.pod !== pod && isLive(run));
    return others.length >= podLimitOf(machine.spec) && pod.spec.priority < 2e9;
  }

  private async sync(pod, deleted: boolean): Promise<void> {
    const { uid, deletionTimestamp } = pod.metadata;
    const known = this.runs.get(uid);
    const machine = this.machines.get(pod.spec.nodeName);
    if (deleted) {
      this.runs.delete(uid);
      await known?.machine.whenUp(() => !this.machines.has(pod.spec.nodeName));
      return known?.stop();
    }
    if (!machine || (machine.spec.role === 'windows' && !runsOnWindows(pod))) return;
    const run = known ?? this.runFor(pod, machine);
    const wasDeleting = known?.pod.metadata.deletionTimestamp;
    run.pod = pod;
    this.runs.set(uid, run);
    if (known && (!deletionTimestamp || wasDeleting)) return;

    await machine.whenUp(() => !this.machines.has(machine.spec.name));
    if (!deletionTimestamp && this.hasNoRoomFor(run)) {
      const status = { phase: 'Failed', reason: 'OutOfpods' };
      return this.client.patch(`${run.path}/status`, { status });
    }
    if (!deletionTimestamp) return run.stopped ? undefined : run.start();
    await run.stop();
    if (!['Succeeded', 'Failed'].includes(run.pod.status.phase))
      await this.client.patch(`${run.path}/status`, {
        metadata: { uid },
        status: { phase: 'Failed' },
      });
    await this.client.delete(run.path, { gracePeriodSeconds: 0, preconditions: { uid } });
  }
}

import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { sleep } from '../../cluster/harness/processes';
import { DATABASE_PORT } from './database';
import type { Host } from './host';

const TASKS = '/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io';
const SAMPLE_MS = 500;

/** The image of each of RKE2's Kubernetes programs that containerd is running on the host. */
export function programsOn(host: Host): Record<string, string> {
  const programs = {};
  for (const id of existsSync(host.path(TASKS)) ? readdirSync(host.path(TASKS)) : []) {
    try {
      const { annotations } = JSON.parse(
        readFileSync(host.path(`${TASKS}/${id}/config.json`), 'utf8'),
      );
      const name = annotations['io.kubernetes.cri.container-name'];
      if (name?.startsWith('kube-')) programs[name] = annotations['io.kubernetes.cri.image-name'];
    } catch {
      // It is starting, or has just ended.
    }
  }
  return programs;
}

const binaryOn = (host: Host) =>
  statSync(host.path('/usr/local/bin/rke2'), { throwIfNoEntry: false })?.ctimeMs;

/** Whether a member is serving. A slow answer says only that the machine is busy. */
const serves = ({ spec }: Host) =>
  fetch(`http://${spec.address}:${DATABASE_PORT}/serving`).then(
    async (response) => (await response.text()) === 'true',
    () => false,
  );

/** Judges a rollout by the hosts' files and containers, and by asking the database. It never reads the API. */
export class Observer {
  /** The hosts whose binary has been replaced, in order. */
  restarted: string[];
  breaches: string[];
  mostMembersDown: number;
  /** Servers that the test has stopped itself. */
  readonly excused = new Set<Host>();
  /** Called as a host's binary is replaced. */
  onRestart: (host: Host) => unknown = () => undefined;
  private before: Map<Host, { binary: number; programs: Record<string, string> }>;
  private members: Host[] = [];
  private stopped = false;

  constructor(private readonly hosts: Host[]) {
    this.reset();
    void this.watch();
  }

  /** Takes the cluster as it is now for the start of a rollout. */
  reset(): void {
    this.restarted = [];
    this.breaches = [];
    this.mostMembersDown = 0;
    this.before = new Map(
      this.hosts.map((host) => [host, { binary: binaryOn(host), programs: programsOn(host) }]),
    );
  }

  watchDatabaseOn(members: Host[]): void {
    this.members = members;
  }

  stop(): void {
    this.stopped = true;
  }

  private async watch(): Promise<void> {
    let downBefore: string[] = [];
    while (!this.stopped) {
      for (const host of this.hosts) {
        const replaced = binaryOn(host) !== this.before.get(host).binary;
        if (replaced && !this.restarted.includes(host.name)) this.judgeRestartOf(host);
      }
      const serving = await Promise.all(this.members.map(serves));
      const down = this.members.filter((_, index) => !serving[index]).map(({ name }) => name);
      if (down.length > 1 && down.join() !== downBefore.join())
        this.breaches.push(`the members on ${down} were down at ${new Date().toISOString()}`);
      this.mostMembersDown = Math.max(this.mostMembersDown, down.length);
      downBefore = down;
      await sleep(SAMPLE_MS);
    }
  }

  /** Every server that went before must be running all of its programs, from the new image. */
  private judgeRestartOf(host: Host): void {
    for (const server of this.hosts.filter(({ spec }) => spec.role !== 'agent')) {
      if (server === host || this.excused.has(server)) continue;
      if (!this.restarted.includes(server.name)) {
        if (host.spec.role === 'agent')
          this.breaches.push(`${host.name} went before ${server.name}`);
        continue;
      }
      const running = programsOn(server);
      for (const [program, oldImage] of Object.entries(this.before.get(server).programs)) {
        if (running[program] && running[program] !== oldImage) continue;
        this.breaches.push(`${host.name} restarted while ${server.name} had no new ${program}`);
      }
    }
    this.restarted.push(host.name);
    this.onRestart(host);
  }
}

import { minorOf } from '../../support/routes';
import type { Machine } from './machine';
import { hasApiServer, hasEtcd } from './nodes';

const numbers = (version: string) =>
  version
    .match(/\d+/g)
    .map((part) => part.padStart(4, '0'))
    .join('.');

/** Judges a rollout by what truly serves on the simulated machines, not by anything that the gate reads or computes. */
export class Observer {
  watching = false;
  readonly restarts: { node: string; target: string; at: number; backAt?: number }[] = [];
  readonly cordoned = new Set<string>();
  readonly breaches: string[] = [];
  /** By app: the most pods that were down at once. */
  readonly mostDown: Record<string, number> = {};
  /** When each app's pod on each node last began to serve, as `app@node`. */
  readonly servingSince: Record<string, number> = {};
  mostNodesDown = 0;
  /** Restarts that began before a server had replaced its static pods. Stock Plans cannot help these. */
  readonly hasty: string[] = [];
  private readonly budgets = new Map<string, { replicas: number; mayLose: number }>();
  private readonly serving = new Map<string, Set<string>>();
  private readonly down = new Set<Machine>();
  private cause?: string;

  expect(app: string, replicas: number, mayLose: number): void {
    this.budgets.set(app, { replicas, mayLose });
  }

  get restarted(): string[] {
    return this.restarts.map(({ node }) => node);
  }

  servingCount(app: string): number {
    return this.serving.get(app)?.size ?? 0;
  }

  /** For what a test does to the cluster itself, which is no breach of ours. */
  excusing(fault: () => void): void {
    const { watching } = this;
    this.watching = false;
    fault();
    this.watching = watching;
  }

  podChanged(pod, isServing: boolean): void {
    const app = pod.metadata.labels?.app;
    const serving = this.serving.get(app) ?? new Set();
    this.serving.set(app, serving);
    if (isServing) {
      serving.add(pod.metadata.uid);
      this.servingSince[`${app}@${pod.spec.nodeName}`] = Date.now();
      return;
    }
    serving.delete(pod.metadata.uid);
    const budget = this.budgets.get(app);
    if (!budget || !this.watching) return;
    const down = budget.replicas - serving.size;
    this.mostDown[app] = Math.max(this.mostDown[app] ?? 0, down);
    if (down > budget.mayLose)
      this.breaches.push(
        `${app} had ${down} of ${budget.replicas} down when ${this.cause ?? `${pod.metadata.name} on ${pod.spec.nodeName} stopped`}`,
      );
  }

  nodeWentDown(machine: Machine, target: string, all: Machine[], interruptPods: () => void): void {
    const { name } = machine.spec;
    this.restarts.push({ node: name, target, at: Date.now() });
    const isServer = ({ spec }: Machine) => hasEtcd(spec) || hasApiServer(spec);
    const otherServerDown = all.find(
      (other) => other !== machine && isServer(other) && (this.down.has(other) || !other.up),
    );
    if (isServer(machine) && otherServerDown)
      this.breaches.push(`${name} restarted while ${otherServerDown.spec.name} was down`);
    for (const other of all.filter((one) => one !== machine && isServer(one))) {
      const old = other.oldComponents;
      if (old.length > 0)
        this.hasty.push(`${name} restarted while ${other.spec.name} ran the old ${old}`);
    }
    const olderServer = all.find(
      (other) => hasApiServer(other.spec) && numbers(other.version) < numbers(target),
    );
    if (!isServer(machine) && olderServer)
      this.breaches.push(`${name} went ahead of ${olderServer.spec.name}`);
    const trailsBy = (other: Machine) => minorOf(target) - minorOf(other.version);
    const stranded = all.find((other) => trailsBy(other) > (isServer(other) ? 1 : 3));
    if (isServer(machine) && stranded)
      this.breaches.push(`${name} left ${stranded.spec.name} outside the skew`);
    if (numbers(target) < numbers(machine.version)) this.breaches.push(`${name} was downgraded`);
    this.down.add(machine);
    this.mostNodesDown = Math.max(this.mostNodesDown, this.down.size);
    this.cause = `${name} restarted`;
    interruptPods();
    this.cause = undefined;
  }

  nodeCameBack(machine: Machine): void {
    this.down.delete(machine);
    const restart = this.restarts.findLast(({ node }) => node === machine.spec.name);
    if (restart) restart.backAt = Date.now();
  }
}

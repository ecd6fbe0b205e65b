import type {
  AnyObject,
  ClusterView,
  Controller,
  ControllerKind,
  DisruptionBudget,
  Job,
  Lease,
  Node,
  Pod,
  ResourceQuery,
  Selector,
} from '../rules/model';
import { matches } from '../rules/selector';
import { hasStatus, messageOf, url, type Api } from './api';
import { Informer } from './informer';
import * as resources from './resources';
import type { Resource } from './resources';

/** Long enough that a reason which comes and goes does not reopen its watches each time. */
const UNUSED_MS = 30_000;

export type Attempt<T> =
  | { readonly complete: true; readonly value: T }
  /** Without a problem, something is only still loading. */
  | { readonly complete: false; readonly problem?: string };

/** A view that starts watching whatever the rules ask for, and stops when they no longer ask. */
export class LiveView implements ClusterView {
  private readonly watches = new Map<
    string,
    { readonly informer: Informer<unknown>; usedAt: number }
  >();
  private missing: Informer<unknown>[] = [];
  private readonly allNodes: Informer<Node>;

  constructor(
    private readonly api: Api,
    private readonly onChange: () => void,
  ) {
    this.allNodes = new Informer(api, resources.nodes(), onChange);
  }

  /** Runs a rule. Its answer is thrown away if it read anything that is not loaded and current. */
  attempt<T>(rule: () => T): Attempt<T> {
    this.missing = this.allNodes.synced ? [] : [this.allNodes];
    const value = rule();
    if (this.missing.length === 0) return { complete: true, value };
    const failed = this.missing.find(({ error }) => error !== undefined);
    return {
      complete: false,
      problem: failed && `${failed.resource.path}: ${messageOf(failed.error)}`,
    };
  }

  watch<T>(resource: Resource<T>): Informer<T> {
    const key = url(resource);
    const watch = this.watches.get(key) ?? {
      informer: new Informer<unknown>(this.api, resource, this.onChange),
      usedAt: 0,
    };
    this.watches.set(key, watch);
    watch.usedAt = performance.now();
    if (!watch.informer.synced) this.missing.push(watch.informer);
    return watch.informer as Informer<T>;
  }

  closeUnused(): void {
    for (const [key, { informer, usedAt }] of this.watches) {
      if (performance.now() - usedAt < UNUSED_MS) continue;
      informer.stop();
      this.watches.delete(key);
    }
  }

  /** An answer that is still loading looks like "no such object", which must not set off a wider read. */
  private readWide<T>(resource: Resource<T>): readonly T[] {
    return this.missing.length > 0 && !this.watches.has(url(resource))
      ? []
      : this.watch(resource).values();
  }

  nodeResourceVersion(name: string): string | undefined {
    return this.allNodes.stored(name)?.resourceVersion;
  }

  nodes(): readonly Node[] {
    return this.allNodes.values();
  }

  node(name: string): Node | undefined {
    return this.allNodes.stored(name)?.value;
  }

  podsOn(node: string): readonly Pod[] {
    return this.watch(resources.podsOn(node)).values();
  }

  podsIn(namespace: string, selector?: Selector): readonly Pod[] {
    const resource = resources.podsIn(namespace, selector);
    return resource.labelSelector ? this.watch(resource).values() : this.readWide(resource);
  }

  controller(kind: ControllerKind, namespace: string, name: string): Controller | undefined {
    return this.watch(resources.controllers(kind, namespace, name)).values()[0];
  }

  deployments(): readonly Controller[] {
    return this.readWide(resources.controllers('Deployment'));
  }

  budgetsCovering(pod: Pod): readonly DisruptionBudget[] {
    return this.watch(resources.disruptionBudgets(pod.namespace))
      .values()
      .filter(({ selector }) => matches(selector, pod.labels));
  }

  lease(node: string): Lease | undefined {
    return this.watch(resources.leases(node)).values()[0];
  }

  chartJobs(): readonly Job[] {
    return this.watch(resources.chartJobs()).values();
  }

  objects(query: ResourceQuery): readonly AnyObject[] | undefined {
    const informer = this.watch(resources.anyObjects(query));
    if (!hasStatus(informer.error, 404)) return informer.values();
    // No such kind is an answer, not a failure to read.
    this.missing.pop();
    return undefined;
  }
}

import {
  CONTROLLER_KINDS,
  type ClusterView,
  type Job,
  type Node,
  type QueryAnswer,
  type ResourceQuery,
} from '../rules/model';
import { hasStatus, messageOf, watchKey, type Api } from './api';
import { Informer, type Listener } from './informer';
import * as resources from './resources';
import type { Resource } from './resources';
import { WorkloadIndex } from './workload-index';

/** Long enough that a reason which comes and goes does not reopen its watch each time. */
const UNUSED_MS = 60_000;

export type Attempt<T> =
  | { readonly complete: true; readonly value: T }
  /** Without an error, something is only still loading. */
  | { readonly complete: false; readonly error?: unknown };

interface OnDemand {
  readonly informer: Informer<unknown>;
  usedAt: number;
}

/** The cluster, as watches keep it. Leases, storage and the kinds in `waitFor` are watched only while the rules ask. */
export class LiveView extends WorkloadIndex implements ClusterView {
  readonly allNodes: Informer<Node>;
  private readonly always: Informer<unknown>[] = [];
  private readonly onDemand = new Map<string, OnDemand>();
  private readonly charts: Informer<Job>;
  private missing: Informer<unknown>[] = [];

  constructor(
    private readonly api: Api,
    private readonly onChange: () => void,
  ) {
    super();
    this.allNodes = this.watch(resources.nodes());
    this.charts = this.watch(resources.chartJobs());
    this.watch(resources.pods(), (before, after) => this.replacePod(before, after));
    this.watch(resources.disruptionBudgets(), (before, after) => this.replaceBudget(before, after));
    for (const kind of CONTROLLER_KINDS) {
      this.watch(resources.controllers(kind), (before, after) =>
        this.replaceController(kind, before, after),
      );
    }
  }

  /** Watches it from now on. No attempt is complete without it. */
  watch<T>(resource: Resource<T>, listener?: Listener<T>): Informer<T> {
    const informer = new Informer(this.api, resource, (before, after) => {
      listener?.(before, after);
      this.onChange();
    });
    this.always.push(informer as Informer<unknown>);
    return informer;
  }

  /** Runs a rule. Its answer is thrown away if it read anything that is not loaded and current. */
  attempt<T>(rule: () => T): Attempt<T> {
    this.missing = this.always.filter(({ synced }) => !synced);
    const result = this.missing.length === 0 ? { value: rule() } : undefined;
    this.closeUnused();
    if (result && this.missing.length === 0) return { complete: true, ...result };
    return { complete: false, error: this.missing.find(({ error }) => error)?.error };
  }

  nodes(): readonly Node[] {
    return this.allNodes.values();
  }

  node(name: string): Node | undefined {
    return this.allNodes.stored(name)?.value;
  }

  chartJobs(): readonly Job[] {
    return this.charts.values();
  }

  leaseRenewedAt(node: string): number {
    // A thousand nodes renew a hundred times a second, and a renewal is no reason to look again.
    const leases = this.use(resources.leases(), (_, renewed) => renewed ?? this.onChange());
    if (!leases.synced) this.missing.push(leases as Informer<unknown>);
    return leases.stored(node, resources.NODE_LEASES)?.value.renewedAt ?? 0;
  }

  longhornVolumes = () => this.answer(resources.longhornVolumes());
  longhornReplicas = () => this.answer(resources.longhornReplicas());
  cephClusters = () => this.answer(resources.cephClusters());
  query = (query: ResourceQuery) => this.answer(resources.anyObjects(query));

  /** For a kind that the cluster may not have. */
  private answer<T>(resource: Resource<T>): QueryAnswer<T> {
    const informer = this.use(resource, this.onChange);
    if (hasStatus(informer.error, 404)) return { kind: 'no-such-kind' };
    // It holds the nodes that have yet to go, but must not keep those under way from finishing.
    if (informer.error) return { kind: 'unreadable', why: messageOf(informer.error) };
    if (!informer.synced) this.missing.push(informer as Informer<unknown>);
    return { kind: 'objects', objects: informer.values() };
  }

  private use<T>(resource: Resource<T>, listener: Listener<T>): Informer<T> {
    const watch = this.onDemand.getOrInsertComputed(watchKey(resource), () => ({
      informer: new Informer(this.api, resource, listener) as Informer<unknown>,
      usedAt: 0,
    }));
    watch.usedAt = performance.now();
    return watch.informer as Informer<T>;
  }

  private closeUnused(): void {
    for (const [key, { informer, usedAt }] of this.onDemand) {
      if (performance.now() - usedAt < UNUSED_MS) continue;
      informer.stop();
      this.onDemand.delete(key);
    }
  }
}

import type { ApiService } from './api-service';
import type { Client } from './client';
import {
  componentsOf,
  kubeletVersionOf,
  nodeManifest,
  nodeStatus,
  staticPodManifest,
  type NodeSpec,
} from './nodes';
import type { Pace } from './pace';
import { sleep, until } from './processes';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const STATIC_PODS = '/api/v1/namespaces/kube-system/pods';
/** Stands in for the 40 to 50 s after which Kubernetes marks a silent node. */
const NOTICED_AFTER_MS = 2000;
/** Of the upgrade container, which dies with the containerd that it restarts. */
export const UNKNOWN_EXIT_CODE = 255;

export interface Surroundings {
  pace: Pace;
  service: ApiService;
  wentDown(machine: Machine, target: string): void;
  cameBack(machine: Machine): Promise<void>;
}

/**
 * One node's RKE2. While it restarts its kubelet reports nothing, so the Node and its pods go on looking Ready.
 * On its return the new version shows first; its pods' status is corrected and its static pods are replaced after that.
 */
export class Machine {
  up = true;
  /** The version of the binary on disk. */
  installed: string;
  /** By component: the release that each of its static pods is of. */
  private readonly staticPods = new Map<string, string>();
  private replacing: Promise<unknown> = Promise.resolve();
  private node;

  constructor(
    readonly spec: NodeSpec,
    public version: string,
    private readonly client: Client,
    private readonly around: Surroundings,
  ) {
    this.installed = version;
  }

  /** Its static pods that are still of an earlier release. etcd's image seldom changes, and here never. */
  get oldComponents(): string[] {
    return [...this.staticPods]
      .filter(([component, release]) => component !== 'etcd' && release !== this.version)
      .map(([component]) => component);
  }

  async register(): Promise<void> {
    this.node = await this.client.post('/api/v1/nodes', nodeManifest(this.spec, this.version));
    await this.client.post(LEASES, {
      metadata: { name: this.spec.name },
      spec: { leaseDurationSeconds: 40 },
    });
    await this.renewLease();
    for (const component of componentsOf(this.spec)) await this.startStaticPod(component);
  }

  async renewLease(): Promise<void> {
    if (!this.isHeard) return;
    await this.client.patch(`${LEASES}/${this.spec.name}`, {
      spec: { renewTime: new Date().toISOString().replace('Z', '000Z') },
    });
  }

  whenUp(cancelled: () => boolean): Promise<unknown> {
    return until('a kubelet', () => this.isHeard || cancelled(), Infinity);
  }

  /** What `upgrade.sh upgrade` does. Returns its exit code. */
  upgrade(target: string): number {
    if (this.installed === target) return 0;
    this.installed = target;
    const { restart = 'returns' } = this.spec;
    if (restart === 'stays-old') return 0;
    if (restart === 'never-returns') {
      // The worst case: the Job is reported complete, and only then does the node go.
      this.around.wentDown(this, target);
      void sleep(300)
        .then(() => this.goSilent())
        .catch(() => undefined);
      return 0;
    }
    this.up = false;
    this.around.wentDown(this, target);
    void sleep(this.around.pace.restartMs)
      .then(() => this.boot())
      .catch(() => undefined);
    return UNKNOWN_EXIT_CODE;
  }

  async goSilent(): Promise<void> {
    this.up = false;
    await sleep(NOTICED_AFTER_MS);
    if (!this.up) await this.report('Unknown');
  }

  /** Starts RKE2 from the binary on disk. */
  async boot(): Promise<void> {
    this.version = this.installed;
    await this.report('True');
    this.up = true;
    this.replacing = this.replacing
      .then(() => Promise.all(this.oldComponents.map((component) => this.replace(component))))
      .catch(() => undefined);
    await Promise.all([this.renewLease(), this.around.cameBack(this)]);
  }

  /** With the only API server away, no kubelet can report or renew its Lease. */
  private get isHeard(): boolean {
    return this.up && this.around.service.isReachable;
  }

  /** The old pod stays Ready until its time comes. */
  private async replace(component: string): Promise<void> {
    const { pace, service } = this.around;
    if (component === 'kube-apiserver') {
      await sleep(pace.apiServerGoesMs);
      await service.takeAway(this.spec.name, pace.apiServerAwayMs);
    } else {
      await sleep(component === 'kube-proxy' ? pace.kubeProxyReplacedMs : pace.schedulerReplacedMs);
    }
    if (!this.up) return;
    const mirror = `${STATIC_PODS}/${component}-${this.spec.name}`;
    const pending = { phase: 'Pending', conditions: [{ type: 'Ready', status: 'False' }] };
    await this.client.patch(`${mirror}/status`, { status: pending });
    await sleep(pace.mirrorPodGapMs / 2);
    await this.client.delete(mirror, { gracePeriodSeconds: 0 });
    await sleep(pace.mirrorPodGapMs / 2);
    await this.startStaticPod(component);
  }

  private async startStaticPod(component: string): Promise<void> {
    this.staticPods.set(component, this.version);
    await this.client.post(STATIC_PODS, staticPodManifest(this.node, component, this.version));
  }

  private report(ready: string) {
    return this.client.patch(`/api/v1/nodes/${this.spec.name}/status`, {
      status: nodeStatus(kubeletVersionOf(this.spec, this.version), ready),
    });
  }
}

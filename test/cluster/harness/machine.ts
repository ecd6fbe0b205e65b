import type { Client } from './client';
import { componentsOf, nodeManifest, nodeStatus, staticPodManifest, type NodeSpec } from './nodes';
import { sleep, until } from './processes';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
/** Stands in for the 40 to 50 s after which Kubernetes marks a silent node. */
const NOTICED_AFTER_MS = 2000;

export interface MachineEvents {
  wentDown(machine: Machine, target: string): void;
  cameBack(machine: Machine): Promise<void>;
}

/**
 * One node's RKE2. While it restarts its kubelet reports nothing, so the Node and its pods go on looking Ready;
 * on its return the new version shows before the pods' status is corrected.
 */
export class Machine {
  up = true;
  /** The version of the binary on disk. */
  installed: string;

  constructor(
    readonly spec: NodeSpec,
    public version: string,
    private readonly client: Client,
    private readonly restartMs: number,
    private readonly events: MachineEvents,
  ) {
    this.installed = version;
  }

  async register(): Promise<void> {
    const node = await this.client.post('/api/v1/nodes', nodeManifest(this.spec, this.version));
    await this.client.post(LEASES, {
      metadata: { name: this.spec.name },
      spec: { leaseDurationSeconds: 40 },
    });
    await this.renewLease();
    for (const component of componentsOf(this.spec))
      await this.client.post(
        '/api/v1/namespaces/kube-system/pods',
        staticPodManifest(node, component),
      );
  }

  async renewLease(): Promise<void> {
    if (!this.up) return;
    await this.client.patch(`${LEASES}/${this.spec.name}`, {
      spec: { renewTime: new Date().toISOString().replace('Z', '000Z') },
    });
  }

  whenUp(cancelled: () => boolean): Promise<unknown> {
    return until('a kubelet', () => this.up || cancelled(), Infinity);
  }

  /** What `upgrade.sh upgrade` does. Returns its exit code. */
  upgrade(target: string): number {
    if (this.installed === target) return 0;
    this.installed = target;
    const { restart = 'returns' } = this.spec;
    if (restart === 'stays-old') return 0;
    if (restart === 'never-returns') {
      // The worst case: the Job is reported complete, and only then does the node go.
      this.events.wentDown(this, target);
      void sleep(300)
        .then(() => this.goSilent())
        .catch(() => undefined);
      return 0;
    }
    this.up = false;
    this.events.wentDown(this, target);
    void sleep(this.restartMs)
      .then(() => this.boot())
      .catch(() => undefined);
    return restart === 'first-pod-fails' ? 255 : 0;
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
    await Promise.all([this.renewLease(), this.events.cameBack(this)]);
  }

  private report(ready: string) {
    return this.client.patch(`/api/v1/nodes/${this.spec.name}/status`, {
      status: nodeStatus(this.version, ready),
    });
  }
}

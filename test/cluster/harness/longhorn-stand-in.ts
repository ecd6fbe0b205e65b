/** Writes Longhorn's objects as its controller would: a replica fails with its node's restart, and is rebuilt some time after it. */
import { volumeObjects, type VolumeSpec } from '../../support/storage';
import type { Cluster } from './cluster';
import { sleep } from './processes';
import { crdManifest } from './workloads';

const OBJECTS = '/apis/longhorn.io/v1beta2/namespaces/default';

export class LonghornStandIn {
  /** Nodes whose replicas have failed for a reason of the test's own. */
  failedOn: string[] = [];
  private readonly reported = new Map<VolumeSpec, string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly volumes: VolumeSpec[],
    private readonly rebuildMs: number,
  ) {}

  async start(): Promise<this> {
    const { cluster, volumes } = this;
    await cluster.applyCrds(
      ['Volume', 'Replica'].map((kind) => crdManifest('longhorn.io', 'v1beta2', kind)),
    );
    await cluster.apply(volumes.flatMap(volumeObjects));
    for (const volume of volumes) this.reported.set(volume, '');
    void (async () => {
      while (cluster.observer.watching) {
        await Promise.all(volumes.map((volume) => this.report(volume).catch(() => undefined)));
        await sleep(100);
      }
    })();
    return this;
  }

  isAway = (node: string): boolean =>
    this.failedOn.includes(node) ||
    this.cluster.observer.restarts.some(
      (one) => one.node === node && Date.now() < (one.backAt ?? Infinity) + this.rebuildMs,
    );

  private async report(volume: VolumeSpec): Promise<void> {
    const failedOn = volume.on.filter(this.isAway);
    if (this.reported.get(volume) === failedOn.join()) return;
    if (failedOn.length > 1)
      this.cluster.observer.breaches.push(`${volume.name} had replicas away on ${failedOn}`);
    for (const { kind, metadata, spec, status } of volumeObjects({ ...volume, failedOn })) {
      const path = `${OBJECTS}/${kind.toLowerCase()}s/${metadata.name}`;
      await this.cluster.client.patch(path, { spec, status });
    }
    this.reported.set(volume, failedOn.join());
  }
}

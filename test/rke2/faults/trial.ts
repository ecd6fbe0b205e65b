import { createServer } from 'node:http';
import { listen } from '../../cluster/harness/channel';
import { hasEtcd } from '../../cluster/harness/nodes';
import { sleep } from '../../cluster/harness/processes';
import { Webhook } from '../../cluster/harness/webhook';
import type { Random } from '../../support/random';
import type { Rke2Cluster } from '../harness/cluster';
import type { Host } from '../harness/host';

/** A kubelet's Lease counts for 25 s, and RKE2 asks after etcd's members every 15 s. */
const UNSEEN_MS = 30_000;

/** One seed's cluster, and what has been done to it. */
export class Trial {
  props;
  readonly webhook = new Webhook();
  /** Hosts that are down now, or whose etcd is, by the trial's doing. */
  readonly lost = new Set<Host>();
  /** Those that have been lost, and those that had restarted or were admitted before a loss could be seen. */
  private readonly excused = new Set<string>();
  private readonly quorumChecks: Promise<string[]>[] = [];

  constructor(
    readonly cluster: Rke2Cluster,
    readonly random: Random,
  ) {
    cluster.observer.onRestart = (host) => this.quorumChecks.push(this.quorumBreaches(host));
  }

  async begin(props): Promise<void> {
    const { gateway } = this.cluster.hosts[0].spec;
    const origin = `http://${gateway}:${await listen(createServer(this.webhook.answer), gateway)}`;
    const notify = [await this.webhook.install(this.cluster, 'webhook', origin)];
    await this.commit({ ...props, notify });
  }

  commit(changes = {}): Promise<void> {
    this.props = { ...this.props, ...changes };
    return this.cluster.commit(this.props);
  }

  /** Returns once the gate could know of it. */
  async lose(host: Host, script: string): Promise<void> {
    this.lost.add(host);
    for (const name of [host.name, ...this.cluster.observer.restarted]) this.excused.add(name);
    this.cluster.observer.excused.add(host);
    await this.excuseAdmitted();
    await host.run(script);
    for (const end = Date.now() + UNSEEN_MS; Date.now() < end; await sleep(2000))
      await this.excuseAdmitted();
  }

  async mend(host: Host, script: string): Promise<void> {
    await host.run(script);
    this.lost.delete(host);
  }

  async breaches(): Promise<string[]> {
    const { observer } = this.cluster;
    const isExcused = (breach: string) => {
      const down = /^the members on (\S+) were down/.exec(breach)?.[1].split(',');
      const hasLostOne = [...observer.excused].some(({ name }) => down?.includes(name));
      return hasLostOne && down.every((name) => this.excused.has(name));
    };
    const ofQuorum = (await Promise.all(this.quorumChecks)).flat();
    return [...observer.breaches.filter((one) => !isExcused(one)), ...ofQuorum];
  }

  private async excuseAdmitted(): Promise<void> {
    const admitted = 'nodes -l rke2-upgrade/admitted --request-timeout 5s';
    for (const { metadata } of await this.cluster.get(admitted).catch(() => []))
      this.excused.add(metadata.name);
  }

  private async quorumBreaches(restarting: Host): Promise<string[]> {
    if (!hasEtcd(restarting.spec)) return [];
    const others = this.cluster.hosts.filter((host) => host !== restarting && hasEtcd(host.spec));
    const live = await Promise.all(others.map((host) => host.hasLiveEtcd()));
    return others
      .filter((_, index) => !live[index] && !this.excused.has(restarting.name))
      .map(({ name }) => `${restarting.name} restarted while the etcd of ${name} was down`);
  }
}

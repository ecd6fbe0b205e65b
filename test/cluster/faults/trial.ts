import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Random } from '../../support/random';
import { synth } from '../../support/synth';
import type { ApiProxy } from '../harness/api-proxy';
import { PLANS, type Cluster } from '../harness/cluster';
import type { Machine } from '../harness/machine';
import { HOOK_IMAGE } from '../harness/process-run';
import { Webhook } from '../harness/webhook';

/** One seed's cluster, and what has been done to it. */
export class Trial {
  props;
  /** What `version` and `via` may be changed to. */
  otherTargets: object[];
  readonly webhook = new Webhook();
  readonly dead = new Set<string>();
  /** Nodes that were admitted before another's loss could be seen. What their restart breaches is not our doing. */
  readonly excused = new Set<string>();
  /** Whether SUC has been kept from making Jobs, for good. */
  isJobless = false;
  private commits: Promise<unknown> = Promise.resolve();

  constructor(
    readonly cluster: Cluster,
    readonly proxy: ApiProxy,
    readonly random: Random,
  ) {}

  /** As Argo CD would: one commit after another, pruning the Plans that have left Git. */
  commit(changes = {}): Promise<unknown> {
    const { cluster } = this;
    this.commits = this.commits.then(async () => {
      this.props = { ...this.props, ...changes };
      const objects = synth(this.props);
      await cluster.installObjects(objects);
      const isInGit = (name: string) => objects.some(({ metadata }) => metadata.name === name);
      for (const { metadata } of cluster.plans())
        if (!isInGit(metadata.name)) await cluster.client.delete(`${PLANS}/${metadata.name}`);
    });
    return this.commits;
  }

  /** A node in mid-restart would boot again in the simulation, whatever is done to it. */
  get standing(): Machine[] {
    return [...this.cluster.kubelets.machines.values()].filter(({ up }) => up);
  }

  /** While this file exists, that hook fails. */
  hookSwitch = (hook: string) => join(this.cluster.folder, `${hook}.fails`);

  get hooks() {
    const script = `[ ! -e "$0/$RKE2_UPGRADE_HOOK.fails" ] ||
      { echo "$RKE2_UPGRADE_HOOK $RKE2_UPGRADE_NODE" | tee -a "$0/failed-hooks"; exit 1; }`;
    const command = ['sh', '-c', script, this.cluster.folder];
    const hook = { image: HOOK_IMAGE, command, timeout: '30s' };
    return { beforeNode: hook, afterNode: hook };
  }

  /** Such as `afterNode agent-1`. */
  get failedHooks(): string[] {
    const log = join(this.cluster.folder, 'failed-hooks');
    return existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [];
  }
}

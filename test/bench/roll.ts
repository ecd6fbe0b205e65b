import { withCluster, type Cluster } from '../cluster/harness/cluster';
import { LonghornStandIn } from '../cluster/harness/longhorn-stand-in';
import { replicasOf } from '../cluster/harness/workloads';
import { NEW, synth } from '../support/synth';
import { REBUILD_MS, type Placement } from './placement';

export interface Run {
  ms: number;
  breaches: string[];
  order: string[];
  /** False if it was stopped at a breach or by `giveUp`. */
  finished: boolean;
}

interface Options {
  giveUp?(ms: number, restarts: number): boolean;
  synthesize?: typeof synth;
}

/** Stock Plans are timed to the last pod's return, without their last delay. Ours are timed until they have verified. */
function hasFinished(cluster: Cluster, gated: boolean): boolean {
  if (
    Object.values(cluster.versions()).some((version) => version !== NEW) ||
    cluster.cordonedNow().length > 0
  )
    return false;
  return gated
    ? cluster.allComplete()
    : cluster.spec.workloads.every(
        (workload) => cluster.observer.servingCount(workload.name) >= replicasOf(workload),
      );
}

/** Times one rollout under the real controller, from the moment that the Plans are applied. */
export function roll(
  spec: Placement & { version?: string },
  props,
  { giveUp, synthesize = synth }: Options = {},
): Promise<Run> {
  return withCluster(spec, async (cluster) => {
    if (spec.volumes.length > 0)
      await new LonghornStandIn(cluster, spec.volumes, REBUILD_MS).start();
    const [crd, ...objects] = synthesize({ version: NEW, ...props });
    await cluster.applyCrds([crd]);
    await cluster.followPlans();
    await cluster.apply(objects.filter(({ kind }) => kind !== 'Plan'));
    await cluster.until('the controller', () =>
      cluster.kubelets.logs.some(({ line }) => /Starting upgrade\.cattle\.io/.test(line)),
    );

    const began = Date.now();
    await cluster.apply(objects.filter(({ kind }) => kind === 'Plan'));
    const { breaches, restarts } = cluster.observer;
    const finished = () => hasFinished(cluster, props.gate !== false);
    await cluster.until(
      'the rollout',
      () => breaches.length > 0 || giveUp?.(Date.now() - began, restarts.length) || finished(),
      3_600_000,
    );
    return {
      ms: Date.now() - began,
      breaches: [...breaches],
      order: cluster.observer.restarted,
      finished: breaches.length === 0 && finished(),
    };
  });
}

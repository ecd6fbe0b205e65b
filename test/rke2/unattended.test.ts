import { Yaml } from 'cdk8s';
import { agents, servers } from '../cluster/harness/nodes';
import { find, synth } from '../support/synth';
import { releases } from './harness/artifacts';
import { withRke2 } from './harness/cluster';
import { addDatabase } from './harness/database';
import { expectCleanFinish, statusSays } from './harness/expectations';

const { lastMinor, first, patch, fix } = releases();
const { image } = find(synth({ version: first }), 'Deployment', 'rke2-upgrade-gate').spec.template
  .spec.containers[0];
const hook = (script: string, timeout: string) => ({
  image,
  command: ['node', '--eval', script],
  timeout,
});

test('with a rollout on record, plan is within 15% of the next; and a hook that hangs halts with its log', () =>
  withRke2({ nodes: [...servers(1), ...agents(2)], release: lastMinor }, async (cluster) => {
    await addDatabase(cluster);
    // No etcd member has ever been removed from this cluster.
    await cluster.commit({ version: first, gate: { waiveStops: ['etcd-3.5.26'] } });
    await expectCleanFinish(cluster, first);
    const history = await cluster.run('rke2-rollout history');
    const snapshots = await cluster.hosts[0].run('ls /var/lib/rancher/rke2/server/db/snapshots');
    expect(history).toContain(snapshots.trim());

    const manifests = Yaml.stringify(...synth({ version: patch }));
    const { durationMs } = JSON.parse(await cluster.run('rke2-rollout plan -o json -', manifests));
    const began = Date.now();
    await cluster.commit({ version: patch });
    await expectCleanFinish(cluster, patch);
    const ms = Date.now() - began;
    console.log(
      `Forecast ${durationMs / 1000} s, took ${ms / 1000} s\n${await cluster.run('rke2-rollout history')}`,
    );

    const hooks = {
      beforeNode: hook('', '1m'),
      afterNode: hook(
        'console.log("probing", process.env.RKE2_UPGRADE_NODE); setInterval(() => {}, 1e3)',
        '20s',
      ),
    };
    await cluster.commit({ version: fix, hooks });
    await statusSays(
      cluster,
      /afterNode hook of server-1 has taken over 20s\. It last said: "probing server-1"/,
    );
    expect(Math.abs(durationMs / ms - 1)).toBeLessThan(0.15);
  }));

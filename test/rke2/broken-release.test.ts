import { agents, servers } from '../cluster/harness/nodes';
import { releases, tagOf } from './harness/artifacts';
import { withRke2 } from './harness/cluster';
import { expectCleanFinish, statusSays } from './harness/expectations';

const { first, patch, fix } = releases();

test.concurrent.each(['kube-scheduler', 'kube-controller-manager', 'kube-proxy'])(
  'a release whose %s crashes stops at the first server, and the next release mends it',
  (program) =>
    withRke2({ nodes: [...servers(3), ...agents(1)], release: first }, async (cluster) => {
      const { observer } = cluster;
      cluster.registry.breakRelease(patch, program);
      // Twice what a healthy server takes to settle.
      await cluster.commit({ version: patch, gate: { timeout: '4m' } });
      // By then it has been broken for longer than a gate that overlooked it would have waited.
      await cluster.until('the third crash', async () => {
        const pods = await cluster.get(`pods -n kube-system -l component=${program}`);
        const isNew = ({ spec }) => spec.containers[0].image.includes(tagOf(patch));
        return pods.some((pod) => isNew(pod) && pod.status.containerStatuses[0].restartCount >= 3);
      });
      const said = await statusSays(cluster, new RegExp(`halted: .* has no Ready ${program} pod`));
      expect(said).not.toContain('kubectl delete');
      await cluster.until('the cordon to be lifted', async () =>
        (await cluster.nodes()).every(({ cordoned }) => !cordoned),
      );
      expect(observer.restarted).toHaveLength(1);

      const [broken] = observer.restarted;
      observer.reset();
      await cluster.commit({ version: fix });
      await expectCleanFinish(cluster, fix);
      expect(observer.restarted[0]).toBe(broken);
    }),
);

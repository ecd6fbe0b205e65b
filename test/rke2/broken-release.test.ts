import { agents, names, servers } from '../cluster/harness/nodes';
import { commandsIn } from '../support/samples';
import { releases, tagOf } from './harness/artifacts';
import { withRke2 } from './harness/cluster';
import { expectCleanFinish, statusSays } from './harness/expectations';

const { first, patch, fix } = releases();
const [, , handBack, rejoin] = commandsIn('docs/recovering.md');

/** The docs' commands name the two healthy servers. */
const naming = (healthy: string[], command: string) =>
  command.replace('server-2 server-3', healthy.join(' '));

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
      const healthy = names(servers(3)).filter((name) => name !== broken);
      await cluster.commit({ version: fix });
      await cluster.run(naming(healthy, handBack));
      await statusSays(
        cluster,
        new RegExp(`${broken} server ${fix.replace('+', '.')} server-plan done`),
      );
      expect(observer.restarted).toEqual([broken]);
      await cluster.run(naming(healthy, rejoin));
      await expectCleanFinish(cluster, fix);
    }),
);

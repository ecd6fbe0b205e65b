/** These run in CI with a stand-in for SUC, and again under the real one. */
import { NEW, synth } from '../support/synth';
import { withCluster, type Cluster } from './harness/cluster';
import { kubernetesMinor } from './harness/control-plane';
import { begin, QUICK_GATE } from './harness/drivers';
import { expectCleanFinish } from './harness/expectations';
import { agents, servers } from './harness/nodes';
import { demand, DEMANDS } from './harness/policies';

const withPolicies = kubernetesMinor() >= 30 ? test : test.skip;
const [START, STEP] = ['v1.33.10+rke2r3', 'v1.33.13+rke2r1'];

const pinned = (image: string) => `${image}@sha256:${'a'.repeat(64)}`;
const ofReleases = (repository: string) =>
  [STEP, NEW].map((version) => pinned(`${repository}:${version.replace('+', '-')}`));
const STRICT = {
  podLabels: { team: 'platform' },
  images: {
    controller: pinned('rancher/system-upgrade-controller:v0.20.1'),
    gate: pinned('library/node:26'),
    upgrade: ofReleases('rancher/rke2-upgrade'),
    runtime: ofReleases('rancher/rke2-runtime'),
  },
};

async function refusalsBy(cluster: Cluster, props): Promise<string> {
  const manifests = JSON.stringify({ kind: 'List', items: synth(props) });
  const { findings } = JSON.parse((await cluster.cli('check -o json -', manifests)).stdout);
  return findings
    .flatMap(({ id, cause, fix }) => (id === 'pod-refused' ? `${cause} ${fix}` : []))
    .join('\n');
}

export function policyScenarios(controller: { suc?: boolean; standIn?: boolean }): void {
  withPolicies(
    'check foresees policies that demand a label, limits and digests, and a route finishes under them',
    () =>
      withCluster(
        { ...controller, version: START, nodes: [...servers(1), ...agents(1)] },
        async (cluster) => {
          for (const [name, expression] of Object.entries(DEMANDS))
            await demand(cluster, name, expression);
          const props = { version: NEW, via: [STEP], gate: QUICK_GATE };
          expect(await refusalsBy(cluster, { ...props, images: STRICT.images })).toMatch(
            /needs its label/,
          );
          const noRuntime = { ...STRICT, images: { ...STRICT.images, runtime: undefined } };
          expect(await refusalsBy(cluster, { ...props, ...noRuntime })).toMatch(
            /^The pods of the host checks would.*needs its digest/,
          );
          expect(await refusalsBy(cluster, { ...props, ...STRICT })).toBe('');

          await begin(cluster, { ...props, ...STRICT });
          await expectCleanFinish(cluster);
          expect(cluster.observer.restarts.map(({ target }) => target)).toEqual([STEP, NEW, NEW]);
        },
      ),
  );

  withPolicies(
    "a refused pod is a halt that quotes the refusal: the gate's, a host check's and a Job's",
    () =>
      withCluster({ ...controller, nodes: [...servers(1), ...agents(1)] }, async (cluster) => {
        const labels = {
          gate: 'app.kubernetes.io/name',
          check: 'rke2-upgrade/image-check',
          job: 'upgrade.cattle.io/plan',
        };
        for (const [name, label] of Object.entries(labels))
          await demand(
            cluster,
            name,
            `!has(object.metadata.labels) || !('${label}' in object.metadata.labels)`,
          );
        await begin(cluster, { version: NEW });
        for (const name of Object.keys(labels)) {
          await cluster.until(`status to quote the policy ${name}`, async () => {
            const { code, stdout } = await cluster.cli('status');
            return (
              code === 1 &&
              new RegExp(`needs its ${name}.*Halted`).test(stdout.replace(/\s+/g, ' '))
            );
          });
          if (name === 'job')
            await cluster.gateSays(
              /halted: the pod of the Job on server-1 was refused.*needs its job/,
            );
          expect(cluster.observer.restarted).toEqual([]);
          await cluster.run(`kubectl delete validatingadmissionpolicybinding ${name}`);
        }
        await cluster.until('the rollout to finish', () => cluster.allComplete());
        expect(cluster.observer.restarted).toEqual(['server-1', 'agent-1']);
      }),
  );
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { oldController } from '../../support/old-install';
import { APPS, NEW, parseYaml, ROOT, runApp, synth } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { kubernetesMinor } from '../harness/control-plane';
import { crdManifest } from '../harness/workloads';

// Before 1.25 it is kubectl that validates, and it knows only true and false.
const APPLY = `apply --validate=${kubernetesMinor() < 25 ? 'true' : 'strict'}`;
const MODES = [APPLY, `${APPLY} --server-side`];
const outputs = APPS.map((app) => parseYaml(runApp(app)));
const isCrd = ({ kind }) => kind === 'CustomResourceDefinition';
const ourCrd = outputs[0].find(isCrd);

async function applyEveryApp(cluster: Cluster, mode: string, before = async () => undefined) {
  // Stand-ins for the Prometheus Operator's, which take any field.
  await cluster.applyCrds(
    ['PodMonitor', 'PrometheusRule'].map((kind) =>
      crdManifest('monitoring.coreos.com', 'v1', kind),
    ),
  );
  for (const objects of outputs) {
    await before();
    const rest = objects.filter((object) => !isCrd(object));
    expect((await cluster.apply(rest, mode)).trim().split('\n')).toHaveLength(rest.length);
    // A field that the CRD does not know would have been pruned or refused.
    for (const plan of rest.filter(({ kind }) => kind === 'Plan')) {
      expect(
        JSON.parse(
          await cluster.run(`kubectl -n system-upgrade get plan ${plan.metadata.name} -o json`),
        ).spec,
      ).toEqual(plan.spec);
    }
  }
}

describe.each(MODES)('kubectl %s', (mode) => {
  test('accepts every app under our CRD, and 300 KB of certificates', () =>
    withCluster({}, async (cluster) => {
      await cluster.apply([ourCrd], mode);
      await cluster.applyCrds([ourCrd]);
      await applyEveryApp(cluster, mode);
      const caBundle = readFileSync(join(ROOT, 'apps/example-ca.pem'), 'utf8').repeat(500);
      expect(caBundle.length).toBeGreaterThan(300_000);
      expect(await cluster.apply(synth({ channel: 'stable', caBundle }), mode)).toContain(
        'rke2-upgrade-ca-3',
      );
    }));

  test.each(['system-upgrade-controller', 'cluster-admin'])(
    'accepts every app over an old install that is bound to %s',
    (role) =>
      withCluster({}, async (cluster) => {
        await cluster.applyCrds([ourCrd]);
        const install = oldController(role);
        await applyEveryApp(cluster, mode, async () => {
          await cluster.shell(
            'kubectl -n system-upgrade delete deployment system-upgrade-controller',
          );
          await cluster.apply(install, mode);
        });
        const { spec } = await cluster.client.get(
          '/apis/apps/v1/namespaces/system-upgrade/deployments/system-upgrade-controller',
        );
        expect(spec.template.spec.serviceAccountName).toBe('rke2-upgrade-controller');
      }),
  );
});

test("the gate's token can do what it needs and no more", () =>
  withCluster({}, async (cluster) => {
    await cluster.install({ version: NEW });
    const can = async (what: string) =>
      (
        await cluster.shell(
          `kubectl auth can-i ${what} --as system:serviceaccount:system-upgrade:rke2-upgrade-gate`,
        )
      ).code === 0;
    const allowed = [
      'watch pods -A',
      'patch nodes',
      'create pods -n system-upgrade',
      'patch plans --subresource status -n system-upgrade',
      'update configmaps/rke2-upgrade-ledger -n system-upgrade',
    ];
    const refused = [
      'get secrets -n system-upgrade',
      'list secrets -A',
      'create pods -n default',
      'delete pods -n default',
      'delete jobs -n kube-system',
      'create pods --subresource eviction -n default',
      'create configmaps -n system-upgrade',
      'update configmaps/rke2-upgrade-gate -n system-upgrade',
      'patch configmaps/rke2-upgrade-settings -n system-upgrade',
      'patch plans -n system-upgrade',
      'delete nodes',
    ];
    for (const what of [...allowed, ...refused])
      expect([what, await can(what)]).toEqual([what, allowed.includes(what)]);
  }));

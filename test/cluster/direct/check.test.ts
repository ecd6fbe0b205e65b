import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { synthFleet } from '../../../lib/fleet';
import { oldController, oldPlans } from '../../support/old-install';
import { APPS, NEW, parseYaml, ROOT, runApp, synth } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { kubeconfigFor } from '../harness/control-plane';
import { agents, etcdOnly, names, servers, windows } from '../harness/nodes';
import { crdManifest } from '../harness/workloads';

async function check(cluster: Cluster, args = '', input?: string) {
  const { code, stdout, stderr } = await cluster.cli(`check -o json ${args}`, input);
  expect(stderr).toBe('');
  return { code, ...JSON.parse(stdout) };
}

test('Plans that need a label which no node has get an error, and its command cures it', () =>
  withCluster({ nodes: [...servers(1), ...agents(2)] }, async (cluster) => {
    await cluster.install({
      version: NEW,
      nodeSelector: { matchExpressions: [{ key: 'rke2-upgrade', operator: 'Exists' }] },
    });
    const { code, findings } = await check(cluster);
    const empty = findings.filter(({ id }) => id === 'selects-no-node');
    expect(code).toBe(1);
    expect(empty.map(({ paste }) => paste)).toEqual(
      ['server-1', 'agent-1 agent-2'].map(
        (nodes) => `kubectl label node ${nodes} rke2-upgrade=true --overwrite`,
      ),
    );
    expect(empty[0].cause).toContain('meets rke2-upgrade');
    for (const { paste } of empty) await cluster.run(paste);
    expect(await check(cluster)).toMatchObject({ code: 0, findings: [] });
  }));

test("Plans like those in RKE2's docs fail on tainted servers, an etcd-only node and a Windows node", () =>
  withCluster(
    {
      nodes: [
        ...servers(2, {
          taints: [{ key: 'CriticalAddonsOnly', value: 'true', effect: 'NoExecute' }],
        }),
        ...etcdOnly(1),
        ...agents(1),
        ...windows(1),
      ],
    },
    async (cluster) => {
      await cluster.apply(oldController());
      const { code, findings } = await check(
        cluster,
        '-',
        JSON.stringify({ kind: 'List', items: oldPlans() }),
      );
      expect(code).toBe(1);
      expect(findings.map(({ id, nodes }) => `${id} ${nodes}`).sort()).toEqual([
        'server-in-agent-plan etcd-1',
        'taint-not-tolerated server-1,server-2',
        'windows-in-plan windows-1',
      ]);
    },
  ));

const HEALTHY = {
  nodes: [
    ...servers(3),
    ...agents(3),
    ...['canary', 'storage'].map((tier) => ({
      name: tier,
      role: 'agent' as const,
      labels: { tier },
    })),
  ],
  workloads: [{ name: 'db', on: names(agents(3)), pdb: { maxUnavailable: 1 } }],
};

test('every app checks clean on a healthy cluster, and kustomize builds each folder of the fleet', () =>
  withCluster(HEALTHY, async (cluster) => {
    await cluster.applyCrds([crdManifest('longhorn.io', 'v1beta2', 'Volume')]);
    for (const app of APPS)
      expect([app, await check(cluster, '-', runApp(app))]).toMatchObject([
        app,
        { code: 0, findings: [] },
      ]);

    const outdir = join(cluster.folder, 'dist');
    const clusters = synthFleet({
      defaults: join(ROOT, 'apps/fleet/defaults.yaml'),
      clusters: join(ROOT, 'apps/fleet/clusters'),
      outdir,
    });
    expect(clusters).toEqual(['production', 'staging']);
    for (const name of clusters)
      expect(await check(cluster, join(outdir, name))).toMatchObject({ code: 0, findings: [] });
    const built = await Promise.all(
      clusters.map(async (name) =>
        parseYaml(await cluster.run(`kustomize build ${join(outdir, name)}`)),
      ),
    );
    const staging = synth({ version: NEW, agents: { concurrency: '50%' } });
    expect(built.map(({ length }) => length)).toEqual([staging.length + 1, staging.length]);
    expect(built[1]).toEqual(expect.arrayContaining(staging));
  }));

test('saved output gives what the cluster does, and a narrow login what it may see', () =>
  withCluster(
    { nodes: [...servers(1), ...agents(1)], workloads: [{ name: 'db', on: ['agent-1'] }] },
    async (cluster) => {
      await cluster.install({ version: NEW });
      const { findings, nodes } = await check(cluster);
      expect(findings.map(({ id }) => id)).toEqual(['workload-goes-down']);
      expect(
        await check(
          cluster,
          '--from -',
          await cluster.run(
            'kubectl get plans,nodes,pods,deployments,statefulsets,configmaps -A -o yaml',
          ),
        ),
      ).toMatchObject({ findings, nodes });

      await cluster.run(
        'kubectl create clusterrole narrow --verb list --resource nodes && kubectl -n system-upgrade create role narrow --verb list --resource plans',
      );
      await cluster.run(
        'kubectl create clusterrolebinding narrow --clusterrole narrow --user system:serviceaccount:default:default',
      );
      await cluster.run(
        'kubectl -n system-upgrade create rolebinding narrow --role narrow --serviceaccount default:default',
      );
      const { token } = (
        await cluster.client.post('/api/v1/namespaces/default/serviceaccounts/default/token', {
          spec: {},
        })
      ).status;
      writeFileSync(
        join(cluster.folder, 'narrow'),
        kubeconfigFor(cluster.client.port, cluster.client.ca, token),
      );
      expect(
        await check(cluster, `-n system-upgrade --kubeconfig ${join(cluster.folder, 'narrow')}`),
      ).toMatchObject({
        code: 0,
        nodes,
        findings: [],
        skipped: [expect.stringMatching(/^Pod, .*not permitted/), expect.any(String)],
      });
    },
  ));

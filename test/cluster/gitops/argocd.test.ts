import { join } from 'node:path';
import { readFileSync } from 'node:fs';
import { NEW, OLD } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';
import { APPLICATIONS, refresh, startArgoCd } from './argocd';
import { serveRepository } from './repository';
import { failsOnce, followsGit, STAGING } from './scenario';

const APPLICATION = `${APPLICATIONS}/rke2-upgrade`;

test(
  'the example Application follows Git, and leaves what others may need when it is deleted',
  () =>
    withCluster(STAGING, async (cluster) => {
      await startArgoCd(cluster);
      const repository = await serveRepository(join(cluster.folder, 'repository'));
      const installed = repository.commit(OLD);
      await cluster.apply(repository.example('argocd.yaml'));

      const reconcile = () => refresh(cluster, 'rke2-upgrade');
      await followsGit(
        cluster,
        {
          reconcile,
          async commit(version, staging) {
            const revision = repository.commit(version, { staging });
            await reconcile();
            return revision;
          },
          async isHealthyAt(revision) {
            const { sync, health } = (await cluster.client.get(APPLICATION)).status ?? {};
            return (
              sync?.revision === revision && sync.status === 'Synced' && health.status === 'Healthy'
            );
          },
        },
        installed,
      );

      await cluster.client.patch(APPLICATION, {
        metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io'] },
      });
      await cluster.run('kubectl -n argocd delete application rke2-upgrade --timeout 2m');
      expect(await cluster.run('kubectl -n system-upgrade get plans,deployments -o name')).toBe('');
      await cluster.run(
        'kubectl -n system-upgrade get crd/plans.upgrade.cattle.io namespace/system-upgrade serviceaccount/system-upgrade',
      );
    }),
  900_000,
);

function clusterSecret(name: string, { kubeconfig }: Cluster) {
  const {
    clusters: [{ cluster }],
    users: [{ user }],
  } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  const config = {
    bearerToken: user.token,
    tlsClientConfig: { caData: cluster['certificate-authority-data'] },
  };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name,
      namespace: 'argocd',
      labels: { 'argocd.argoproj.io/secret-type': 'cluster' },
    },
    stringData: { name, server: cluster.server, config: JSON.stringify(config) },
  };
}

test(
  'the example ApplicationSets keep a version from production while staging is halted, which is Degraded with its cause',
  () =>
    withCluster({ suc: true, nodes: [...servers(1), ...agents(1)] }, (staging) =>
      withCluster({ suc: true, nodes: servers(1) }, async (production) => {
        await startArgoCd(staging);
        await staging.apply([
          clusterSecret('staging', staging),
          clusterSecret('production', production),
        ]);
        const repository = await serveRepository(join(staging.folder, 'repository'));
        repository.commit(OLD);
        await staging.apply(repository.example('argocd-fleet.yaml'));
        const healthOf = async (name: string) =>
          (await staging.client.get(`${APPLICATIONS}/${name}`).catch(() => undefined))?.status
            ?.health?.status;
        await staging.until(
          'production to be installed',
          async () => (await healthOf('rke2-upgrade-production')) === 'Healthy',
          300_000,
        );
        for (const cluster of [staging, production]) await cluster.followPlans();

        // In one RollingSync, production would now go first.
        repository.commit(NEW, { staging: failsOnce(staging) });
        await refresh(staging, 'rke2-upgrade-production');
        await expectNothingMoves(production, 25_000);
        await refresh(staging, 'staging');
        await staging.until(
          'staging to be Degraded',
          async () => (await healthOf('staging')) === 'Degraded',
        );
        const { resources } = (await staging.client.get(`${APPLICATIONS}/staging`)).status;
        expect(JSON.stringify(resources)).toContain('the afterNode hook of server-1 has failed');
        await expectNothingMoves(production, 25_000);
        expect(production.plan('verify-plan').spec.version).toBe(OLD);

        await staging.run('rke2-rollout retry server-1');
        await expectCleanFinish(staging);
        await production.until(
          'the version to reach production',
          () => production.plan('verify-plan').spec.version === NEW,
        );
        await expectCleanFinish(production);
      }),
    ),
  900_000,
);

import { join } from 'node:path';
import { ARGO_CD_PLAN_HEALTH } from '../../../lib';
import { OLD } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { freePort } from '../harness/processes';
import { serveRepository } from './repository';
import { followsGit, installCrds, STAGING, startTool } from './scenario';

const APPLICATION = '/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/rke2-upgrade';
const named = (name: string) => ({
  name,
  namespace: 'argocd',
  labels: { 'app.kubernetes.io/part-of': 'argocd' },
});

test(
  'the example Application follows Git, and leaves what others may need when it is deleted',
  () =>
    withCluster(STAGING, async (cluster) => {
      await installCrds(cluster, 'argoproj.io');
      const anything = [{ group: '*', kind: '*' }];
      await cluster.apply([
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'argocd' } },
        {
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: named('argocd-cm'),
          data: ARGO_CD_PLAN_HEALTH,
        },
        {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: named('argocd-secret'),
          stringData: { 'server.secretkey': 'test' },
        },
        {
          apiVersion: 'argoproj.io/v1alpha1',
          kind: 'AppProject',
          metadata: named('default'),
          spec: {
            sourceRepos: ['*'],
            destinations: [{ server: '*', namespace: '*' }],
            clusterResourceWhitelist: anything,
          },
        },
      ]);
      const [redis, repoServer] = [await freePort(), await freePort()];
      const argo = async (name: string, args: string[]) =>
        startTool(
          cluster,
          'argocd',
          [`--redis=127.0.0.1:${redis}`, `--metrics-port=${await freePort()}`, ...args],
          {
            ARGOCD_BINARY_NAME: name,
            ARGOCD_FAKE_IN_CLUSTER: 'true',
            ARGOCD_GPG_ENABLED: 'false',
            ARGOCD_PLUGINSOCKFILEPATH: cluster.folder,
            ARGOCD_ASK_PASS_SOCK: join(cluster.folder, 'ask.sock'),
          },
        );
      startTool(cluster, 'redis-server', [
        '--bind',
        '127.0.0.1',
        '--port',
        String(redis),
        '--save',
        '',
      ]);
      await argo('argocd-repo-server', [
        '--address=127.0.0.1',
        '--metrics-address=127.0.0.1',
        `--port=${repoServer}`,
        '--disable-tls',
        '--client-ca-path=',
      ]);
      await argo('argocd-application-controller', [
        '--namespace=argocd',
        `--repo-server=127.0.0.1:${repoServer}`,
        '--repo-server-plaintext',
      ]);

      const repository = await serveRepository(join(cluster.folder, 'repository'));
      const installed = repository.commit(OLD);
      await cluster.apply(repository.example('argocd.yaml'));

      // What a Git webhook does. Without one, Argo CD looks every two to three minutes.
      const reconcile = async () => {
        await cluster.client.patch(APPLICATION, {
          metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } },
        });
        await cluster.until(
          'the refresh',
          async () =>
            !(await cluster.client.get(APPLICATION)).metadata.annotations?.[
              'argocd.argoproj.io/refresh'
            ],
        );
      };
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

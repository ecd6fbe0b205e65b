import { join } from 'node:path';
import { ARGO_CD_PLAN_HEALTH } from '../../../lib';
import type { Cluster } from '../harness/cluster';
import { freePort } from '../harness/processes';
import { installCrds, startTool } from './scenario';

export const APPLICATIONS = '/apis/argoproj.io/v1alpha1/namespaces/argocd/applications';

const named = (name: string) => ({
  name,
  namespace: 'argocd',
  labels: { 'app.kubernetes.io/part-of': 'argocd' },
});

export async function startArgoCd(cluster: Cluster): Promise<void> {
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
    startTool(cluster, 'argocd', args, {
      ARGOCD_BINARY_NAME: name,
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_APPLICATION_CONTROLLER_PERSIST_RESOURCE_HEALTH: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_PLUGINSOCKFILEPATH: cluster.folder,
      ARGOCD_ASK_PASS_SOCK: join(cluster.folder, 'ask.sock'),
    });
  startTool(cluster, 'redis-server', [
    '--bind',
    '127.0.0.1',
    '--port',
    String(redis),
    '--save',
    '',
  ]);
  const shared = async () => [`--redis=127.0.0.1:${redis}`, `--metrics-port=${await freePort()}`];
  await argo('argocd-repo-server', [
    ...(await shared()),
    '--address=127.0.0.1',
    '--metrics-address=127.0.0.1',
    `--port=${repoServer}`,
    '--disable-tls',
    '--client-ca-path=',
  ]);
  await argo('argocd-application-controller', [
    ...(await shared()),
    '--namespace=argocd',
    `--repo-server=127.0.0.1:${repoServer}`,
    '--repo-server-plaintext',
  ]);

  await argo('argocd-applicationset-controller', [
    '--namespace=argocd',
    `--argocd-repo-server=127.0.0.1:${repoServer}`,
    '--repo-server-plaintext',
    '--enable-progressive-syncs',
    ...(await Promise.all(
      ['metrics', 'probe', 'webhook'].map(
        async (name) => `--${name}-addr=127.0.0.1:${await freePort()}`,
      ),
    )),
  ]);
}

/** What a Git webhook does. Without one, Argo CD looks every two to three minutes. */
export async function refresh(cluster: Cluster, application: string): Promise<void> {
  const [path, annotation] = [`${APPLICATIONS}/${application}`, 'argocd.argoproj.io/refresh'];
  await cluster.client.patch(path, { metadata: { annotations: { [annotation]: 'normal' } } });
  await cluster.until(
    'the refresh',
    async () => !(await cluster.client.get(path)).metadata.annotations?.[annotation],
  );
}

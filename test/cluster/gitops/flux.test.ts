import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEW, OLD } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { expectCleanFinish } from '../harness/expectations';
import { servers } from '../harness/nodes';
import { freePort } from '../harness/processes';
import { serveRepository } from './repository';
import {
  ABOUT_A_MINUTE_MS,
  failsOnce,
  followsGit,
  installCrds,
  isPaused,
  STAGING,
  startTool,
} from './scenario';

const KUSTOMIZATIONS = '/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations';

const kubeconfigSecret = (name: string, { kubeconfig }: Cluster) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: `${name}-kubeconfig`, namespace: 'flux-system' },
  stringData: { value: readFileSync(kubeconfig, 'utf8') },
});

test(
  'the example Kustomizations follow Git, production after staging, with substitution on',
  () =>
    withCluster(STAGING, (staging) =>
      withCluster(
        {
          suc: true,
          nodes: servers(1),
        },
        async (production) => {
          await installCrds(staging, 'toolkit.fluxcd.io');
          await staging.apply([
            { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'flux-system' } },
            kubeconfigSecret('staging', staging),
            kubeconfigSecret('production', production),
          ]);
          const address = async () => `127.0.0.1:${await freePort()}`;
          const listeners = async () => [
            `--metrics-addr=${await address()}`,
            `--health-addr=${await address()}`,
          ];
          const storage = await address();
          mkdirSync(join(staging.folder, 'artifacts'));
          startTool(staging, 'source-controller', [
            ...(await listeners()),
            `--storage-path=${join(staging.folder, 'artifacts')}`,
            `--storage-addr=${storage}`,
            `--storage-adv-addr=${storage}`,
          ]);
          startTool(staging, 'kustomize-controller', await listeners());

          const repository = await serveRepository(join(staging.folder, 'repository'));
          const installed = repository.commit(OLD);
          await staging.apply(
            repository.example('flux.yaml').map((object) =>
              object.metadata.name === 'rke2-upgrade-staging'
                ? {
                    ...object,
                    spec: { ...object.spec, postBuild: { substitute: { cluster: 'staging' } } },
                  }
                : object,
            ),
          );
          const statusOf = async (name: string) =>
            (await staging.client.get(`${KUSTOMIZATIONS}/rke2-upgrade-${name}`)).status ?? {};
          const isReady = async (name: string, revision: string) => {
            const { lastAppliedRevision, conditions } = await statusOf(name);
            return (
              Boolean(lastAppliedRevision?.endsWith(revision)) &&
              conditions.some(({ type, status }) => type === 'Ready' && status === 'True')
            );
          };
          await staging.until(
            'production to be installed',
            () => isReady('production', installed),
            240_000,
          );
          await production.followPlans();

          await followsGit(
            staging,
            {
              commit: async (version, own) => repository.commit(version, { staging: own }),
              isHealthyAt: (revision) => isReady('staging', revision),
              async reconcile() {
                const requestedAt = String(Date.now());
                await staging.client.patch(`${KUSTOMIZATIONS}/rke2-upgrade-staging`, {
                  metadata: { annotations: { 'reconcile.fluxcd.io/requestedAt': requestedAt } },
                });
                await staging.until(
                  'the reconcile',
                  async () => (await statusOf('staging')).lastHandledReconcileAt === requestedAt,
                );
              },
            },
            installed,
            async () => {
              repository.commit(NEW, { staging: { paused: true }, production: { paused: true } });
              await production.until(
                'a pause in production, while staging waits',
                () => isPaused(production),
                ABOUT_A_MINUTE_MS,
              );
              expect(production.plan('server-plan').spec.version).toBe(OLD);
            },
          );

          await production.until(
            'the version to reach production',
            () => production.plan('verify-plan').spec.version === NEW,
          );
          await expectCleanFinish(production);
          expect(production.observer.restarts[0].at).toBeGreaterThan(
            staging.observer.restarts.at(-1).backAt,
          );

          repository.commit('v1.34.11+rke2r1', { staging: failsOnce(staging) });
          await staging.until(
            'a halt to fail the Kustomization',
            async () =>
              /failed early.*verify-plan status: 'Failed'/.test(
                JSON.stringify(await statusOf('staging')),
              ),
            300_000,
          );
        },
      ),
    ),
  900_000,
);

import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from './client';
import { freePort, kubeProgram, until, type Processes } from './processes';

/** Without the node lifecycle controller: the simulated kubelets say for themselves when they are gone. */
const CONTROLLERS = [
  'cronjob',
  'daemonset',
  'deployment',
  'disruption',
  'garbagecollector',
  'job',
  'namespace',
  'podgc',
  'replicaset',
  'root-ca-cert-publisher',
  'serviceaccount',
  'statefulset',
  'ttl-after-finished',
  'clusterrole-aggregation',
];

export const kubernetesMinor = () =>
  Number(
    /v1\.(\d+)/.exec(
      execFileSync(kubeProgram('kube-apiserver'), ['--version'], { encoding: 'utf8' }),
    )[1],
  );

export function kubeconfigFor(port: number, ca: string, token: string): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      {
        name: 'test',
        cluster: {
          server: `https://127.0.0.1:${port}`,
          'certificate-authority-data': Buffer.from(ca).toString('base64'),
        },
      },
    ],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  });
}

export class NoApiServer extends Error {}

/** Real etcd, API server, controller manager and scheduler on loopback, with RBAC on. */
export async function startControlPlane(
  folder: string,
  processes: Processes,
  withControllers: boolean,
) {
  const at = (name: string) => join(folder, name);
  const run = (name: string, args: string[]) =>
    processes.daemon(kubeProgram(name), args, at(`${name}.log`));
  const [etcd, peers, port] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    await freePort(),
  ];
  const token = randomUUID();
  writeFileSync(at('tokens.csv'), `${token},admin,admin,system:masters\n`);
  writeFileSync(
    at('signing.key'),
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
      type: 'sec1',
      format: 'pem',
    }),
  );

  run('etcd', [
    `--data-dir=${at('etcd')}`,
    `--listen-client-urls=${etcd}`,
    `--advertise-client-urls=${etcd}`,
    `--listen-peer-urls=${peers}`,
    `--initial-advertise-peer-urls=${peers}`,
    `--initial-cluster=default=${peers}`,
    '--unsafe-no-fsync',
  ]);
  run('kube-apiserver', [
    `--etcd-servers=${etcd}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${port}`,
    `--cert-dir=${folder}`,
    `--token-auth-file=${at('tokens.csv')}`,
    '--authorization-mode=RBAC',
    '--allow-privileged',
    '--service-cluster-ip-range=10.43.0.0/16',
    `--service-account-key-file=${at('signing.key')}`,
    `--service-account-signing-key-file=${at('signing.key')}`,
    '--service-account-issuer=rke2-upgrade-test',
    '--endpoint-reconciler-type=none',
    '--disable-admission-plugins=TaintNodesByCondition',
  ]);
  await until('the API server to write its key', () => existsSync(at('apiserver.key')));
  const ca = readFileSync(at('apiserver.crt'), 'utf8');
  const client = new Client(port, ca, token);
  const isReady = () => client.get('/readyz').catch(() => false);
  await until('the API server', isReady, 60_000).catch(() => {
    const endOf = (name: string) => readFileSync(at(`${name}.log`), 'utf8').slice(-1500);
    throw new NoApiServer(
      ['It did not get ready.', endOf('etcd'), endOf('kube-apiserver')].join('\n\n'),
    );
  });

  const kubeconfig = at('kubeconfig');
  writeFileSync(kubeconfig, kubeconfigFor(port, ca, token));
  if (!withControllers) return { client, kubeconfig, etcd };
  const noListeners = ['--secure-port=0', ...(kubernetesMinor() < 23 ? ['--port=0'] : [])];
  const common = [
    `--kubeconfig=${kubeconfig}`,
    '--leader-elect=false',
    '--kube-api-qps=200',
    '--kube-api-burst=400',
    ...noListeners,
  ];
  run('kube-controller-manager', [
    ...common,
    `--controllers=${CONTROLLERS.join(',')}`,
    `--root-ca-file=${at('apiserver.crt')}`,
  ]);
  run('kube-scheduler', common);
  await until('the default service account', () =>
    client.get('/api/v1/namespaces/default/serviceaccounts/default').catch(() => false),
  );
  return { client, kubeconfig, etcd };
}

/** A StatefulSet with no PDB, whose members are slow to come back. */
import { find, NEW, synth } from '../../support/synth';
import type { Rke2Cluster } from './cluster';

export const DATABASE_PORT = 8080;

/**
 * Containers survive RKE2's restart, which would leave nothing to protect. So a member also stops
 * serving when its kubelet stops probing it, and then warms up for longer than `gate.settle`.
 */
const MEMBER = `
const AWAY_MS = 10000, WARM_UP_MS = 45000;
let probedAt = 0, warmAt = Infinity;
require('http').createServer(({ url }, response) => {
  const now = Date.now();
  if (now - probedAt > AWAY_MS) warmAt = now + WARM_UP_MS;
  if (url === '/ready' && now - probedAt > AWAY_MS) console.log('Last probed at', new Date(probedAt));
  if (url === '/ready') probedAt = now;
  response.writeHead(now >= warmAt ? 200 : 503).end(String(now >= warmAt));
}).listen(${DATABASE_PORT});
process.on('SIGTERM', () => process.exit());`;

/** One member on each of the nodes, and nowhere else: the port keeps them apart. */
function databaseManifest(nodes: string[], image: string) {
  const labels = { app: 'db' };
  const onNodes = { key: 'kubernetes.io/hostname', operator: 'In', values: nodes };
  const member = {
    name: 'member',
    image,
    command: ['node', '--eval', MEMBER],
    ports: [{ containerPort: DATABASE_PORT }],
    // So that a busy machine alone does not make it miss its probes.
    resources: { requests: { cpu: '500m' } },
    readinessProbe: {
      httpGet: { path: '/ready', port: DATABASE_PORT },
      periodSeconds: 1,
      timeoutSeconds: 5,
    },
  };
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{ matchExpressions: [onNodes] }],
    },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: 'db', namespace: 'default' },
    spec: {
      replicas: nodes.length,
      serviceName: 'db',
      podManagementPolicy: 'Parallel',
      // Kubernetes 1.34.0 and 1.34.1 would roll it on their own (kubernetes/kubernetes#134773).
      updateStrategy: { type: 'OnDelete' },
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { hostNetwork: true, affinity: { nodeAffinity }, containers: [member] },
      },
    },
  };
}

/** A member on each of the last three hosts, which the observer then watches. */
export async function addDatabase(cluster: Rke2Cluster): Promise<void> {
  const hosts = cluster.hosts.slice(-3);
  const gate = find(synth({ version: NEW }), 'Deployment', 'rke2-upgrade-gate');
  const manifest = databaseManifest(
    hosts.map(({ name }) => name),
    gate.spec.template.spec.containers[0].image,
  );
  await cluster.run('kubectl create -f -', JSON.stringify(manifest));
  await cluster.run(
    'kubectl wait statefulset --all --for jsonpath={.status.readyReplicas}=3 --timeout 10m',
  );
  cluster.observer.watchDatabaseOn(hosts);
}

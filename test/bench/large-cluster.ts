/** A large cluster's objects, written straight into etcd: the API server would take minutes to admit them. */
import { randomUUID } from 'node:crypto';
import { agents, nodeManifest } from '../cluster/harness/nodes';
import { pdbManifest, workloadManifests } from '../cluster/harness/workloads';
import { seeded } from '../support/random';
import { NEW, OLD } from '../support/synth';

const PODS_PER_NODE = 30;
const WORKLOADS_PER_NAMESPACE = 50;
const OPERATIONS_PER_TRANSACTION = 100;
const LONG_AGO = '2026-01-01T00:00:00Z';
const CHECKED = { 'rke2-upgrade/checked': NEW.replace('+', '-') };
const numbered = <T>(count: number, item: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => item(index));

/** About as large as an application's pod with a sidecar. */
function pod(workload, index: number, nodeName: string, ready: boolean) {
  const { name: app, namespace } = workload.metadata;
  const deployed = workload.kind === 'Deployment';
  const containers = ['app', 'proxy'].map((name) => ({
    name,
    image: `registry.example/team/${name}:1.2.3`,
    env: numbered(12, (n) => ({
      name: `SETTING_NUMBER_${n}`,
      value: `a value of ordinary length for ${app}`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    readinessProbe: { httpGet: { path: '/healthz', port: 8080 } },
  }));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${app}-${index}`,
      namespace,
      labels: {
        app,
        'app.kubernetes.io/part-of': namespace,
        ...(deployed && { 'pod-template-hash': 'abc' }),
      },
      ownerReferences: [
        {
          apiVersion: 'apps/v1',
          kind: deployed ? 'ReplicaSet' : 'StatefulSet',
          name: deployed ? `${app}-abc` : app,
          uid: app,
          controller: true,
        },
      ],
    },
    spec: { nodeName, containers },
    status: {
      phase: 'Running',
      conditions: ['Initialized', 'PodScheduled', 'ContainersReady', 'Ready'].map((type) => ({
        type,
        status: ready || !type.endsWith('Ready') ? 'True' : 'False',
        lastTransitionTime: ready ? LONG_AGO : new Date().toISOString(),
      })),
      containerStatuses: containers.map(({ name, image }) => ({
        name,
        image,
        imageID: `${image}@sha256:${'0'.repeat(64)}`,
        ready,
        restartCount: 0,
        state: { running: { startedAt: LONG_AGO } },
      })),
    },
  };
}

/** `agent-1` is left to a simulated kubelet. One of its StatefulSets has a member down, which holds it. */
export function* largeCluster(size: number): Iterable<[string, any]> {
  const random = seeded(size);
  const nodes = agents(size - 3);
  const images = numbered(50, (n) => ({
    names: [
      `registry.example/team/app-${n}@sha256:${'0'.repeat(64)}`,
      `registry.example/team/app-${n}:1.2.3`,
    ],
    sizeBytes: 1e8,
  }));
  for (const spec of nodes.slice(1)) {
    const node = nodeManifest(spec, OLD);
    node.metadata = { ...node.metadata, annotations: { ...node.metadata.annotations, ...CHECKED } };
    yield ['minions', { ...node, status: { ...node.status, images } }];
  }
  for (let index = 0, placed = 0; placed < size * PODS_PER_NODE; index++) {
    const [name, namespace, replicas] = [
      `app-${index}`,
      `team-${Math.floor(index / WORKLOADS_PER_NAMESPACE)}`,
      random.between(3, 7),
    ];
    if (index % WORKLOADS_PER_NAMESPACE === 0)
      yield ['namespaces', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }];
    const [manifest] = workloadManifests({
      name,
      replicas,
      kind: index % 3 ? 'Deployment' : 'StatefulSet',
    });
    const workload = {
      ...manifest,
      metadata: { name, namespace },
      status: { replicas, readyReplicas: replicas },
    };
    yield [`${workload.kind.toLowerCase()}s`, workload];
    if (index % 2)
      yield [
        'poddisruptionbudgets',
        {
          ...pdbManifest(name, { app: name }, { maxUnavailable: 1 }),
          metadata: { name, namespace },
        },
      ];
    for (let member = 0; member < replicas; member++)
      yield [
        'pods',
        pod(workload, member, nodes[placed++ % nodes.length].name, index > 0 || member !== 1),
      ];
  }
}

export const fillCluster = (etcd: string, size: number) => store(etcd, [...largeCluster(size)]);

/** No kubelet renews these, so they are dated ahead. */
export function addLeases(etcd: string, size: number): Promise<void> {
  const renewTime = new Date(Date.now() + 3_600_000).toISOString().replace('Z', '000Z');
  const leaseOf = ({ name }): [string, any] => [
    'leases',
    {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      metadata: { name, namespace: 'kube-node-lease' },
      spec: { renewTime },
    },
  ];
  return store(
    etcd,
    agents(size - 3)
      .slice(1)
      .map(leaseOf),
  );
}

async function store(etcd: string, all: [string, any][]): Promise<void> {
  const base64 = (text: string) => Buffer.from(text).toString('base64');
  const puts = all.map(([plural, object]) => {
    const { name, namespace } = object.metadata;
    const stored = {
      ...object,
      metadata: { ...object.metadata, uid: randomUUID(), creationTimestamp: LONG_AGO },
    };
    return {
      requestPut: {
        key: base64(['/registry', plural, namespace, name].filter(Boolean).join('/')),
        value: base64(JSON.stringify(stored)),
      },
    };
  });
  while (puts.length > 0) {
    const response = await fetch(`${etcd}/v3/kv/txn`, {
      method: 'POST',
      body: JSON.stringify({ success: puts.splice(0, OPERATIONS_PER_TRANSACTION) }),
    });
    const answer = await response.text();
    if (!response.ok) throw new Error(answer);
  }
}

/** Clusters that have each finding, and their neighbours that do not. */
import { SEVERITIES } from '../../../lib/cli/finding';
import { agents, etcdOnly, servers, windows } from '../../cluster/harness/nodes';
import { pdbManifest } from '../../cluster/harness/workloads';
import {
  ago,
  claimOf,
  configMapObject,
  findings as hostFindings,
  HASH,
  ledgerObject,
  NOW,
  podObject,
  TAG,
  type Scene,
} from '../../support/objects';
import { volumeObjects } from '../../support/storage';
import { find, NEW, synth } from '../../support/synth';
import { CONTROL_PLANE, handWritten, NODES } from './hand-written';

export type Case = Scene & { metrics?: string; target?: string; refusal?: string };

export const ours = (scene: Partial<Case> = {}): Case => ({ nodes: NODES, ...scene });
export const agentPlan = (fields: object, scene?: Partial<Scene>) =>
  handWritten((agent) => Object.assign(agent, fields), scene);
export const requiring = (requirement: object, scene?: Partial<Scene>) =>
  handWritten((agent) => agent.nodeSelector.matchExpressions.push(requirement), scene);
const waitingFor = (...args: string[]) =>
  handWritten((agent) => {
    agent.prepare.args = args;
  });
export const beside = (...nodes) => ({ nodes: [...NODES, ...nodes] });
export const extra = (state: object) => beside({ name: 'agent-9', role: 'agent', ...state });
const going = (from: string, to: string, scene = {}) =>
  ours({
    nodes: servers(1, { version: `v${from}+rke2r1` }),
    props: { version: `v${to}+rke2r1` },
    ...scene,
  });
export const object = (kind: string, name: string, namespace?: string, more = {}) => ({
  apiVersion: 'x/v1',
  kind,
  metadata: { name, namespace },
  ...more,
});
export const db = (state = {}) => ({
  workloads: [{ name: 'db', on: ['agent-1', 'agent-2', 'agent-3'], ...state }],
});
const editing = (kind: string, change: (found) => unknown, scene = {}) =>
  ours({ ...scene, edit: (objects) => change(find(objects, kind)) });
const requested = (removedIn: string, verb: string) =>
  going('1.24.9', '1.25.9', {
    metrics: `apiserver_requested_deprecated_apis{group="batch",removed_release="${removedIn}",resource="cronjobs",subresource="",version="v1beta1"} 1
apiserver_request_total{code="200",group="batch",resource="cronjobs",verb="${verb}",version="v1beta1"} 7`,
  });
const ceph = (health: string) =>
  ours({
    props: { gate: { waitFor: ['rook-ceph'] } },
    more: [
      object('CephCluster', 'ceph', 'rook', {
        apiVersion: 'ceph.rook.io/v1',
        status: { ceph: { health, lastChecked: ago(5) } },
      }),
    ],
  });
const admittedAgo = (seconds: number) =>
  ours({
    more: [ledgerObject([claimOf('server-1', 'server-plan', { at: NOW - seconds * 1000 })])],
  });
const besideAnother = (namespace: string) =>
  ours({ more: synth({ version: NEW, namespace }).filter(({ kind }) => kind === 'Plan') });
const gateSaying = (reason: string, message = 'pods is forbidden') =>
  editing('Plan', ({ status }) => {
    status.conditions = [{ type: 'Settled', reason, message }];
  });
const binding = (role: string) =>
  ours({
    more: [
      object('ClusterRoleBinding', 'system-upgrade', undefined, {
        roleRef: { name: role },
        subjects: [{ name: 'system-upgrade', namespace: 'system-upgrade' }],
      }),
    ],
  });
const startedWith = (from: string, to: string, ...args: string[]) =>
  going(from, to, { nodes: servers(1, { version: `v${from}+rke2r1`, args }), unchecked: true });
const hostWith = (names: string) => ours(extra({ annotations: hostFindings(names) }));
const pressedFor = (seconds: number) =>
  editing('Node', ({ status }) =>
    status.conditions.push({
      type: 'DiskPressure',
      status: 'True',
      lastTransitionTime: ago(seconds),
    }),
  );
const degradedFor = (seconds: number) =>
  ours({
    more: volumeObjects({
      name: 'data',
      on: ['agent-1'],
      robustness: 'degraded',
      degradedAt: ago(seconds),
    }),
  });
const cniBrokenFor = (seconds: number, chartsBefore = {}) => {
  const progress = {
    version: TAG,
    settledAt: { 'server-plan': NOW - seconds * 1000 },
    soaked: [],
    unreadyBefore: [],
  };
  const ledger = JSON.stringify({ format: 2, claims: [], progress, chartsBefore });
  return ours({
    nodes: servers(1, { version: NEW }),
    more: [
      object('DaemonSet', 'rke2-canal', 'kube-system'),
      configMapObject('rke2-upgrade-ledger', { 'ledger.json': ledger }),
    ],
  });
};
export const window = { days: ['sat'], startTime: '19:00', endTime: '23:00' };
export const taints = [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }];

/** Two Plans for agents, each with the Plan that it waits for. */
export const twoPools = (...awaited: string[]) =>
  handWritten((_, __, objects) => {
    const plan = objects.pop();
    for (const [index, name] of ['a', 'b'].entries()) {
      const pool = { ...structuredClone(plan), metadata: { ...plan.metadata, name } };
      pool.spec.prepare.args[1] = awaited[index];
      pool.spec.nodeSelector.matchExpressions.push({
        key: 'kubernetes.io/hostname',
        operator: ['In', 'NotIn'][index],
        values: ['agent-1'],
      });
      objects.push(pool);
    }
  });
const drainedAtTarget = (labels: Record<string, string>) =>
  agentPlan({ drain: {} }, { nodes: [...servers(1), ...agents(1, { version: NEW, labels })] });
const instanceManagers = ['agent-1', 'agent-2'].flatMap((node) => [
  podObject(`manager-${node}`, node, {
    labels: { node },
    owner: { kind: 'InstanceManager', name: node },
  }),
  pdbManifest(`manager-${node}`, { node }, { minAvailable: 1 }),
]);

const channelFailure = (secondsAgo: number, latestVersion?: string) =>
  ours({
    props: { version: undefined, channel: 'stable' },
    more: [
      object('Event', 'e', 'system-upgrade', {
        reason: 'ResolveFailed',
        involvedObject: { name: 'server-plan' },
        message: 'i/o timeout',
        lastTimestamp: ago(secondsAgo),
      }),
    ],
    edit: (objects) =>
      objects
        .filter(({ kind }) => kind === 'Plan')
        .forEach((plan) => Object.assign(plan.status, { latestVersion })),
  });

/** For each finding: a cluster that has it, its nearest neighbour that does not, and words that it must say. */
export const CASES: Record<keyof typeof SEVERITIES, [Case, Case, string]> = {
  'no-plans': [handWritten((_, __, objects) => objects.splice(-2)), handWritten(), 'no Plan'],
  'invalid-field': [agentPlan({ version: 1.3 }), handWritten(), 'spec.version: 1.3'],
  'invalid-selector': [
    requiring({ key: 'a', operator: 'Not', values: ['b'] }),
    requiring({ key: 'a', operator: 'NotIn', values: ['b'] }),
    "no operator 'Not'",
  ],
  'invalid-version': [
    agentPlan({ version: 'v1.34.10' }),
    agentPlan({ version: 'v1.34.10-rke2r1' }),
    "'v1.34.10'",
  ],
  'invalid-window': [
    agentPlan({ window: { ...window, days: undefined } }),
    agentPlan({ window }),
    'never opens',
  ],
  'unexpanded-variable': [
    agentPlan({ version: '${RKE2_VERSION}' }),
    agentPlan({ upgrade: { image: 'rancher/rke2-upgrade', args: ['$(X)'] } }),
    '${RKE2_VERSION}',
  ],
  'no-concurrency': [
    agentPlan({ concurrency: undefined }),
    agentPlan({ concurrency: 2 }),
    'concurrency: 1',
  ],
  'integer-drain-timeout': [
    agentPlan({ drain: { timeout: 600 } }),
    agentPlan({ drain: { timeout: '600s' } }),
    'timeout: 10m',
  ],
  'upgrade-image-tag': [
    agentPlan({ upgrade: { image: 'corp:5000/rke2-upgrade:latest' } }),
    agentPlan({ upgrade: { image: 'corp:5000/rke2-upgrade' } }),
    'image: "corp:5000/rke2-upgrade"',
  ],
  'different-targets': [
    agentPlan({ version: 'v1.34.11+rke2r1' }),
    agentPlan({ version: 'v1.34.10-rke2r1' }),
    'agent-plan v1.34.11+rke2r1',
  ],
  'prepare-waits-for-nothing': [waitingFor('prepare'), handWritten(), '["prepare","server-plan"]'],
  'prepare-waits-for-itself': [waitingFor('prepare', 'agent-plan'), handWritten(), 'for ever'],
  'prepare-plan-missing': [waitingFor('prepare', 'rke2-server'), handWritten(), 'rke2-server'],
  'prepare-cycle': [
    twoPools('b', 'a'),
    twoPools('server-plan', 'a'),
    'a and b wait for each other',
  ],
  'agents-wait-for-nobody': [
    agentPlan({ prepare: undefined }),
    handWritten(),
    '"prepare","server-plan"',
  ],
  'needless-drain': [
    drainedAtTarget({}),
    drainedAtTarget({ 'plan.upgrade.cattle.io/agent-plan': HASH }),
    'would drain agent-1',
  ],
  'pod-refused': [
    { ...ours(), refusal: 'needs a label' },
    { ...ours(), refusal: 'violates PodSecurity' },
    'needs a label',
  ],
  'longhorn-unchecked': [
    handWritten(undefined, { more: instanceManagers }),
    handWritten(),
    'volumes were not read',
  ],
  'plan-rejected': [
    editing('Plan', ({ status: own }) => {
      own.conditions = [
        { type: 'Validated', status: 'False', message: 'secrets "gone" not found' },
      ];
    }),
    ours(),
    '"gone" not found',
  ],
  'servers-together': [
    handWritten((_, server) => {
      server.concurrency = 2;
    }),
    agentPlan({ concurrency: 2 }),
    '2 servers at once',
  ],
  'ahead-of-servers': [
    ours(beside({ name: 'old', role: 'server', labels: { 'rke2-upgrade': 'false' } })),
    ours(
      beside({ name: 'new', role: 'server', version: NEW, labels: { 'rke2-upgrade': 'false' } }),
    ),
    'Upgrade old by hand',
  ],
  'not-rke2': [ours(extra({ version: 'v1.34.1+k3s1' })), ours(extra({})), 'agent-9'],
  'master-label': [
    requiring({ key: 'node-role.kubernetes.io/master', operator: 'DoesNotExist' }),
    handWritten(),
    CONTROL_PLANE,
  ],
  'selects-no-node': [
    requiring({ key: 'rke2-upgrade', operator: 'Exists' }),
    handWritten(undefined, { nodes: servers(1) }),
    'kubectl label node agent-1 agent-2 agent-3 rke2-upgrade=true',
  ],
  'node-in-no-plan': [
    requiring({ key: 'a', operator: 'DoesNotExist' }, extra({ labels: { a: 'b' } })),
    ours(extra({ labels: { 'rke2-upgrade': 'disabled' } })),
    'agent-9',
  ],
  'node-left-out': [
    ours({
      ...extra({ labels: { a: 'b' } }),
      props: { nodeSelector: { matchExpressions: [{ key: 'a', operator: 'DoesNotExist' }] } },
    }),
    ours(extra({})),
    'agent-9',
  ],
  'node-in-two-plans': [agentPlan({ nodeSelector: {} }), handWritten(), 'each select server-1'],
  'server-in-agent-plan': [
    handWritten(undefined, beside(...etcdOnly(1))),
    ours(beside(...etcdOnly(1))),
    'etcd-only server etcd-1',
  ],
  'windows-in-plan': [
    handWritten(undefined, beside(...windows(1))),
    ours(beside(...windows(1))),
    'kubernetes.io/os',
  ],
  'windows-left-behind': [
    ours(beside(...windows(1))),
    ours(beside(...windows(1, { version: NEW }))),
    'by hand',
  ],
  'taint-not-tolerated': [
    agentPlan({ tolerations: [{ key: 'gpu', value: 'no' }] }, extra({ taints })),
    agentPlan({ tolerations: [{ key: 'gpu', value: 'yes' }] }, extra({ taints })),
    'gpu:NoSchedule',
  ],
  'node-not-ready': [
    ours(extra({ downFor: 9 })),
    ours(extra({ downFor: 9, labels: { 'rke2-upgrade': 'disabled' } })),
    'kubectl label node agent-9',
  ],
  'node-cordoned': [ours(extra({ cordoned: true })), ours(extra({})), 'kubectl uncordon agent-9'],
  'hostname-mismatch': [
    ours(extra({ labels: { 'kubernetes.io/hostname': 'nine' } })),
    ours(extra({})),
    'Do not change the label',
  ],
  'server-unhealthy': [
    ours({ edit: (objects) => (find(objects, 'Pod', 'etcd-server-2').status.conditions = []) }),
    ours(),
    'the server server-2 has no Ready etcd pod',
  ],
  'two-etcd-members': [ours({ nodes: servers(2) }), ours(), 'loses its quorum'],
  'node-holds': [pressedFor(60), ours(), 'DiskPressure'],
  'node-blocks': [pressedFor(3600), pressedFor(60), 'DiskPressure'],
  'host-check': [
    startedWith('1.29.15', '1.30.14', '--profile', 'cis-1.23'),
    startedWith('1.28.15', '1.29.15', '--profile', 'cis-1.23'),
    "Set 'profile: cis'",
  ],
  'rpm-install': [hostWith('rpm-install'), hostWith('disk-space'), 'dnf versionlock add'],
  'minor-undrained': [
    going('1.34.9', '1.35.7'),
    going('1.34.9', '1.35.7', {
      props: { version: 'v1.35.7+rke2r1', servers: { drain: { when: 'minor' } } },
    }),
    "drain: { when: 'minor' }",
  ],
  'storage-holds': [degradedFor(60), ours(), 'default/data is degraded'],
  'storage-blocks': [degradedFor(3600), degradedFor(60), 'gate.ignore'],
  'chart-holds': [
    cniBrokenFor(60),
    cniBrokenFor(60, { 'DaemonSet kube-system/rke2-canal': 1 }),
    'rke2-canal has 0 of 1',
  ],
  'chart-blocks': [cniBrokenFor(3600), cniBrokenFor(60), 'rke2-canal has 0 of 1'],
  'wait-for-holds': [ceph('HEALTH_WARN'), ceph('HEALTH_OK'), 'HEALTH_WARN, not HEALTH_OK'],
  'wait-for-blocks': [
    { ...ceph('HEALTH_OK'), more: [] },
    ceph('HEALTH_OK'),
    'finds no CephCluster',
  ],
  'rollout-halted': [admittedAgo(2000), admittedAgo(60), 'server-1 was admitted over 30m ago'],
  'second-rollout': [
    besideAnother('elsewhere'),
    ours(),
    'the namespace elsewhere has a rollout already',
  ],
  'gate-state': [
    ours({ more: [configMapObject('rke2-upgrade-ledger', { 'ledger.json': '{"format":9}' })] }),
    ours({ more: [ledgerObject([])] }),
    'a later release',
  ],
  downgrade: [going('1.34.9', '1.34.8'), going('1.34.9', '1.34.9'), 'version: v1.34.9+rke2r1'],
  'skipped-minor': [
    going('1.34.9', '1.36.3'),
    going('1.34.9', '1.35.7'),
    "via: ['v1.35.7+rke2r1']",
  ],
  'etcd-stop': [
    going('1.33.5', '1.33.13'),
    going('1.33.5', '1.33.13', {
      props: { version: 'v1.33.13+rke2r1', gate: { waiveStops: ['etcd-3.5.26'] } },
    }),
    'v1.33.10+rke2r3',
  ],
  'harmful-release': [
    going('1.33.10', '1.34.1', { workloads: [{ name: 'db', on: ['server-1', 'server-1'] }] }),
    going('1.33.10', '1.34.1'),
    'v1.34.10+rke2r1',
  ],
  'kubelet-skew': [
    ours(beside(...windows(1, { version: 'v1.30.1' }))),
    ours(beside(...windows(1, { version: 'v1.31.1' }))),
    'windows-1',
  ],
  'removed-api': [
    requested('1.25', 'PATCH'),
    requested('1.26', 'PATCH'),
    'cronjobs in batch/v1beta1',
  ],
  'removed-api-watched': [
    requested('1.25', 'WATCH'),
    requested('1.25', 'PATCH'),
    'garbage collector',
  ],
  'pod-security-policy': [
    going('1.24.9', '1.25.9', { more: [object('PodSecurityPolicy', 'ours')] }),
    going('1.24.9', '1.25.9', { more: [object('PodSecurityPolicy', 'global-restricted-psp')] }),
    'podsecuritypolicy ours',
  ],
  'ingress-nginx': [
    startedWith('1.36.3', '1.37.1', '--ingress-controller', 'ingress-nginx'),
    startedWith(
      '1.36.3',
      '1.37.1',
      '--ingress-controller',
      'ingress-nginx',
      '--ingress-controller',
      'traefik',
    ),
    '[ingress-nginx, traefik]',
  ],
  'workload-holds': [ours(db({ down: [2] })), ours(db()), 'db-2 on agent-3'],
  'workload-blocks': [
    ours(db({ pdb: { maxUnavailable: 0 } })),
    ours(db({ pdb: { maxUnavailable: 1 } })),
    'maxUnavailable: 0',
  ],
  'workload-goes-down': [
    ours(db({ on: ['agent-1'] })),
    ours(db({ on: ['agent-1', 'agent-2'] })),
    'StatefulSet default/db',
  ],
  'drain-cannot-finish': [
    agentPlan({ drain: {} }, { more: [podObject('bare', 'agent-1')] }),
    agentPlan({ drain: { force: true } }, { more: [podObject('bare', 'agent-1')] }),
    'default/bare',
  ],
  'no-controller': [
    editing('Deployment', ({ spec }) => {
      spec.replicas = 0;
    }),
    ours(),
    'scale it up',
  ],
  'second-controller': [
    ours({ more: [object('Deployment', 'system-upgrade-controller', 'cattle-system')] }),
    ours(),
    'cattle-system',
  ],
  'wrong-namespace': [
    editing('Deployment', ({ metadata }) => {
      metadata.namespace = 'cattle-system';
    }),
    ours(),
    'namespace: cattle-system',
  ],
  'missing-service-account': [
    agentPlan({ serviceAccountName: 'upgrader' }),
    handWritten(),
    'serviceAccountName: system-upgrade',
  ],
  'pod-security': [
    editing('Namespace', ({ metadata }) => {
      metadata.labels['pod-security.kubernetes.io/enforce'] = 'baseline';
    }),
    editing('Namespace', ({ metadata }) => delete metadata.labels),
    'kubectl label namespace',
  ],
  'rancher-managed': [
    ours(extra({ labels: { 'rke.cattle.io/machine': 'x' } })),
    ours(),
    'in Rancher',
  ],
  'cluster-admin-binding': [
    binding('cluster-admin'),
    binding('view'),
    'kubectl delete clusterrolebinding system-upgrade',
  ],
  'channel-unresolved': [channelFailure(60), channelFailure(7200), 'HTTPS_PROXY'],
  'channel-failing': [
    channelFailure(60, 'v1.34.10-rke2r1'),
    channelFailure(7200, 'v1.34.10-rke2r1'),
    'i/o timeout',
  ],
  'gate-down': [
    ours({ edit: (objects) => delete find(objects, 'Deployment', 'rke2-upgrade-gate').status }),
    ours(),
    'app.kubernetes.io/name=rke2-upgrade-gate',
  ],
  'gate-failing': [gateSaying('Failing'), gateSaying('Holding'), 'pods is forbidden'],
  'gate-fault': [
    gateSaying('Halted', '[gate-fault] x is not a function'),
    gateSaying('Halted', '[halted] agent-1 is not Ready'),
    'x is not a function',
  ],
  'controller-down': [
    editing('Deployment', (deployment) => delete deployment.status),
    ours(),
    'describe pod',
  ],
  'unexpected-target': [
    ours({ target: 'v1.34.11+rke2r1' }),
    ours({ target: NEW }),
    'v1.34.11+rke2r1',
  ],
};

/** The gate's drain beside `kubectl drain`, on twin nodes of one cluster. */
import { NEW, OLD } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { kubernetesMinor } from '../harness/control-plane';
import { begin } from '../harness/drivers';
import { servers } from '../harness/nodes';
import { sleep } from '../harness/processes';
import { operatorPod, pdbManifest } from '../harness/workloads';

const HELD = 'test/held';
/** The gate tells by the kubelets which Eviction the API server knows, so they cannot be far ahead of it. */
const [FROM, TO] = kubernetesMinor() < 22 ? ['v1.21.2+rke2r1', 'v1.21.14+rke2r1'] : [OLD, NEW];

/** What SUC passes unless it is told otherwise. */
const DEFAULT_FLAGS = '--ignore-daemonsets --delete-emptydir-data';

const owned = (name: string, node: string) =>
  operatorPod({ kind: 'Worker', name: `${name}-${node}` }, `${name}-${node}`, node, {
    kind: name,
    node,
  });
const changed = (pod, metadata = {}, spec = {}) => ({
  ...pod,
  metadata: { ...pod.metadata, ...metadata },
  spec: { ...pod.spec, ...spec },
});
const held = { finalizers: [HELD] };

/** By name, the objects that put such a pod on a node. */
const PODS: Record<string, (node: string) => any[]> = {
  plain: (node) => [owned('plain', node)],
  scratch: (node) => [
    changed(owned('scratch', node), {}, { volumes: [{ name: 'tmp', emptyDir: {} }] }),
  ],
  bare: (node) => [changed(owned('bare', node), { ownerReferences: undefined })],
  stuck: (node) => [changed(owned('stuck', node), held, { terminationGracePeriodSeconds: 1 })],
  guarded: (node) => [
    owned('guarded', node),
    // Or the gate would not begin the drain.
    changed(pdbManifest(`guarded-${node}`, { kind: 'guarded', node }, { maxUnavailable: 0 }), {
      annotations: { 'rke2-upgrade/ignore': 'true' },
    }),
  ],
};

interface Case {
  drain: object;
  flags: string;
  pods: string[];
  /** So that the two cannot agree by both doing nothing. */
  finishes: boolean;
}

const TIMEOUT = { timeout: '6s' };
const CASES: Record<string, Case> = {
  defaults: { drain: {}, flags: '', pods: ['plain', 'scratch'], finishes: true },
  'no-force': { drain: {}, flags: '', pods: ['plain', 'bare'], finishes: false },
  force: { drain: { force: true }, flags: '--force', pods: ['plain', 'bare'], finishes: true },
  daemonsets: {
    drain: { ignoreDaemonSets: false },
    flags: '--ignore-daemonsets=false',
    pods: ['plain'],
    finishes: false,
  },
  emptydir: {
    drain: { deleteEmptyDirData: false },
    flags: '--delete-emptydir-data=false',
    pods: ['plain', 'scratch'],
    finishes: false,
  },
  selector: {
    drain: { podSelector: { matchLabels: { kind: 'plain' } } },
    flags: '--pod-selector kind=plain',
    pods: ['plain', 'scratch', 'bare'],
    finishes: true,
  },
  timeout: { drain: TIMEOUT, flags: '--timeout 6s', pods: ['plain', 'guarded'], finishes: false },
  'no-eviction': {
    drain: { disableEviction: true },
    flags: '--disable-eviction',
    pods: ['plain', 'guarded'],
    finishes: true,
  },
  'wait-for-delete': { drain: TIMEOUT, flags: '--timeout 6s', pods: ['stuck'], finishes: false },
  'skip-wait': {
    drain: { skipWaitForDeleteTimeout: '2s' },
    flags: '--skip-wait-for-delete-timeout 2',
    pods: ['stuck'],
    finishes: true,
  },
  grace: {
    drain: { gracePeriod: '7s' },
    flags: '--grace-period 7',
    pods: ['plain'],
    finishes: true,
  },
};
const NAMES = Object.keys(CASES);

/** By pod, without its node's name: the grace period with which it was told to go. */
async function watchDeletions(cluster: Cluster) {
  const byNode: Record<string, Record<string, number>> = {};
  await cluster.client.follow('/api/v1/pods', ({ metadata, spec }) => {
    if (!metadata.deletionTimestamp || metadata.namespace !== 'default') return;
    const deleted = (byNode[spec.nodeName] ??= {});
    deleted[metadata.name.replace(`-${spec.nodeName}`, '')] ??= metadata.deletionGracePeriodSeconds;
  });
  return byNode;
}

test('option by option, it takes the same pods in the same way, and finishes when kubectl does', () =>
  withCluster(
    {
      standIn: true,
      restartMs: 100,
      version: FROM,
      nodes: [
        ...servers(1, { version: TO }),
        ...NAMES.flatMap((name) =>
          ['gate', 'kubectl'].map((by) => ({ name: `${by}-${name}`, role: 'agent' as const })),
        ),
      ],
      workloads: [{ name: 'cni', kind: 'DaemonSet', survives: true }],
    },
    async (cluster) => {
      const objects = NAMES.flatMap((name) =>
        CASES[name].pods.flatMap((pod) => [
          ...PODS[pod](`gate-${name}`),
          ...PODS[pod](`kubectl-${name}`),
        ]),
      );
      await cluster.apply(objects);
      await cluster.run('kubectl wait pods --all --for condition=Ready');
      const deleted = await watchDeletions(cluster);

      const byKubectl = await Promise.all(
        NAMES.map(async (name) => {
          const { code } = await cluster.shell(
            `kubectl drain kubectl-${name} ${DEFAULT_FLAGS} ${CASES[name].flags}`,
          );
          return { name, finishes: code === 0, deleted: deleted[`kubectl-${name}`] };
        }),
      );
      expect(byKubectl.map(({ finishes }) => finishes)).toEqual(
        NAMES.map((name) => CASES[name].finishes),
      );

      for (const expected of byKubectl) {
        const node = `gate-${expected.name}`;
        const began = Date.now();
        await begin(cluster, {
          version: TO,
          nodeSelector: { matchLabels: { 'kubernetes.io/hostname': node } },
          agents: { drain: CASES[expected.name].drain },
        });
        const isHalted = () =>
          cluster.kubelets.logs.some(
            ({ at, line }) =>
              at > began && new RegExp(`\\[(halted|drain-blocked)\\] Holding ${node}:`).test(line),
          );
        const finishes = () => cluster.observer.restarted.includes(node);
        await cluster.until(`the drain of ${node}`, () => isHalted() || finishes());
        await sleep(200);
        expect({ name: expected.name, finishes: finishes(), deleted: deleted[node] }).toEqual(
          expected,
        );
      }
    },
  ));

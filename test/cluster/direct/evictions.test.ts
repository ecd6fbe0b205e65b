/** The gate's verdict beside a dry run of the Eviction API, on random workloads and PDBs. */
import { Admission } from '../../../lib/rules/rollout/admission';
import { applied, nodeObjects } from '../../support/objects';
import { seeded } from '../../support/random';
import { rolloutOf } from '../../support/sources';
import { NEW, synth } from '../../support/synth';
import { withCluster, type Cluster } from '../harness/cluster';
import { kubernetesMinor } from '../harness/control-plane';
import { agents, names, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';
import { longJob, operatorPod, pdbManifest, workloadManifests } from '../harness/workloads';

const SEEDS = Number(process.env.EVICTION_SEEDS ?? 30);
const AGENTS = agents(4, { podLimit: 1000 });
const KINDS = ['Deployment', 'StatefulSet', 'ReplicaSet', 'DaemonSet', 'Job', 'Operator', 'Bare'];
const TERMS = [
  ...[0, 1, 2, '50%', '100%'].map((minAvailable) => ({ minAvailable })),
  ...[0, 1, 1, 2, '25%', '50%'].map((maxUnavailable) => ({ maxUnavailable })),
  {},
];

const EVICTION_VERSION = kubernetesMinor() < 22 ? 'policy/v1beta1' : 'policy/v1';
const ALWAYS_ALLOW = kubernetesMinor() < 27 ? undefined : 'AlwaysAllow';

const pick = (random, items) => items[random.between(0, items.length - 1)];

function workload(kind: string, name: string, on: string[]): any[] {
  if (kind === 'Job') return [longJob(name, on)];
  if (kind !== 'Operator' && kind !== 'Bare')
    return workloadManifests({ name, kind: kind as any, on });
  const pods = on.map((node, index) => operatorPod({ kind, name }, `${name}-${index}`, node, {}));
  if (kind === 'Bare') pods.forEach(({ metadata }) => delete metadata.ownerReferences);
  return pods;
}

/** One namespace: a workload or two, and a PDB or two over one of them, all of them, or one pod. */
function drawCase(seed: number) {
  const random = seeded(seed);
  const namespace = `seed-${seed}`;
  const apps = ['a', 'b'].slice(0, random.between(1, 2)).map((name) => {
    const size = random.between(1, 4);
    const first = random.between(0, 4 - size);
    return { name, kind: pick(random, KINDS), on: names(AGENTS).slice(first, first + size) };
  });
  const pdbs = ['first', 'second'].slice(0, random.between(1, 5) === 1 ? 2 : 1).map((name) =>
    pdbManifest(name, pick(random, [{ app: 'a' }, { app: 'a' }, {}, { role: 'leader' }]), {
      ...pick(random, TERMS),
      unhealthyPodEvictionPolicy: pick(random, [undefined, undefined, ALWAYS_ALLOW]),
    }),
  );
  const objects = [...apps.flatMap(({ kind, name, on }) => workload(kind, name, on)), ...pdbs];
  for (const { metadata } of objects) metadata.namespace = namespace;
  const account = {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: 'default', namespace },
  };
  return {
    random,
    namespace,
    setUp: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }, account],
    objects,
    podCount: apps.reduce((count, { on }) => count + on.length, 0),
  };
}

async function readAll(cluster: Cluster): Promise<any[]> {
  const kinds = 'pods,deployments,statefulsets,replicasets,daemonsets,pdb';
  return JSON.parse(await cluster.run(`kubectl get ${kinds} -A -o json`)).items;
}

/** The disruption controller has caught up when nothing has changed for a while. */
async function whenStill(cluster: Cluster): Promise<any[]> {
  const versions = (objects) => objects.map(({ metadata }) => metadata.resourceVersion).join();
  for (let before = []; ; await sleep(2000)) {
    const now = await readAll(cluster);
    const isRead = now.every(
      ({ kind, status }) => kind !== 'PodDisruptionBudget' || status.conditions,
    );
    if (isRead && versions(now) === versions(before)) return now;
    before = now;
  }
}

async function refusedPods(cluster: Cluster, objects: any[]): Promise<any[]> {
  const refused = [];
  for (const pod of objects.filter(
    ({ kind, metadata }) => kind === 'Pod' && /^seed/.test(metadata.namespace),
  )) {
    const { namespace, name } = pod.metadata;
    const eviction = {
      apiVersion: EVICTION_VERSION,
      kind: 'Eviction',
      metadata: { namespace, name },
    };
    const path = `/api/v1/namespaces/${namespace}/pods/${name}/eviction?dryRun=All`;
    await cluster.client.post(path, eviction).catch((error) => {
      expect(error.message).toMatch(/disruption budget|more than one PodDisruptionBudget/);
      refused.push(pod);
    });
  }
  return refused;
}

/** By node, as if the cluster had only this namespace. */
async function holdsIn(namespace: string, objects: any[], drain: object | false) {
  const now = Date.now();
  const nodes = [...servers(1, { version: NEW }), ...AGENTS].flatMap((node) =>
    nodeObjects({ ...node, annotations: { 'rke2-upgrade/checked': NEW.replace('+', '-') } }),
  );
  for (const { kind, spec } of nodes)
    if (kind === 'Lease') spec.renewTime = new Date(now).toISOString();
  const own = objects.filter(({ metadata }) => metadata.namespace === namespace);
  const manifests = applied(synth({ version: NEW, agents: { drain } }));
  const rollout = await rolloutOf([...manifests, ...nodes, ...own], now);
  const admission = new Admission(rollout, rollout.target);
  return Object.fromEntries(
    names(AGENTS).map((name) => [name, admission.hold(rollout.view.node(name))]),
  );
}

const ownerOf = (pod) => pod.metadata.ownerReferences?.[0].kind;
const isCrashing = (pod) => pod.status.containerStatuses[0].restartCount > 0;

/** docs/gate.md, "Where Kubernetes would say no and the node goes". */
function isException(pod, pdbs: any[], isRefusedWhenWhole: boolean, isDrained: boolean): boolean {
  const { labels } = pod.metadata;
  const own = pdbs.filter(({ spec }) =>
    Object.entries(spec.selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value),
  );
  if (isDrained && ownerOf(pod) !== 'DaemonSet')
    return (
      ownerOf(pod) === 'Operator' &&
      own.length === 1 &&
      own[0].spec.selector.matchLabels?.role &&
      isRefusedWhenWhole
    );
  if (isCrashing(pod)) return true;
  const meansNever = own.some(
    ({ spec }) =>
      spec.maxUnavailable === 0 || (spec.maxUnavailable ?? spec.minAvailable) === undefined,
  );
  const isFreed = !pod.status.containerStatuses[0].ready && own.length > 1;
  return isRefusedWhenWhole && ((!meansNever && ownerOf(pod) !== 'Job') || isFreed);
}

test('wherever an eviction is refused the gate holds the node, but for the exceptions in the docs', () =>
  withCluster({ nodes: [...servers(1), ...AGENTS] }, async (cluster) => {
    const cases = Array.from({ length: SEEDS }, (_, index) => drawCase(index + 1));
    await cluster.apply(cases.flatMap(({ setUp }) => setUp));
    await cluster.apply(
      cases.flatMap(({ objects }) => objects),
      'create',
    );
    const runsIn = (namespace: string) =>
      cluster.kubelets
        .workloads()
        .filter(({ pod }) => pod.metadata.namespace === namespace)
        .sort((a, b) =>
          `${a.pod.metadata.labels.app}${a.pod.spec.nodeName}`.localeCompare(
            `${b.pod.metadata.labels.app}${b.pod.spec.nodeName}`,
          ),
        );
    for (const { namespace, podCount } of cases) {
      await cluster.until(
        namespace,
        () => runsIn(namespace).filter((run) => run.serving).length === podCount,
      );
      await cluster.client.patch(runsIn(namespace)[0].path, {
        metadata: { labels: { role: 'leader' } },
      });
    }

    const tally = { held: 0, excepted: 0, free: 0 };
    const unsafe = [];
    const compare = async (objects: any[], refused: any[], whenWhole: any[]) => {
      for (const { namespace } of cases) {
        const here = (list) => list.filter(({ metadata }) => metadata.namespace === namespace);
        const pdbs = here(objects).filter(({ kind }) => kind === 'PodDisruptionBudget');
        for (const drain of [false, { force: true }] as const) {
          const holds = await holdsIn(namespace, objects, drain);
          tally.free += Object.values(holds).filter((hold) => !hold).length;
          for (const pod of here(refused)) {
            const wasRefused = whenWhole.some(({ metadata }) => metadata.uid === pod.metadata.uid);
            if (holds[pod.spec.nodeName]) tally.held++;
            else if (isException(pod, pdbs, wasRefused, Boolean(drain))) tally.excepted++;
            else
              unsafe.push(
                JSON.stringify([
                  namespace,
                  pod.metadata.name,
                  ownerOf(pod),
                  drain,
                  pdbs.map(({ spec, status }) => [
                    spec,
                    status.currentHealthy,
                    status.desiredHealthy,
                  ]),
                ]),
              );
          }
        }
      }
    };

    const whole = await whenStill(cluster);
    const refusedWhenWhole = await refusedPods(cluster, whole);
    await compare(whole, refusedWhenWhole, refusedWhenWhole);

    // Twice over, a pod in each namespace fails a probe, crashes or is evicted by its kubelet.
    const crashing = new Set();
    for (let round = 0; round < 2; round++) {
      for (const { namespace, random } of cases) {
        const run = pick(random, runsIn(namespace));
        const fate = pick(random, ['probe', 'probe', 'crash', 'evicted']);
        const isReplaced = !['Operator', undefined].includes(ownerOf(run.pod));
        if (fate === 'crash') crashing.add(run.pod.metadata.uid);
        else await run.failProbe();
        if (fate === 'evicted' && !isReplaced)
          await cluster.client.patch(`${run.path}/status`, {
            status: { phase: 'Failed', reason: 'Evicted' },
          });
      }
      const broken = new Set(crashing);
      await cluster.kubelets.breakPods(({ metadata }) => broken.has(metadata.uid));
      const objects = await whenStill(cluster);
      await compare(objects, await refusedPods(cluster, objects), refusedWhenWhole);
    }

    console.log(`${SEEDS} seeds: ${JSON.stringify(tally)}`);
    expect(unsafe).toEqual([]);
    expect(Math.min(tally.held, tally.free)).toBeGreaterThan(SEEDS * 3);
  }));

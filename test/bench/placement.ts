import type { VolumeSpec } from '../support/storage';
import { agents, names, servers } from '../cluster/harness/nodes';
import type { WorkloadSpec } from '../cluster/harness/workloads';
import { seeded, type Random } from '../support/random';

export const RESTART_MS = 2000;
export const SETTLE_MS = 500;
export const REBUILD_MS = 3000;

type Workload = Omit<WorkloadSpec, 'name'>;

function untilPods(wanted: number, next: () => Workload): Workload[] {
  const workloads: Workload[] = [];
  for (let pods = 0; pods < wanted; pods += workloads.at(-1).on.length) workloads.push(next());
  return workloads;
}

const even = (nodes: string[], random: Random) =>
  untilPods(nodes.length * 2, () => {
    const kind = random.pick(['StatefulSet', 'Deployment'] as const);
    const replicas = kind === 'StatefulSet' ? random.between(3, 6) : random.between(2, 4);
    return { kind, on: random.some(nodes, replicas), warmUpMs: random.between(1000, 8000) };
  });

const quick = (nodes: string[], random: Random): Workload[] => [
  ...untilPods(nodes.length * 3, () => ({
    kind: 'Deployment',
    on: random.some(nodes, random.between(2, 4)),
    warmUpMs: random.between(300, 1500),
  })),
  ...untilPods(nodes.length / 3, () => ({
    kind: 'StatefulSet',
    on: random.some(nodes, 3),
    warmUpMs: random.between(6000, 10_000),
    pdb: { maxUnavailable: 1 },
  })),
];

/** docs/benchmarks.md describes each. */
export const MIXES = {
  even,
  quick,
  surviving: (nodes: string[], random: Random) =>
    even(nodes, random).map((workload) => ({ ...workload, survives: true })),
  longhorn: even,
};
export type Mix = keyof typeof MIXES;

/** Each member of a StatefulSet has a volume, with a replica on its own node and on two agents. */
function volumesFor(workloads: WorkloadSpec[], agentNames: string[], random: Random): VolumeSpec[] {
  const othersThan = (node: string) => agentNames.filter((name) => name !== node);
  return workloads
    .filter(({ kind }) => kind === 'StatefulSet')
    .flatMap(({ name, on }) =>
      on.map((node) => ({
        name: `${name}-${node}`,
        on: [node, ...random.some(othersThan(node), 2)],
      })),
    );
}

/** A cluster of three servers and its agents. Every workload can lose one pod, and every other one has a PDB that says so. */
export function placement(size: number, seed: number, mix: Mix = 'even') {
  const random = seeded(size * 1000 + seed);
  const nodes = [...servers(3), ...agents(size - 3)];
  const workloads: WorkloadSpec[] = MIXES[mix](names(nodes), random).map((workload, index) => ({
    name: `app-${index}`,
    movable: true,
    mayLose: 1,
    pdb: index % 2 ? { maxUnavailable: 1 } : undefined,
    ...workload,
  }));
  const volumes = mix === 'longhorn' ? volumesFor(workloads, names(nodes).slice(3), random) : [];
  return { suc: true, restartMs: RESTART_MS, nodes, workloads, volumes };
}

export type Placement = ReturnType<typeof placement>;

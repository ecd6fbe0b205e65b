/** Nodes that join, leave, die or are rebooted by someone else. */
import { OLD } from '../../support/synth';
import type { Machine } from '../harness/machine';
import { sleep } from '../harness/processes';
import type { Trial } from './trial';

export const KURED = '/apis/apps/v1/namespaces/default/daemonsets/kured';
export const KURED_LOCK = 'weave.works/kured-node-lock';

function stopWorkloads({ cluster }: Trial, machine: Machine): void {
  cluster.observer.excusing(() =>
    cluster.kubelets.workloads(machine).forEach((run) => run.nodeWentDown()),
  );
}

async function loseNode(trial: Trial, machine: Machine, lose: () => Promise<unknown>) {
  const { cluster, excused, proxy } = trial;
  const excuseAdmitted = () =>
    cluster
      .nodes()
      .filter(({ metadata }) => metadata.annotations?.['rke2-upgrade/claim'])
      .forEach(({ metadata }) => excused.add(metadata.name));
  excuseAdmitted();
  stopWorkloads(trial, machine);
  await lose();
  await sleep(proxy.mode === 'slow' ? 5000 : 500);
  excuseAdmitted();
}

/** Returns what ran there for a Job, the gate or the controller. */
async function kill(trial: Trial, machine: Machine) {
  const { kubelets } = trial.cluster;
  const doomed = [...kubelets.runs.values()].filter(
    (run) => run.machine === machine && run.pod.metadata.namespace === 'system-upgrade',
  );
  trial.dead.add(machine.spec.name);
  await loseNode(trial, machine, () =>
    Promise.all([machine.goSilent(), ...doomed.map((run) => run.stop())]),
  );
  // What Kubernetes does once their tolerations have run out. The pods stay Terminating there.
  for (const { pod, path } of doomed)
    if (pod.metadata.ownerReferences?.[0].kind === 'ReplicaSet')
      await trial.cluster.client.delete(path).catch(() => undefined);
  return doomed;
}

/** By compare-and-swap, as kured does. */
async function takeKuredLock({ cluster }: Trial, nodeID: string): Promise<boolean> {
  const { resourceVersion, annotations } = (await cluster.client.get(KURED)).metadata;
  if (annotations[KURED_LOCK]) return false;
  const lock = JSON.stringify({ nodeID, created: new Date(), TTL: 0 });
  return cluster.client
    .patch(KURED, { metadata: { resourceVersion, annotations: { [KURED_LOCK]: lock } } })
    .then(Boolean, () => false);
}

export const NODE_FAULTS: Record<string, (trial: Trial) => Promise<unknown>> = {
  'node added': ({ cluster }) =>
    cluster.join({ name: 'agent-new', role: 'agent', version: cluster.spec.version ?? OLD }),
  async 'node deleted'(trial) {
    const machine = trial.random.pick(trial.standing.filter(({ spec }) => spec.role === 'agent'));
    await loseNode(trial, machine, () => trial.cluster.kubelets.remove(machine.spec.name));
  },
  'node dead': (trial) => kill(trial, trial.random.pick(trial.standing)),
  async "gate's node lost"(trial) {
    const { cluster, random } = trial;
    const gate = await cluster
      .until(
        'a gate',
        () => cluster.kubelets.running('gate').find(({ machine }) => machine.up),
        9000,
      )
      .catch(() => undefined);
    if (!gate) return;
    const doomed = await kill(trial, gate.machine);
    if (random.between(0, 2) === 0) return;
    await sleep(random.between(2000, 15_000));
    await gate.machine.boot();
    trial.dead.delete(gate.machine.spec.name);
    await Promise.all(doomed.map((run) => run.reportLost()));
  },
  /** No breach is excused here: the lock is all that keeps the two apart. */
  async 'kured reboots a node'(trial) {
    const { cluster, random } = trial;
    const machine = random.pick(trial.standing);
    const { name } = machine.spec;
    const hasLock = await cluster
      .until("kured's lock", () => takeKuredLock(trial, name), 30_000)
      .catch(() => false);
    if (!hasLock) return;
    // It drains first, which leaves the gate time to go wrong.
    await sleep(random.between(0, 4000));
    if (machine.up && cluster.node(name)) {
      machine.up = false;
      stopWorkloads(trial, machine);
      await sleep(random.between(1000, 4000));
      await machine.boot();
    }
    await cluster.client.patch(KURED, { metadata: { annotations: { [KURED_LOCK]: null } } });
  },
};

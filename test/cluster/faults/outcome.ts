/** How a trial has to end: finished with nothing left behind, or halted with a true reason that was posted. */
import type { Cluster } from '../harness/cluster';
import { KURED, KURED_LOCK } from './node-faults';
import type { Trial } from './trial';

/** Whether a reason is so, by what the trial did and what the machines truly run. */
function isTrue(trial: Trial, node: string, reason: string): boolean {
  const { cluster, dead, props } = trial;
  const isPast = (name: string) =>
    cluster.kubelets.machines
      .get(name)
      ?.version.localeCompare(props.version, 'en', { numeric: true }) > 0;
  const namesTheDead = (text: string) => [...dead].some((name) => text.includes(name));
  const hook = /the (\w+) hook of (\S+) has failed/.exec(reason);
  if (hook) return trial.failedHooks.includes(`${hook[1]} ${hook[2]}`);
  if (/down for over/.test(reason)) return dead.size > 0;
  if (/has not been Ready|it is not Ready/.test(reason))
    return dead.has(node) || namesTheDead(reason);
  if (/runs a later version/.test(reason)) return isPast(node);
  const [, ahead] = /^([\w-]+).* cannot go back/.exec(reason) ?? [];
  if (ahead) return isPast(ahead);
  const [, awaited] = /^(?:Holding \S+ )?(?:the server )?(\S+) is not Ready\./.exec(reason) ?? [];
  if (awaited) return dead.has(awaited);
  // A PDB counts a pod as evicted for two minutes if its namesake has replaced it in a flash.
  const [, drained, staying] =
    /the drain of (\S+) has taken .* default\/(\S+) has/.exec(reason) ?? [];
  if (drained)
    return [...cluster.kubelets.pods.values()].some(
      ({ metadata, spec }) => metadata.name === staying && spec.nodeName === drained,
    );
  const [, overdue, trouble] =
    /halted: (\S+) was admitted over \S+ ago,? and (.*)/.exec(reason) ?? [];
  if (!overdue) return false;
  if (/no Job/.test(trouble) && trial.isJobless) return true;
  const app = /waiting for \w+ default\/(\w+)/.exec(trouble)?.[1];
  return app ? cluster.observer.servingCount(app) < 3 : dead.has(overdue) || namesTheDead(trouble);
}

async function leftBehind(cluster: Cluster): Promise<string[]> {
  const marks = cluster.nodes().flatMap(({ metadata }) =>
    Object.keys({ ...metadata.labels, ...metadata.annotations })
      .filter((key) => /^rke2-upgrade\/(?!checked|findings)/.test(key))
      .map((key) => `${key} on ${metadata.name}`),
  );
  const pods = [...cluster.kubelets.pods.values()].filter(
    ({ metadata }) =>
      metadata.namespace === 'system-upgrade' &&
      metadata.ownerReferences?.[0].kind !== 'ReplicaSet',
  );
  const lock = (await cluster.client.get(KURED)).metadata.annotations[KURED_LOCK];
  return [
    ...cluster.cordonedNow().map((name) => `the cordon of ${name}`),
    ...marks,
    ...[...pods, ...(await cluster.jobs())].map(({ metadata }) => metadata.name),
    ...(lock ? [lock] : []),
  ];
}

async function expectFinished({ cluster, props, webhook }: Trial): Promise<void> {
  await cluster.until('every Plan to complete', () => cluster.allComplete());
  expect(Object.values(cluster.versions()).filter((one) => one !== props.version)).toEqual([]);
  await cluster
    .until('the clean-up', async () => (await leftBehind(cluster)).length === 0, 60_000)
    .catch(() => undefined);
  expect(await leftBehind(cluster)).toEqual([]);
  await cluster.until(
    'the end to be posted',
    () => cluster.observer.restarts.length === 0 || webhook.events.at(-1) === 'finished',
  );
}

/** False if the halt has ended before it was worth posting. */
async function hasPostedItsHalt(trial: Trial, status: string): Promise<boolean> {
  const { cluster, webhook } = trial;
  const isPosted = () => {
    const last = webhook.messages.findLast(({ event }) => /halted|recovered/.test(event));
    return last?.event === 'halted' && isTrue(trial, last.subject, last.text);
  };
  const isOver = async () => JSON.parse((await cluster.cli(status)).stdout).state !== 'halted';
  await cluster.until('the halt to be posted', async () => isPosted() || (await isOver()));
  return isPosted();
}

/** Follows the rollout as a pipeline would. */
export async function outcomeOf(trial: Trial): Promise<'finished' | 'halted'> {
  const status = `status --target ${trial.props.version} -o json`;
  const { stdout, stderr } = await trial.cluster.cli(`${status} --wait --timeout 300s`);
  const { state, nodes, findings } = JSON.parse(stdout);
  if (state === 'done') return expectFinished(trial).then(() => 'finished');
  if (state !== 'halted') throw new Error(`It neither finished nor halted:\n${stderr}`);

  const blamed = [
    ...nodes.filter(({ halts }) => halts),
    ...findings
      .filter(({ severity }) => severity === 'error')
      .map(({ nodes: [name] = [], cause, fix }) => ({ name, reason: cause, remedy: fix })),
  ];
  expect(
    blamed.filter(({ name, reason, remedy }) => !isTrue(trial, name, `${reason} ${remedy}`)),
  ).toEqual([]);
  return (await hasPostedItsHalt(trial, status)) ? 'halted' : outcomeOf(trial);
}

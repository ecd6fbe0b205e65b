import { tagOf } from './artifacts';
import { MINUTES, type Rke2Cluster } from './cluster';
import { programsOn } from './observer';

export const isCompleteAt =
  (release: string) =>
  ({ metadata, status }) =>
    (metadata.name.startsWith('via-') || status?.latestVersion === tagOf(release)) &&
    status.conditions.some(({ type, status: value }) => type === 'Complete' && value === 'True');

/** Waits for every Plan to be Complete, which must find all of RKE2 at the release and no cordon. */
export async function expectFinished(cluster: Rke2Cluster, release: string): Promise<void> {
  // After a relabelling, the Plans' Complete is for a moment that of the nodes that they had before.
  const hasFinished = async () =>
    (await cluster.get('plans -A')).every(isCompleteAt(release)) &&
    (await cluster.cli('status')).stdout.includes('Finished');
  await cluster.until('the rollout to finish', hasFinished, cluster.hosts.length * 6 * MINUTES);
  for (const host of cluster.hosts) {
    const images = Object.values(programsOn(host));
    expect(images).not.toEqual([]);
    expect(images.filter((image) => !image.includes(`:${tagOf(release)}-`))).toEqual([]);
  }
  const nodes = await cluster.nodes();
  expect(nodes.filter(({ version, cordoned }) => version !== release || cordoned)).toEqual([]);
}

export async function expectCleanFinish(cluster: Rke2Cluster, release: string): Promise<void> {
  await expectFinished(cluster, release);
  expect(cluster.observer.breaches).toEqual([]);
}

/** Waits for `status` to say it, however its lines are broken, and returns all that it said. */
export const statusSays = (cluster: Rke2Cluster, pattern: RegExp) =>
  cluster.until(`status to say ${pattern}`, async () => {
    const said = (await cluster.cli('status')).stdout.replace(/\s+/g, ' ');
    return pattern.test(said) && said;
  });

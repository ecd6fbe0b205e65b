import { NEW } from '../../support/synth';
import type { Cluster } from './cluster';
import { finish } from './drivers';
import { sleep } from './processes';

/** Waits for the rollout's end, which must find every Linux node but those excepted at the target. */
export async function expectCleanFinish(
  cluster: Cluster,
  { version = NEW, except = [] as string[] } = {},
): Promise<void> {
  await finish(cluster);
  const linux = Object.entries(cluster.versions()).filter(
    ([name]) => !name.startsWith('windows') && !except.includes(name),
  );
  expect(linux.filter(([, running]) => running !== version)).toEqual([]);
  expect(cluster.cordonedNow().filter((name) => !except.includes(name))).toEqual([]);
  expect(cluster.observer.breaches).toEqual([]);
  if (cluster.plan('verify-plan')) expect(cluster.observer.hasty).toEqual([]);
  const isDenied = (line: string) =>
    /is forbidden/.test(line) && !/not found|does not exist/.test(line);
  expect(
    cluster.kubelets.logs.filter(({ line }) => isDenied(line) || line.includes('[gate-fault]')),
  ).toEqual([]);
}

/** Several times as long as a released node takes to be cordoned and restarted. */
export async function expectNothingMoves(cluster: Cluster, forMs = 4000): Promise<void> {
  const touched = () => ({
    restarted: cluster.observer.restarted,
    cordoned: [...cluster.observer.cordoned],
  });
  const before = touched();
  await sleep(forMs);
  expect(touched()).toEqual(before);
}

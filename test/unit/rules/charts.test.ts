import { agents, servers } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';

const chartJob = (name: string, works: boolean) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: {
    name: `helm-install-${name}`,
    namespace: 'kube-system',
    labels: { 'helmcharts.helm.cattle.io/chart': name },
  },
  status: { conditions: works ? [{ type: 'Complete', status: 'True' }] : [] },
});

const daemonSet = (metadata: object, status: object) => ({
  apiVersion: 'apps/v1',
  kind: 'DaemonSet',
  metadata: { namespace: 'kube-system', ...metadata },
  status: {
    desiredNumberScheduled: 2,
    currentNumberScheduled: 2,
    updatedNumberScheduled: 2,
    numberReady: 2,
    ...status,
  },
});

const CILIUM = { name: 'cilium', annotations: { 'meta.helm.sh/release-name': 'rke2-cilium' } };
const CALICO = { name: 'calico-node', namespace: 'calico-system' };

const CHARTS: [string, (works: boolean) => object][] = [
  ["the CNI's Job", (works) => chartJob('rke2-canal', works)],
  ["a cloud provider's Job", (works) => chartJob('rancher-vsphere-cpi', works)],
  ["Cilium's pods", (works) => daemonSet(CILIUM, works ? {} : { numberReady: 1 })],
  [
    "the update of Calico's pods",
    (works) => daemonSet(CALICO, works ? {} : { updatedNumberScheduled: 1 }),
  ],
];

describe.each(CHARTS)('a release that breaks %s', (_, chart) => {
  test.each([
    ['holds the agents', 1],
    ['does not finish with servers alone', 0],
  ])('%s, halts, and goes on when it is mended', async (__, agentCount) => {
    const model = new Model([...servers(1), ...agents(agentCount)], [], {});
    model.more = () => [chart(model.restarts.length === 0)];
    await model.runFor(80_000);
    expect(model.restarts).toEqual(['server-1']);
    expect(model.outcome.holds.get('agent-1') ?? model.outcome.unverified).toMatchObject({
      id: 'charts',
      needsPerson: true,
    });
    model.more = () => [chart(true)];
    await model.finish(10_000);
  });

  test('is blamed if that was short for only a moment at the start', async () => {
    const model = new Model([...servers(1), ...agents(1)], [], {});
    const began = model.now;
    model.more = () => [chart(model.now === began + 1000)];
    await model.runFor(30_000);
    expect(model.outcome.holds.get('agent-1').reason).toMatch(/does not work as it did before/);
  });

  test('is not blamed if that was broken before, or breaks afterwards', async () => {
    for (const worksAtFirst of [false, true]) {
      const model = new Model([...servers(1), ...agents(1)], [], {}, 20_000);
      model.more = () => [chart(worksAtFirst)];
      await model.finish(800_000);
      model.more = () => [chart(false)];
      await model.tick();
      expect(model.outcome.unverified).toBeUndefined();
    }
  });
});

test("someone else's chart holds nothing", async () => {
  const model = new Model([...servers(1), ...agents(1)], [], {});
  model.more = () => [chartJob('my-app', model.restarts.length === 0)];
  await model.finish(20_000);
  expect(model.restarts).toHaveLength(2);
});

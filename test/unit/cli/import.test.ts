import * as fc from 'fast-check';
import { check } from '../../../lib/cli/check';
import { savedSource } from '../../../lib/cli/cluster/sources';
import { importCluster } from '../../../lib/cli/importing/cluster-file';
import { agents, etcdOnly, servers } from '../../cluster/harness/nodes';
import { nodeObjects, sceneObjects } from '../../support/objects';
import { oldController, oldPlans } from '../../support/old-install';
import { sourceOf } from '../../support/sources';
import { find, NEW, synth } from '../../support/synth';
import { CONTROL_PLANE, handWritten } from './hand-written';

const importFrom = (...args: Parameters<typeof handWritten>) =>
  importCluster(sourceOf(sceneObjects(handWritten(...args))));

test('whatever the old selectors and labels, the same nodes restart', () => {
  const requirement = fc.record({
    key: fc.constantFrom('rke2-upgrade', 'tier'),
    operator: fc.constantFrom('Exists', 'DoesNotExist'),
  });
  const requirements = fc.array(requirement, { maxLength: 2 });
  const labels = fc.dictionary(fc.constantFrom('rke2-upgrade', 'tier'), fc.constant('true'));
  return fc.assert(
    fc.asyncProperty(
      requirements,
      requirements,
      fc.array(labels, { minLength: 6, maxLength: 6 }),
      async (ofAgents, ofServers, all) => {
        const nodes = [...servers(2), ...etcdOnly(1), ...agents(3)].map((node, index) => ({
          ...node,
          labels: all[index],
        }));
        const objects = sceneObjects(
          handWritten(
            (agent, server) => {
              agent.nodeSelector.matchExpressions.push(...ofAgents);
              server.nodeSelector.matchExpressions.push(...ofServers);
            },
            { nodes },
          ),
        );
        const { props } = await importCluster(sourceOf(objects));
        const [before, after] = [
          await check(sourceOf(objects)),
          await check(sourceOf(objects), synth(props)),
        ];
        expect([after.restarts, props.paused]).toEqual([before.restarts, true]);
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});

test('carries over what has a prop, and names what has none', async () => {
  const { props, notes } = await importFrom((agent, server, objects) => {
    const image = 'mirror.corp/rancher/rke2-upgrade';
    Object.assign(agent, {
      concurrency: 3,
      drain: { force: true, timeout: 600 },
      postCompleteDelay: '5m',
      upgrade: { image },
    });
    Object.assign(server, {
      upgrade: { image },
      window: { days: ['sat', '0'], startTime: '7pm', endTime: '23' },
    });
    find(objects, 'Deployment').spec.template.spec.containers[0].env.push(
      { name: 'https_proxy', value: 'http://proxy.corp:3128' },
      { name: 'API_KEY', value: 'hunter2' },
    );
  });
  expect(props).toMatchObject({
    version: NEW,
    registry: 'mirror.corp',
    agents: { concurrency: 3, drain: { force: true, timeout: '10m' } },
    window: { days: ['saturday', 'sunday'], start: '19:00', end: '23:00' },
    proxy: { httpsProxy: 'http://proxy.corp:3128' },
  });
  expect(notes.join()).toMatch(/window of agent-plan.*API_KEY.*postCompleteDelay of agent-plan/);
  expect(JSON.stringify([props, notes])).not.toContain('hunter2');
});

test("a proxy's login is not written down", async () => {
  const imported = await importFrom((_, __, objects) =>
    find(objects, 'Deployment').spec.template.spec.containers[0].env.push({
      name: 'HTTPS_PROXY',
      value: 'http://me:hunter2@proxy',
    }),
  );
  expect(JSON.stringify(imported)).toMatch(/^(?!.*hunter2).*proxy\.httpsProxy.*in a Secret/);
});

test('with no cluster, it keeps to servers if the Plans do, and refuses selectors that differ', async () => {
  const [server, agent] = sceneObjects(
    handWritten((spec) =>
      spec.nodeSelector.matchExpressions.push({ key: 'a', operator: 'Exists' }),
    ),
  ).slice(-2);
  expect((await importCluster(savedSource([]), [server])).props.nodeSelector).toEqual({
    matchExpressions: [{ key: CONTROL_PLANE, operator: 'Exists' }],
  });
  await expect(importCluster(savedSource([]), [server, agent])).rejects.toThrow(
    'import needs the Nodes',
  );
});

test("Plans like those in RKE2's docs, imported and synthesized, check clean", async () => {
  const source = sourceOf([
    ...[...servers(3), ...agents(2)].flatMap(nodeObjects),
    ...oldController(),
    ...oldPlans(),
  ]);
  const { props } = await importCluster(source);
  expect(props).toEqual({ channel: 'stable', paused: true, agents: { concurrency: 1 } });
  expect((await check(source, synth(props))).findings).toEqual([]);
});

test('a node that never opted in is left out on purpose, which is no error', async () => {
  const labels = { 'rke2-upgrade': 'true' };
  const nodes = [
    ...servers(1, { labels }),
    ...agents(1, { labels }),
    { name: 'old', role: 'agent' },
  ];
  const source = sourceOf([
    ...nodes.flatMap(nodeObjects),
    ...oldController(),
    ...oldPlans({ version: NEW }, { key: 'rke2-upgrade', operator: 'Exists' }),
  ]);
  const { findings } = await check(source, synth((await importCluster(source)).props));
  expect(findings.filter(({ nodes }) => nodes?.includes('old'))).toMatchObject([
    { id: 'node-left-out', severity: 'warning' },
  ]);
});

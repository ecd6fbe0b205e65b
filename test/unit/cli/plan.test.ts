import * as fc from 'fast-check';
import { terminalOf } from '../../../lib/cli/output/layout';
import { renderForecast, renderForecastAsMarkdown } from '../../../lib/cli/output/plan';
import { plan } from '../../../lib/cli/plan';
import { agents, names, servers, windows } from '../../cluster/harness/nodes';
import { Model } from '../../support/model';
import {
  claimOf,
  findings,
  ledgerObject,
  NOW,
  sceneObjects,
  type Scene,
} from '../../support/objects';
import { seeded } from '../../support/random';
import { routeOf, START } from '../../support/routes';
import { sourceOf } from '../../support/sources';
import { NEW, OLD, synth } from '../../support/synth';

const MINUTE = 60_000;
const NODES = [...servers(1), ...agents(3)];
const terminal = terminalOf({ isTTY: false, columns: 0 }, {});
const planFor = (scene: Partial<Scene>) => plan(sourceOf(sceneObjects({ nodes: NODES, ...scene })));
const db = (more = {}) => ({ name: 'db', on: names(agents(3)), ...more });

test('with a rollout on record, it is within 15% of the next, at another concurrency too', () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), fc.integer({ min: 1, max: 6 }), async (seed, concurrency) => {
      const random = seeded(seed);
      const nodes = [...servers(1), ...agents(9)].map((node) => ({
        ...node,
        restartMs: random.between(3, 6) * 1000,
      }));
      const workloads = names(agents(5)).map((_, index) => ({
        name: `app-${index}`,
        on: random.some(names(agents(9)), 3),
        warmUpMs: random.between(1, 15) * 1000,
      }));
      const gate = { settle: '3s' };
      const model = new Model(nodes, workloads, { gate, agents: { concurrency: 3 } });
      await model.finish();

      const props = { version: 'v1.34.11+rke2r1', gate, agents: { concurrency } };
      const { durationMs } = await plan(
        sourceOf(model.objects(), { now: model.now }),
        synth(props),
      );
      const began = model.now;
      model.commit(props);
      await model.finish();
      expect(Math.abs(durationMs / (model.now - began) - 1)).toBeLessThan(0.15);
    }),
    { seed: 1, numRuns: 8 },
  ));

test.each([
  [
    'the budget of StatefulSet default/db',
    { workloads: [db()], props: { agents: { concurrency: 3 } } },
  ],
  ['the concurrency of agent-plan', {}],
])('names %s as the limit', async (what, scene) => {
  const forecast = await planFor(scene);
  expect(forecast).toMatchObject({
    ok: true,
    durationMs: 3 * MINUTE + 3 * 2 * MINUTE,
    bottleneck: { what },
  });
});

test('a rollout that outlasts its window ends in the next one that is not blacked out', async () => {
  const window = { days: ['saturday'], start: '13:00', end: '13:04', timeZone: 'Europe/Paris' };
  const forecast = await planFor({ props: { window, blackoutDates: ['2027-01-09'] } });
  expect(forecast).toMatchObject({
    lastWindow: 'opens on saturday 2027-01-16 at 13:00 Europe/Paris',
    endsAt: Date.parse('2027-01-16T12:04:00Z'),
    workingMs: 9 * MINUTE,
  });
});

test('a route takes the servers through each step with its soak and approval, and the others once', async () => {
  const nodes = [...servers(1), ...agents(1), ...windows(1)].map((node) => ({
    ...node,
    version: START,
  }));
  const props = { ...routeOf(3), windowsNodes: true, servers: { soak: '1h', approval: true } };
  const { restarts, waits } = await planFor({ nodes, props });
  expect(restarts.map(({ node }) => node)).toEqual([
    'server-1',
    'server-1',
    'server-1',
    'agent-1',
    'windows-1',
  ]);
  expect(waits.map(({ id }) => id).join(' ')).toBe('soak approval soak approval soak approval');
});

test('in mid-rollout, nodes go beside those that are under way', async () => {
  const { durationMs } = await planFor({
    nodes: [...servers(1, { version: NEW }), ...agents(3)],
    props: { agents: { concurrency: 3 } },
    more: [ledgerObject([claimOf('agent-1', 'agent-plan')], { settledAt: { 'agent-plan': 1 } })],
  });
  // The second of the two that are admitted waits for SUC to start the first one's Job.
  expect(durationMs).toBe(2 * MINUTE + 600);
});

test.each<[string, Partial<Scene>]>([
  ['server-unhealthy', { nodes: [...servers(2), { ...servers(3)[2], downFor: 60 }] }],
  ['budget-forbids', { workloads: [db({ pdb: { maxUnavailable: 0 } })] }],
  ['budget', { workloads: [db({ down: [0], downFor: 1200 })] }],
  ['cordoned', { nodes: [...servers(1), ...agents(1, { cordoned: true })] }],
  ['skipped-minor', { props: { version: 'v1.36.1+rke2r1' } }],
  ['past-target', { nodes: [...servers(1), ...agents(1, { version: 'v1.34.11+rke2r1' })] }],
  ['host', { nodes: servers(1, { annotations: findings('disk-space') }) }],
])('with a hold for %s it promises no end', async (id, scene) => {
  const forecast = await planFor(scene);
  expect(forecast.holds.map((hold) => hold.id)).toContain(id);
  expect(forecast.ok).toBe(false);
  expect(renderForecast(forecast, terminal)).toMatch(/^(?![^]*would\send)[^]*It would not finish/);
});

test('names each workload that will go down, and the nodes that are left behind', async () => {
  const nodes = [
    ...NODES,
    { name: 'odd', role: 'agent' as const, version: OLD, labels: { 'rke2-upgrade': 'disabled' } },
  ];
  expect(
    await planFor({ nodes, workloads: [db(), { name: 'solo', on: ['agent-2'] }] }),
  ).toMatchObject({
    disrupted: [{ workload: 'StatefulSet default/solo', nodes: ['agent-2'] }],
    withinBudget: ['StatefulSet default/db'],
    leftOut: ['odd'],
  });
});

test('200 nodes with long names fit in 80 columns and one page', async () => {
  const nodes = [
    ...servers(3),
    ...agents(197).map((node) => ({ ...node, name: node.name.padStart(63, 'x') })),
  ];
  const forecast = await planFor({ nodes });
  const lines = renderForecast(forecast, terminal).split('\n');
  expect(forecast.startsAt).toBe(NOW);
  expect([lines.filter(({ length }) => length > 80), lines.length < 60]).toEqual([[], true]);
});

test('a name stays text in a terminal and in Markdown', async () => {
  const name = '\x1b[2J\n```\n@team [x](y)';
  const forecast = await planFor({ workloads: [{ name, on: ['agent-1'] }] });
  expect(renderForecast(forecast, terminal)).not.toContain('\x1b');
  const markdown = renderForecastAsMarkdown(forecast, terminal);
  const outsideCode = markdown.replace(/^(`{3,})text\n[^]*?\n\1$/gm, '');
  expect([markdown.includes('@team'), outsideCode.includes('@team')]).toEqual([true, false]);
});

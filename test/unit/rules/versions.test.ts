import * as fc from 'fast-check';
import { parse } from 'yaml';
import { toNode } from '../../../lib/kube/node-shape';
import { pathRefusal } from '../../../lib/rules/versions/path-refusal';
import { standing } from '../../../lib/rules/versions/version';
import { nodeManifest, servers, type NodeSpec } from '../../cluster/harness/nodes';
import { holdOn } from '../../support/sources';
import { find, synth } from '../../support/synth';

const node = (role: NodeSpec['role'], version: string) =>
  toNode(nodeManifest({ name: role, role }, `v${version}`) as any);
const judge = (nodes, route: string[], waived = [], statefulSets = []) =>
  pathRefusal({
    nodes,
    route,
    waived,
    isInRollout: ({ name }) => name !== 'windows',
    statefulSetsAtRisk: () => statefulSets,
  });
const refusal = (from: string, to: string, others = [], waived = []) =>
  judge([node('server', from), ...others], [`v${to}`], waived, ['default/db']);

test.each([
  ['v1.34.9+rke2r1', 'v1.34.10-rke2r1', 'behind'],
  ['v1.34.10+rke2r1', 'v1.34.10-rke2r1', 'at'],
  ['v1.34.10+rke2r2', 'v1.34.10-rke2r10', 'behind'],
  ['v1.35.1+rke2r1', 'v1.34.10-rke2r1', 'past'],
  ['v1.34.10', 'v1.34.10-rke2r2', 'at'],
  ['v1.35.8+rke2r1', 'v1.35.8-rc1-rke2r1', 'at'],
  ['v1.34.10+k3s1', 'v1.34.10-rke2r1', 'behind'],
  ['v1.34.10+rke2r1', 'stable', 'behind'],
])('a kubelet at %s with the target %s is %s', (kubelet, target, expected) => {
  expect(standing(kubelet, target)).toBe(expected);
});

test.each([
  ['1.34.9+rke2r1', '1.35.7+rke2r1'],
  ['1.32.13+rke2r1', '1.33.13+rke2r2'],
  ['1.33.7+rke2r3', '1.34.10+rke2r1'],
  ['1.33.7+rke2r3', '1.34.2+rke2r1'],
  ['1.34.1+rke2r1', '1.34.1+rke2r2'],
  ['1.32.5+rke2r1', '1.33.10+rke2r3'],
  ['1.36.2+rke2r1', '1.37.1+rke2r1'],
])('%s may go to %s', (from, to) => {
  expect(refusal(from, to)).toBeUndefined();
});

test.each([
  ['1.28.9+rke2r1', '1.31.14+rke2r1', 'skipped-minor', "'v1.29.15+rke2r1', 'v1.30.14+rke2r2'"],
  ['1.31.14+rke2r1', '1.34.10+rke2r1', 'skipped-minor', "'v1.32.13+rke2r1', 'v1.33.10+rke2r3'"],
  ['1.33.7+rke2r1', '1.33.11+rke2r1', 'etcd-stop', "'v1.33.10+rke2r3'"],
  ['1.32.11+rke2r1', '1.33.13+rke2r2', 'etcd-stop', "'v1.32.13+rke2r1'"],
  ['1.36.1+rke2r1', '1.37.1+rke2r1', 'etcd-stop', "'v1.36.3+rke2r1'"],
  ['1.37.0+rke2r1', '1.39.1+rke2r1', 'skipped-minor', "'<the latest v1.38>'"],
])('%s to %s is refused as %s', (from, to, id, route) => {
  expect(refusal(from, to)).toMatchObject({
    id,
    advice: expect.stringContaining(`via: [${route}]`),
  });
});

test('a stop can be waived by name, and does not apply without embedded etcd', () => {
  expect(refusal('1.33.5+rke2r1', '1.34.10+rke2r1', [], ['etcd-3.5.26'])).toBeUndefined();
  expect(refusal('1.33.5+rke2r1', '1.34.10+rke2r1', [], ['etcd-3.6.11']).id).toBe('etcd-stop');
  expect(judge([node('control-plane', '1.33.5+rke2r1')], ['v1.34.10+rke2r1'])).toBeUndefined();
});

test.each([
  ['1.34.9', '1.35.7', '1.32.1', '1.31.1'],
  ['1.24.9', '1.25.7', '1.23.1', '1.22.1'],
])('from %s to %s a Windows kubelet may run %s, but not %s', (from, to, near, far) => {
  const beside = (version: string) =>
    refusal(`${from}+rke2r1`, `${to}+rke2r1`, [node('windows', version)]);
  expect([beside(near), beside(far).id]).toEqual([undefined, 'kubelet-skew']);
});

test('a route is refused at its start for a node outside it that its end would strand', () => {
  const nodes = [node('server', '1.28.15+rke2r1'), node('windows', '1.28.15')];
  const route = [29, 30, 31, 32].map((minor) => `v1.${minor}.1+rke2r1`);
  expect(judge(nodes, route.slice(0, -1))).toBeUndefined();
  expect(judge(nodes, route)).toMatchObject({
    id: 'kubelet-skew',
    advice: expect.stringContaining('windowsNodes'),
  });
});

test('the via that a refusal gives is accepted by the construct, and lifts the refusal', async () => {
  const patch = fc.integer({ min: 0, max: 13 });
  const journeys = fc.record({
    from: fc.integer({ min: 26, max: 36 }),
    climb: fc.integer({ min: 0, max: 8 }),
    agentTrails: fc.integer({ min: 0, max: 3 }),
    patches: fc.tuple(patch, patch, patch),
  });
  let refused = 0;
  const check = ({ from, climb, agentTrails, patches }) => {
    const nodes = [
      node('server', `1.${from}.${patches[0]}+rke2r1`),
      node('etcd', `1.${from}.${patches[1]}+rke2r1`),
      node('agent', `1.${from - agentTrails}.0+rke2r1`),
    ];
    const version = `v1.${Math.min(37, from + climb)}.${patches[2]}+rke2r1`;
    const first = judge(nodes, [version]);
    if (!first) return;
    refused++;
    const { via } = parse(first.via);
    expect(find(synth({ version, via }), 'Plan').spec.version).toBe(via[0]);
    expect(judge(nodes, [...via, version])).toBeUndefined();
  };
  await fc.assert(fc.property(journeys, check), { seed: 1, numRuns: 150 });
  expect(refused).toBeGreaterThan(50);
});

describe('v1.34.1, which rolls the StatefulSets of v1.33', () => {
  const HARMFUL = 'v1.34.1+rke2r1';
  const db = { name: 'db', on: ['server-1', 'server-2', 'server-3'] };
  const held = (scene: object) =>
    holdOn('server-1', {
      nodes: servers(3, { version: 'v1.33.10+rke2r3' }),
      props: { version: HARMFUL },
      workloads: [db],
      ...scene,
    });

  test.each([{ version: HARMFUL }, { version: 'v1.35.7+rke2r1', via: [HARMFUL] }])(
    'is refused in %j',
    async (props) =>
      expect(await held({ props })).toMatchObject({
        id: 'harmful-release',
        reason: expect.stringContaining('default/db'),
        advice: 'Use v1.34.10+rke2r1 in its place.',
        needsPerson: true,
      }),
  );

  const onDelete = (objects) => {
    find(objects, 'StatefulSet').spec.updateStrategy = { type: 'OnDelete' };
  };
  test.each([
    ['a Deployment', { workloads: [{ ...db, kind: 'Deployment' }] }],
    ['a single member', { workloads: [{ ...db, on: ['server-1'] }] }],
    ['one that is ignored', { props: { version: HARMFUL, gate: { ignore: ['default/db'] } } }],
    ['one that is updated OnDelete', { edit: onDelete }],
  ])('does no harm to %s', async (_, scene) => expect(await held(scene)).toBeUndefined());
});

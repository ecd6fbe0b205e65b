import { toNode } from '../../../lib/kube/node-shape';
import { pathRefusal } from '../../../lib/rules/versions/upgrade-path';
import { standing } from '../../../lib/rules/versions/version';
import { nodeManifest, type NodeSpec } from '../../cluster/harness/nodes';

const node = (role: NodeSpec['role'], version: string) =>
  toNode(nodeManifest({ name: role, role }, `v${version}`) as any);
const refusal = (from: string, to: string, others = [], waived = []) =>
  pathRefusal([node('server', from), ...others], `v${to}`, waived);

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
  ['1.32.5+rke2r1', '1.33.10+rke2r3'],
  ['1.36.2+rke2r1', '1.37.1+rke2r1'],
])('%s may go to %s', (from, to) => {
  expect(refusal(from, to)).toBeUndefined();
});

test.each([
  [
    '1.28.9+rke2r1',
    '1.31.14+rke2r1',
    'skipped-minor',
    'the latest v1.29, then the latest v1.30 first',
  ],
  [
    '1.31.14+rke2r1',
    '1.34.10+rke2r1',
    'skipped-minor',
    'v1.32.13+rke2r1, then the latest v1.33 first',
  ],
  ['1.33.7+rke2r1', '1.33.11+rke2r1', 'etcd-stop', 'v1.33.10+rke2r3 first'],
  ['1.32.11+rke2r1', '1.33.13+rke2r2', 'etcd-stop', 'v1.32.13+rke2r1 first'],
  ['1.36.1+rke2r1', '1.37.1+rke2r1', 'etcd-stop', 'v1.36.3+rke2r1 first'],
])('%s to %s is refused as %s', (from, to, id, route) => {
  expect(refusal(from, to)).toMatchObject({
    id,
    advice: expect.stringContaining(`Go through ${route}`),
  });
});

test('a stop can be waived by name, and does not apply without embedded etcd', () => {
  expect(refusal('1.33.5+rke2r1', '1.34.10+rke2r1', [], ['etcd-3.5.26'])).toBeUndefined();
  expect(refusal('1.33.5+rke2r1', '1.34.10+rke2r1', [], ['etcd-3.6.11']).id).toBe('etcd-stop');
  expect(
    pathRefusal([node('control-plane', '1.33.5+rke2r1')], 'v1.34.10+rke2r1', []),
  ).toBeUndefined();
});

test.each([
  ['1.34.9', '1.35.7', '1.32.1', '1.31.1'],
  ['1.24.9', '1.25.7', '1.23.1', '1.22.1'],
])('from %s to %s a Windows kubelet may run %s, but not %s', (from, to, near, far) => {
  const beside = (version: string) =>
    refusal(`${from}+rke2r1`, `${to}+rke2r1`, [node('windows', version)]);
  expect([beside(near), beside(far).id]).toEqual([undefined, 'kubelet-skew']);
});

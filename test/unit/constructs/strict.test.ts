import { Testing } from 'cdk8s';
import { RollingRke2Upgrade } from '../../../lib';
import { find, NEW, synth } from '../../support/synth';

const pinned = (version: string) =>
  `rancher/rke2-upgrade:${version}-rke2r1@sha256:${'a'.repeat(64)}`;

test("each step's Plan gets the reference that is pinned to its release, and images lists those", () => {
  const images = { upgrade: ['v1.34.10', 'v1.35.7', 'v1.36.1'].map(pinned) };
  const upgrade = new RollingRke2Upgrade(Testing.chart(), 'upgrade', {
    version: 'v1.35.7+rke2r1',
    via: [NEW],
    images,
  });
  const imageOf = (plan: string) => upgrade.plans[plan].toJson().spec.upgrade.image;
  expect(['via-v1-34-plan', 'agent-plan'].map(imageOf)).toEqual(images.upgrade.slice(0, 2));
  expect(upgrade.images.filter((image) => image.includes('rke2-upgrade'))).toEqual(
    images.upgrade.slice(0, 2),
  );
});

test("a namespace that is someone else's gets a LimitRange only if it is asked for", () => {
  const limitsWith = (props) =>
    find(synth({ version: NEW, controller: false, ...props }), 'LimitRange')?.spec.limits[0]
      .default;
  expect([limitsWith({}), limitsWith({ resources: { jobs: { limits: { cpu: 1 } } } })]).toEqual([
    undefined,
    { cpu: '1', memory: '4Gi' },
  ]);
});

test('podLabels replace none of the labels that a selector needs', () => {
  const objects = synth({ version: NEW, podLabels: { 'app.kubernetes.io/name': 'mine' } });
  for (const { spec } of objects.filter(({ kind }) => kind === 'Deployment'))
    expect(spec.template.metadata.labels).toMatchObject(spec.selector.matchLabels);
});

test.each([
  [{ images: { upgrade: pinned('v1.34.9') } }, /no reference for v1\.34\.10-rke2r1/],
  [
    { images: { upgrade: `rancher/rke2-upgrade@sha256:${'a'.repeat(64)}` } },
    /tag before the digest/,
  ],
  [
    { version: undefined, channel: 'stable', images: { upgrade: pinned('v1.34.10') } },
    /override what the channel says/,
  ],
  [{ podLabels: { 'upgrade.cattle.io/plan': 'a' } }, /belongs to the controller/],
  [{ resources: { gate: { limits: { memory: 512 } } } }, /memory is 512: use Mi or Gi/],
  [{ resources: { gate: { limits: { memory: '64Mi' } } } }, /request 128Mi is over the limit 64Mi/],
])('%j is refused', (props, message) => {
  expect(() => synth({ version: NEW, ...props })).toThrow(message);
});

test.each([
  { imagePullSecrets: [{ name: 'a', password: 'hunter2' }] },
  { imagePullSecrets: 'hunter2' },
  { apiKey: 'hunter2' },
  { prxy: { httpsProxy: 'hunter2' } },
  { proxy: 'me:hunter2@proxy.corp' },
  { images: { gate: `me:hunter2@corp.example/node@sha256:${'a'.repeat(64)}` } },
  { registry: 'me:hunter2@corp.example' },
  { version: undefined, channel: 'https://corp.example/stable?token=hunter2' },
])('%j is refused without being repeated', (props) => {
  expect(() => synth({ version: NEW, ...props })).toThrow(/^(?![^]*hunter2)Invalid props/);
});

test.each([
  { nodeSelector: { matchLabels: new Map([['tier', 'web']]) } },
  { nodeSelector: new Map([['matchLabels', {}]]) },
  { gate: new Map() },
])('a Map is not taken for an empty object, in case %#', (props) => {
  expect(() => synth({ version: NEW, ...props })).toThrow('is a Map');
});

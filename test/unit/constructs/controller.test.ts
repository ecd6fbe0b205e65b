import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Testing } from 'cdk8s';
import { RollingRke2Upgrade } from '../../../lib';
import { find, NEW, ROOT, synth } from '../../support/synth';

const PEM = readFileSync(join(ROOT, 'apps/example-ca.pem'), 'utf8');
const templateOf = (props) => find(synth({ version: NEW, ...props }), 'Deployment').spec.template;
const envOf = (props) =>
  Object.fromEntries(
    templateOf(props).spec.containers[0].env.map(({ name, value, valueFrom }) => [
      name,
      value ?? valueFrom,
    ]),
  );

test('its namespace admits privileged pods', () => {
  expect(
    find(synth({ version: NEW }), 'Namespace').metadata.labels[
      'pod-security.kubernetes.io/enforce'
    ],
  ).toBe('privileged');
});

test('no role has a wildcard', () => {
  expect(
    JSON.stringify(
      synth({ version: NEW, agents: { drain: true } }).flatMap(({ rules }) => rules ?? []),
    ),
  ).not.toContain('*');
});

test('NO_PROXY covers the API server and custom CIDRs', () => {
  const { HTTPS_PROXY, NO_PROXY } = envOf({
    proxy: {
      httpsProxy: 'http://proxy.corp:3128',
      noProxy: ['.corp'],
      clusterCidr: '10.8.0.0/14',
      serviceCidr: '172.20.0.0/16,fd00::/112',
    },
  });
  expect(HTTPS_PROXY).toBe('http://proxy.corp:3128');
  expect(NO_PROXY.split(',')).toEqual(
    expect.arrayContaining([
      '$(KUBERNETES_SERVICE_HOST)',
      '10.8.0.0/14',
      '172.20.0.0/16',
      'fd00::/112',
      '.svc',
      '.corp',
    ]),
  );
});

test('a proxy with a login comes from a Secret', () => {
  expect(envOf({ proxy: { httpsProxy: { secretName: 'proxy', key: 'url' } } }).HTTPS_PROXY).toEqual(
    { secretKeyRef: { name: 'proxy', key: 'url' } },
  );
});

test('a large CA bundle is mounted whole, and is in no environment variable', () => {
  const objects = synth({ channel: 'stable', caBundle: PEM.repeat(500) });
  const parts = objects
    .filter(({ metadata }) => metadata.name.startsWith('rke2-upgrade-ca-'))
    .flatMap(({ data }) => Object.values(data));
  expect(parts.join('').match(/BEGIN CERTIFICATE/g)).toHaveLength(500);
  const { volumes, containers } = find(objects, 'Deployment').spec.template.spec;
  expect(volumes.find(({ name }) => name === 'ca-bundle').projected.sources).toHaveLength(
    parts.length,
  );
  expect(JSON.stringify(containers)).not.toMatch(/CERTIFICATE|configMap/);
});

test('a bundle with CRLF, a byte-order mark, comments or indentation gives the same output', () => {
  for (const caBundle of [
    PEM.replaceAll('\n', '\r\n'),
    `\uFEFF${PEM}`,
    `# Root CA\nsubject=x\n${PEM}`,
    PEM.replace(/^/gm, '  '),
    PEM.trim(),
  ]) {
    expect(synth({ version: NEW, caBundle })).toEqual(synth({ version: NEW, caBundle: PEM }));
  }
});

test('only a channel needs host mounts', () => {
  expect(JSON.stringify(templateOf({}))).not.toContain('hostPath');
  expect(JSON.stringify(templateOf({ version: undefined, channel: 'stable' }))).toContain(
    'hostPath',
  );
});

test.each([
  [{ caBundle: PEM.repeat(2) }],
  [{ proxy: { httpsProxy: 'http://proxy.corp' } }],
  [{ controller: { pollingInterval: '5m' } }],
])('change %# of its settings changes its pod', (change) => {
  expect(templateOf({ caBundle: PEM, ...change })).not.toEqual(templateOf({ caBundle: PEM }));
});

test('a runtime image that is named is in the list to mirror', () => {
  const props = { version: NEW, images: { runtime: 'other.corp/runtime' } };
  const { images } = new RollingRke2Upgrade(Testing.chart(), 'upgrade', props);
  expect(images).toContain('other.corp/runtime:v1.34.10-rke2r1');
});

test('a registry goes before every image but an override, and the list to mirror is complete', () => {
  const chart = Testing.chart();
  const { images } = new RollingRke2Upgrade(chart, 'upgrade', {
    version: NEW,
    registry: 'registry.corp:5000/mirror',
    images: { gate: 'other.corp/node:24' },
    imagePullSecrets: ['login'],
    imagePullPolicy: 'Never',
  });
  expect(images).toEqual([
    'registry.corp:5000/mirror/rancher/system-upgrade-controller:v0.20.1',
    'registry.corp:5000/mirror/rancher/kubectl:v1.36.2',
    'registry.corp:5000/mirror/rancher/rke2-upgrade:v1.34.10-rke2r1',
    'other.corp/node:24',
  ]);
  const objects = Testing.synth(chart).slice(1);
  const used = [
    ...JSON.stringify(objects).matchAll(/(?:"image":|KUBECTL_IMAGE","value":)"([^"]+)"/g),
  ].map(([, image]) => image);
  expect(new Set(used)).toEqual(
    new Set(images.map((image) => image.replace(':v1.34.10-rke2r1', ''))),
  );
  for (const { kind, spec } of objects.filter(({ kind }) => /^(Plan|Deployment)$/.test(kind)))
    expect((kind === 'Plan' ? spec : spec.template.spec).imagePullSecrets).toEqual([
      { name: 'login' },
    ]);
  expect(envOf({ imagePullPolicy: 'Never' }).SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY).toBe('Never');
});

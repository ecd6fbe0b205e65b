import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { synthFleet } from '../../../lib/fleet';
import { readPage } from '../../support/samples';
import { CLI, find, inScratch, NEW, parseYaml, synth } from '../../support/synth';

const VERSION = `version: ${NEW}\n`;
const PEM = readPage('apps/example-ca.pem');
const patching = (kind: string, operation: string) =>
  `patches: [{kind: ${kind}, operations: [${operation}]}]\n`;

function inFleet<T>(files: Record<string, string>, work: (folder: string) => T): T {
  return inScratch((folder) => {
    for (const [name, content] of Object.entries({
      'defaults.yaml': VERSION,
      'groups/.keep': '',
      ...files,
    })) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), content);
    }
    return work(folder);
  });
}

const build = (folder: string, defaults = 'defaults.yaml') =>
  synthFleet({
    clusters: join(folder, 'clusters'),
    defaults: join(folder, defaults),
    groups: join(folder, 'groups'),
    outdir: join(folder, 'dist'),
  });
const cli = (folder: string, ...args: string[]) =>
  execFileSync(process.execPath, [CLI, 'synth', ...args], { cwd: folder, encoding: 'utf8' });

test('groups apply in their order, labels merge, patches add up, and a CA path is relative to its file', () => {
  const files = {
    'defaults.yaml': `${VERSION}labels: {a: '1', b: '1'}\n${patching('Plan', '{op: add, path: /spec/exclusive, value: false}')}`,
    'groups/air-gapped.yaml': 'registry: first.corp\ncaBundleFile: ../ca.pem\nlabels: {b: null}',
    'groups/east.yaml': 'registry: second.corp',
    'ca.pem': PEM,
    'clusters/one.yaml': `groups: [air-gapped, east]\n${patching('Plan', '{op: replace, path: /spec/jobActiveDeadlineSecs, value: 9}')}`,
  };
  const objects = parseYaml(inFleet(files, (folder) => cli(folder, 'clusters/one.yaml')));
  expect(find(objects, 'Plan').spec).toMatchObject({
    exclusive: false,
    jobActiveDeadlineSecs: 9,
    upgrade: { image: 'second.corp/rancher/rke2-upgrade' },
  });
  expect(find(objects, 'Plan').metadata.labels).toEqual({ a: '1' });
  expect(Object.values(find(objects, 'ConfigMap', 'rke2-upgrade-ca-1').data)).toEqual([PEM]);
});

test('synth gives for one file what the construct gives, and for a fleet a folder each', () =>
  inFleet({ 'alone.yaml': VERSION, 'clusters/one.yaml': '{}' }, (folder) => {
    expect(parseYaml(cli(folder, 'alone.yaml'))).toEqual(synth({ version: NEW }));
    expect([cli(folder, '.'), existsSync(join(folder, 'dist/one/plans/plans.k8s.yaml'))]).toEqual([
      'Wrote 1 cluster to dist.\n',
      true,
    ]);
  }));

test.each([
  ['groups: [eest]', /one.yaml:1: groups\[0\] is 'eest'.*did you mean 'east'/],
  ['patchs: []', /did you mean 'patches'/],
  ['caBundleFile: missing.pem', /no such file or folder; the path is relative/],
  [
    patching('Plan', '{op: replace, path: /spec/concurency, value: 1}'),
    /cannot replace \/spec\/concurency in the Plan/,
  ],
  [patching('Deploymnt', '{op: remove, path: /a}'), /there is no Deploymnt/],
  ['pools: &a [*a]', /one.yaml:1: the alias \*a is inside its own anchor/],
  ['"\\e[2J": 1', '\ufffd[2J is'],
])('%s is refused, and nothing is written', (content, cause) =>
  inFleet(
    { 'groups/east.yaml': '{}', 'clusters/a.yaml': '{}', 'clusters/one.yaml': content },
    (folder) => {
      expect(() => build(folder)).toThrow(cause);
      expect(existsSync(join(folder, 'dist'))).toBe(false);
    },
  ),
);

test('120 pools may share one anchor', () => {
  const pools = Array.from(
    { length: 120 },
    (_, n) => `- {name: p${n}, nodeLabel: {key: a, values: [v${n}]}, drain: *drain}`,
  );
  const file = `agents: {drain: &drain {force: true}}\npools:\n${pools.join('\n')}`;
  expect(inFleet({ 'clusters/one.yaml': file }, build)).toEqual(['one']);
});

test('the defaults are no cluster, wherever they lie', () =>
  inFleet({ 'clusters/defaults.yaml': VERSION, 'clusters/one.yaml': '{}' }, (folder) => {
    expect(build(folder, 'clusters/defaults.yaml')).toEqual(['one']);
    expect(() => build(folder)).toThrow('by its name this is no cluster');
  }));

test("a user's own kustomization stays, unless it would leave the manifests out", () => {
  const [path, own] = ['dist/one/kustomization.yaml', 'resources: [setup, plans, mine.yaml]'];
  inFleet({ 'clusters/one.yaml': '{}', [path]: own }, (folder) => {
    build(folder);
    expect(readFileSync(join(folder, path), 'utf8')).toBe(own);
    writeFileSync(join(folder, path), 'resources: [mine.yaml]');
    expect(() => build(folder)).toThrow('add setup and plans to its resources');
  });
});

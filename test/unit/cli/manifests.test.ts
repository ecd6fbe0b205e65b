import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readManifests } from '../../../lib/cli/cluster/manifests';
import { parseManifests } from '../../../lib/cli/cluster/manifest-text';
import { decode } from '../../../lib/files/text';

const CLEAN = `apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata:
  name: a
spec:
  cordon: true
  window: {startTime: "19:00"}
`;
const [PLAN] = parseManifests(CLEAN);

test('a clean file is read', () => {
  expect(PLAN).toEqual({
    apiVersion: 'upgrade.cattle.io/v1',
    kind: 'Plan',
    metadata: { name: 'a' },
    spec: { cordon: true, window: { startTime: '19:00' } },
  });
});

test.each([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  [
    'comments and empty documents',
    `# Plans\n---\n---\n# nothing\n---\n${CLEAN.replace('true', 'true # yes')}---\n`,
  ],
  ['an unquoted 19:00', CLEAN.replaceAll('"', '')],
  ['yes for true', CLEAN.replace('true', 'yes')],
  ['a key with no value', `${CLEAN}  drain:\n`],
  ['anchors and merges', CLEAN.replace('name: a', '<<: &named {name: a}\n  <<: *named')],
  ['JSON', JSON.stringify(PLAN)],
  ['JSON after JSON', `{"kind": "List", "items": []}\n${JSON.stringify(PLAN, undefined, 2)}\n`],
  ['a List', JSON.stringify({ apiVersion: 'v1', kind: 'List', metadata: {}, items: [PLAN] })],
  [
    "the API's own list",
    JSON.stringify({
      apiVersion: PLAN.apiVersion,
      kind: 'PlanList',
      items: [{ ...PLAN, apiVersion: undefined, kind: undefined }],
    }),
  ],
])('a file with %s reads the same', (_, saved) => {
  expect(parseManifests(decode(Buffer.from(saved)))).toEqual([PLAN]);
});

const BOMB = Array.from(
  { length: 12 },
  (_, level) => `l${level}: &l${level} [${Array(9).fill(level ? `*l${level - 1}` : 'x')}]`,
).join('\n');

test.each([
  ["a chart's template", `{{- if .Values.on }}\n${CLEAN}{{- end }}\n`, 'helm template'],
  ['a value from a template', CLEAN.replace('true', '{{ cordon }}'), 'it is a template'],
  ["kubectl's table", 'NAME   STATUS\ns1     Ready\n', '-o json'],
  ['a merge conflict', `<<<<<<< HEAD\n${CLEAN}=======\n>>>>>>> main\n`, 'merge conflict'],
  ['a number for a name', CLEAN.replace('name: a', 'name: 123'), 'put it in quotes'],
  ['a name that a shell would run', CLEAN.replace('name: a', 'name: a;reboot'), 'use letters'],
  [
    'JSON that is cut short',
    '{"kind": "Secret", "data": "hunter2',
    /^it is not valid JSON, or was cut short$/,
  ],
  ['an alias bomb', `${CLEAN}${BOMB}`, 'its aliases stand for over'],
  ['an alias inside its anchor', `${CLEAN}a: &a [*a]`, 'inside its own anchor'],
])('%s is refused with its cause', (_, saved, cause) => {
  expect(() => parseManifests(saved)).toThrow(cause);
});

describe('a folder', () => {
  async function read(files: Record<string, string>) {
    const folder = mkdtempSync(join(tmpdir(), 'rke2-upgrade-'));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    symlinkSync(folder, join(folder, 'loop'));
    return readManifests([folder]).finally(() => rmSync(folder, { recursive: true }));
  }

  test('may have other files, and a link back up', async () => {
    const others = {
      'package.json': '{"name": "a"}',
      'cdk8s.yaml': 'app: x',
      'kustomization.yaml': 'resources: [Plan.YML]',
    };
    expect(await read({ 'Plan.YML': CLEAN, ...others })).toEqual([PLAN]);
  });

  test.each([
    [{ 'kustomization.yaml': 'patches: [{path: a}]' }, /kustomization.yaml: .*kubectl kustomize/],
    [{ 'b.yaml': CLEAN.replace('kind', 'knd') }, /b.yaml: it has a document with no kind/],
    [{ 'b.yaml': CLEAN.replace('kind: Plan', 'kind: plan') }, /no kind "plan": write Plan/],
  ])('with %j is refused', async (files, cause) => {
    await expect(read({ 'a.yaml': CLEAN, ...files })).rejects.toThrow(cause);
  });
});

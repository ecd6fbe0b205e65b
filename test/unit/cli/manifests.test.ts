import { parseManifests } from '../../../lib/cli/cluster/manifests';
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

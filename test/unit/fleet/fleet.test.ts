import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { FleetError, synthFleet } from '../../../lib/fleet';
import { inScratch, NEW, OLD, parseYaml, ROOT, synth } from '../../support/synth';

const DEFAULTS = `version: ${NEW}\n`;

/** Each cluster's YAML, or else the faults. */
function fleet(files: Record<string, string | Buffer>, defaults = DEFAULTS): any {
  return inScratch((folder) => {
    for (const [name, content] of Object.entries({ ...files, '../defaults.yaml': defaults })) {
      mkdirSync(dirname(join(folder, 'clusters', name)), { recursive: true });
      writeFileSync(join(folder, 'clusters', name), content);
    }
    const outdir = join(folder, 'dist');
    try {
      const names = synthFleet({
        defaults: join(folder, 'defaults.yaml'),
        clusters: join(folder, 'clusters'),
        outdir,
      });
      return Object.fromEntries(
        names.map((name) => [
          name,
          ['setup', 'plans']
            .map((part) => readFileSync(join(outdir, name, part, `${part}.k8s.yaml`), 'utf8'))
            .join('---\n'),
        ]),
      );
    } catch (error) {
      expect(error).toBeInstanceOf(FleetError);
      expect(existsSync(outdir)).toBe(false);
      return error.message
        .replaceAll(`${folder}/`, '')
        .split('\n')
        .slice(1)
        .map((line) => line.trim());
    }
  });
}

test("each cluster gets the construct's output for its merged props", () => {
  const defaults = `${DEFAULTS}agents: {concurrency: 2, drain: true}\nblackoutDates: [2027-12-24]\nwindow: {days: [monday]}\n`;
  const shared = {
    version: NEW,
    agents: { concurrency: 2, drain: true },
    blackoutDates: ['2027-12-24'],
    window: { days: ['monday'] },
  };
  const output = fleet(
    {
      'a.yaml': '{}',
      'b.yml': 'agents: {concurrency: 5}\nblackoutDates: [2027-12-31]\nwindow: null\n',
      'c.yaml': 'channel: stable\n',
      'README.md': 'notes',
      '.a.yaml': '\0',
    },
    defaults,
  );
  expect(Object.values<string>(output).map(parseYaml)).toEqual([
    synth(shared),
    synth({ version: NEW, agents: { concurrency: 5, drain: true }, blackoutDates: ['2027-12-31'] }),
    synth({ ...shared, version: undefined, channel: 'stable' }),
  ]);
});

test('a version bump changes only the version lines', () => {
  const lines = (version: string) =>
    fleet({ 'a.yaml': `version: ${version}\netcdSnapshot: true\n` }).a.split('\n');
  const [before, after] = [lines(OLD), lines(NEW)];
  expect(after).toHaveLength(before.length);
  expect(after.filter((line, index) => line !== before[index])).toEqual([
    `      "version": "${NEW}",`,
    ...Array(4).fill(`  version: ${NEW}`),
  ]);
});

const CLEAN =
  "servers: {drain: true}\nagents: {drain: true}\nwindow:\n  start: '19:00'\n  end: '23:00'\n";

test.each([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', `# Paris\n${CLEAN}`.replaceAll('\n', '\r')],
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ['comments and document marks', `# Paris\n---\n${CLEAN}---\n`],
  ['unquoted times and no last newline', CLEAN.replaceAll("'", '').trim()],
  [
    'anchors and merges',
    CLEAN.replace('servers:', 'servers: &stage').replace(
      'agents: {drain: true}',
      'agents: {<<: *stage}',
    ),
  ],
])('a file with %s reads as a clean one', (_, saved) => {
  const { clean, other } = fleet({ 'clean.yaml': CLEAN, 'other.yaml': saved });
  expect(clean).toContain('"start": 68400');
  expect(other).toBe(clean);
});

test.each(
  [
    ['paused: false\nversion: 1.30\n', ':2: version is 1.30: that is a number'],
    [
      'paused: true\nagents: {}\npaused: false\n',
      ':3: paused is a duplicate key, first given on line 1: keep one',
    ],
    ['agents:\n\tdrain: true\n', ':2: Tabs are not allowed as indentation: indent with spaces'],
    ['window:\n#  days: [monday]\n', ':1: window has no value'],
    ['crd: true\npaused:\u00a0true\ndelay: 1m\n', ':2: it has a no-break space'],
    ['# schema\n', ': the file is empty'],
    ['paused: yes\n', ":1: paused is 'yes': use true or false"],
    [
      'pools:\n  - name: a\n    nodeLabel:\n      key: tier\n      values: [1]\n',
      ':5: pools[0].nodeLabel.values[0] is 1: use a string (in YAML, quote it)',
    ],
    ['paused: true\npools:\n  - name: a\n', ':3: pools[0].nodeLabel is missing: it is required'],
    ['paused: true\n---\npaused: false\n', ':3: a second YAML document'],
    [`version:${NEW}\n`, ':1: this is not a map of props'],
    ['agents: *nowhere\n', ':1: the alias *nowhere has no anchor above it'],
    ['#'.repeat(6 * 2 ** 20), ': the file is over the limit of 5 MiB'],
  ].map(([text, message]) => ({ text, message })),
)('refuses with a.yaml$message', ({ text, message }) => {
  expect(fleet({ 'a.yaml': text, 'sound.yaml': '{}' })).toEqual([
    expect.stringContaining(`clusters/a.yaml${message}`),
  ]);
});

test('every file is reported, and a fault in the defaults once, with the clusters that it reaches', () => {
  expect(
    fleet(
      { 'a.yaml': 'gate: false', 'b.yaml': 'gate: false', 'c.yaml': 'pased: true' },
      `${DEFAULTS}etcdSnapshot: true\n`,
    ),
  ).toEqual([
    'defaults.yaml:2: etcdSnapshot is true: this needs the gate; remove it, or remove gate: false (for a, b)',
    "clusters/c.yaml:1: pased is true: there is no such prop; did you mean 'paused'?",
  ]);
});

test('no cluster is silently lost', () => {
  expect(fleet({ 'a.yaml': '{}', 'a.yml': '{}', 'europe/b.yaml': '{}' })).toEqual([
    expect.stringContaining('names the same cluster'),
    expect.stringContaining('clusters/europe: folders are not read'),
  ]);
  expect(fleet({ 'a.yaml': '{}', 'b.yaml.txt': '{}' })).toEqual([
    expect.stringContaining('b.yaml.txt: only .yaml'),
  ]);
  expect(fleet({ 'notes.txt': '' })).toEqual([expect.stringContaining('it has no cluster')]);
});

describe('the JSON Schema', () => {
  const isValid = new Ajv().compile(
    JSON.parse(readFileSync(join(ROOT, 'lib/fleet/cluster.schema.json'), 'utf8')),
  );

  test.each(['defaults.yaml', 'clusters/staging.yaml', 'clusters/production.yaml'])(
    'accepts %s',
    (file) => {
      expect(isValid(parse(readFileSync(join(ROOT, 'apps/fleet', file), 'utf8')))).toBe(true);
    },
  );

  test.each([
    [{ window: null, gate: false }, true],
    [{ window: [{ start: '22:00' }], gate: { settle: '1m', waitFor: ['longhorn'] } }, true],
    [{ version: 1.3 }, false],
    [{ agents: { concurency: 2 } }, false],
    [{ pools: [{ name: 'a' }] }, false],
    [{ gate: { settle: 30 } }, false],
  ])('finds %j valid: %s', (props, valid) => {
    expect(isValid(props)).toBe(valid);
  });
});

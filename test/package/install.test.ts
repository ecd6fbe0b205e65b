/** The README, followed as a newcomer would: from a fresh copy of the repository to checked manifests. */
import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { commandsIn, samplesIn } from '../support/samples';
import { NEW, parseYaml, ROOT, synth } from '../support/synth';

const scratch = mkdtempSync(join(tmpdir(), 'rke2-upgrade-package-'));
const clone = join(scratch, 'cdk8s-rke2-upgrade');
const type = (commands: string, cwd: string) =>
  execFileSync('sh', ['-ec', commands], { cwd, encoding: 'utf8', stdio: 'pipe' });
const [pack, install, synthesize] = commandsIn('README.md');

beforeAll(() => {
  const files = type('git ls-files --cached --others --exclude-standard', ROOT)
    .trim()
    .split('\n')
    .filter((file) => existsSync(join(ROOT, file)));
  for (const file of files) cpSync(join(ROOT, file), join(clone, file));
  type(
    'git init && git add --all && git -c user.name=test -c user.email=test@example.com commit --message all',
    clone,
  );
  type(pack, clone);
});
afterAll(() => rmSync(scratch, { recursive: true }));

test.each([
  ['npm pack', install],
  ['a Git URL', install.replace(/\S+\.tgz/, `git+file://${clone}`)],
])("installed from %s, the README's example synthesizes and checks", (from, command) => {
  const project = join(scratch, from.replaceAll(' ', '-'));
  mkdirSync(project);
  type(command, project);
  writeFileSync(
    join(project, 'main.ts'),
    samplesIn('README.md').find(({ language }) => language === 'ts').code,
  );
  expect(type(synthesize.replace('check', 'check --offline'), project)).toContain(
    'No problems found.',
  );
  expect(parseYaml(readFileSync(join(project, 'dist/rke2-upgrade.k8s.yaml'), 'utf8'))).toEqual(
    synth({ version: NEW }),
  );
  const fleet =
    "typeof require('cdk8s-rke2-upgrade/fleet').synthFleet + ' ' + require('cdk8s-rke2-upgrade/cluster.schema.json').type";
  expect(type(`node -p "${fleet}"`, project)).toBe('function object\n');
  // The Kubernetes client is loaded only now.
  expect(() => type('npx rke2-rollout status --kubeconfig missing', project)).toThrow(
    'cannot read the kubeconfig',
  );
});

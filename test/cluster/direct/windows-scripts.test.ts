/** The Windows Plan's own scripts under PowerShell 7 on Linux, with stand-ins for the service and the Task Scheduler. */
import { execFile, execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { find, synth } from '../../support/synth';
import { kubeProgram, until } from '../harness/processes';
import { writeScript } from '../harness/upgrade-image';

const [OLD, NEW] = ['v1.34.10-rke2r1', 'v1.34.10-rke2r2'];
const TARBALL = 'rke2.windows-amd64.tar.gz';
const { command, envs } = find(synth({ version: NEW, windowsNodes: true }), 'Plan', 'windows-plan')
  .spec.upgrade;

class Host {
  readonly root = mkdtempSync(join(tmpdir(), 'rke2 upgrade-'));
  readonly binary = this.path('Program Files/rke2.exe');

  constructor(running = OLD) {
    this.write('Program Files/rke2.exe', running);
    this.write('running', running);
    this.write('admitted', NEW);
    this.write('calls', '');
    this.write('sandbox/dev/termination-log', '');
    this.write('bundle/bin/rke2.exe', NEW);
    mkdirSync(this.path('sandbox/bin'));
    const pack = `tar -czf ${TARBALL} -C ../../bundle bin; (echo '00  ${TARBALL}.sig'; sha256sum ${TARBALL}) > sha256sum-amd64.txt`;
    execFileSync('sh', ['-c', pack], { cwd: this.path('sandbox/bin') });
    for (const tag of [running, NEW]) {
      writeScript(
        this.path(`rke2/data/${tag}-0a1b2c/bin/kubectl.exe`),
        `[ "$2" = "$TEST_HOST/rke2/agent/kubelet.kubeconfig" ] && [ ! -e "$TEST_HOST/faults/api" ] || exit 1
if [ "$3" = get ]; then cat "$TEST_HOST/admitted"; else echo "$5 $7" >> "$TEST_HOST/calls"; fi`,
      );
    }
  }

  path(name: string) {
    return join(this.root, name);
  }

  read = (name: string) => readFileSync(this.path(name), 'utf8').trim();
  calls = () => this.read('calls').split('\n').filter(Boolean);
  state = () => [this.read('Program Files/rke2.exe'), this.read('running')];

  write(name: string, content = ''): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  /** Resolves to 'ok', 'killed', or its last words. */
  runPod(more = {}): Promise<string> {
    const env = {
      ...Object.fromEntries(envs.map(({ name, value }) => [name, value])),
      PATH: process.env.PATH,
      HOME: this.root,
      POWERSHELL_TELEMETRY_OPTOUT: '1',
      CONTAINER_SANDBOX_MOUNT_POINT: this.path('sandbox'),
      SYSTEM_UPGRADE_NODE_NAME: 'win-1',
      SYSTEM_UPGRADE_PLAN_LATEST_VERSION: NEW,
      TEST_HOST: this.root,
      TEST_BINARY: this.binary,
      TEST_NEW: NEW,
      TEST_STAND_INS: join(__dirname, '../harness/windows-stand-ins.ps1'),
      ...more,
    };
    const args = [...command.slice(1, -1), `. $env:TEST_STAND_INS; ${command.at(-1)}`];
    return new Promise((resolve) =>
      execFile(kubeProgram('pwsh'), args, { env }, (error, _, stderr) => {
        if (!error) return resolve('ok');
        resolve(error.signal ? 'killed' : this.read('sandbox/dev/termination-log') + stderr);
      }),
    );
  }
}

let host: Host;
beforeEach(() => void (host = new Host()));
afterEach(() => rmSync(host.root, { recursive: true }));

const PUBLISHED = 'win-1 rke2-upgrade/release=v1.34.10+rke2r2';
const ONE_RESTART = ['stop my-rke2', `start my-rke2 ${NEW}`];

test('it restarts the service once, keeps the old binary and says the revision; a second run restarts nothing', async () => {
  host.write('Program Files/rke2-upgrade/v1.33.1-rke2r1/previous.exe');
  expect([await host.runPod(), await host.runPod()]).toEqual(['ok', 'ok']);
  expect([host.calls(), host.state()]).toEqual([
    [...ONE_RESTART, PUBLISHED, PUBLISHED],
    [NEW, NEW],
  ]);
  expect(host.read(`Program Files/rke2-upgrade/${NEW}/previous.exe`)).toBe(OLD);
  expect(readdirSync(host.path('Program Files/rke2-upgrade'))).toEqual([NEW]);
});

test("the swap outlives the Job's container, and the next pod only reports", async () => {
  host.write('faults/container-dies');
  expect(await host.runPod()).toBe('killed');
  await until('the kubelet', () => host.read('running') === NEW);
  expect([await host.runPod(), host.calls()]).toEqual(['ok', [...ONE_RESTART, PUBLISHED]]);
});

test('a swap that a reboot has cut short is done again, and the old binary is still the one kept', async () => {
  host.write('faults/host-reboots');
  expect(await host.runPod()).toMatch(/No kubelet of RKE2 is running/);
  rmSync(host.path('faults/host-reboots'));
  host.write('running', OLD);
  expect([await host.runPod(), host.state()]).toEqual(['ok', [NEW, NEW]]);
  expect(host.read(`Program Files/rke2-upgrade/${NEW}/previous.exe`)).toBe(OLD);
});

test.each([
  ['a kubelet that was started through a link', ['link']],
  ['a process that has to be killed', ['process-lingers', 'killable']],
])('%s is no obstacle', async (_, faults) => {
  symlinkSync(host.path(`rke2/data/${OLD}-0a1b2c/bin`), host.path('rke2/bin'));
  for (const fault of faults) host.write(`faults/${fault}`);
  expect([await host.runPod(), host.calls()]).toEqual(['ok', [...ONE_RESTART, PUBLISHED]]);
});

test('as a check, it says what the node runs and writes no file', async () => {
  expect(await host.runPod({ RKE2_UPGRADE_CHECK_ONLY: 'true' })).toBe('ok');
  expect(host.calls()).toEqual(['win-1 rke2-upgrade/release=v1.34.10+rke2r1']);
  expect(existsSync(host.path('Program Files/rke2-upgrade'))).toBe(false);
});

test.each([
  ['admitted', 'v1.35.1-rke2r1', /has not admitted this node/],
  ['faults/api', '', /kubectl get failed/],
  ['faults/no-service', '', /Found 0 services/],
  [`sandbox/bin/${TARBALL}`, 'damaged', /does not have its checksum/],
  ['sandbox/bin/sha256sum-amd64.txt', '', /does not have its checksum/],
  ['Program Files/rke2-upgrade', 'not a folder', /./],
  ['faults/register', '', /Task Scheduler is not running/],
])('with %s as "%s", the service is not touched', async (file, content, why) => {
  host.write(file, content);
  const said = await host.runPod();
  expect([said === 'ok', host.calls(), host.state()[0]]).toEqual([false, [], OLD]);
  expect(said).toMatch(why);
});

test('a later revision is never downgraded', async () => {
  const later = 'v1.34.10-rke2r10';
  rmSync(host.root, { recursive: true });
  host = new Host(later);
  expect(await host.runPod()).toMatch(/is never downgraded/);
  expect([host.calls(), host.state()]).toEqual([[], [later, later]]);
});

test.each([
  ['stop', /Access is denied/],
  ['process-lingers', /did not stop within 120 s/],
  ['swap', /The file is in use/],
  ['start', /The service did not start/],
  ['no-kubelet', /its kubelet did not stay up/],
  ['kubelet-crashes', /its kubelet did not stay up/],
])(
  'after the fault %s the old binary runs, and no retry restarts it until a person says so',
  async (fault, why) => {
    host.write(`faults/${fault}`);
    expect(await host.runPod()).toMatch(why);
    expect(host.state()).toEqual([OLD, OLD]);

    const calls = host.calls();
    rmSync(host.path(`faults/${fault}`));
    const said = await host.runPod();
    expect([said.includes('The old binary is back.'), host.calls()]).toEqual([true, calls]);

    rmSync(/remove (.*) on the host/.exec(said)[1]);
    expect([await host.runPod(), host.state()]).toEqual(['ok', [NEW, NEW]]);
  },
);

test('if the old binary does not start either, it is in place and the Job says so', async () => {
  host.write('faults/any-start');
  expect(await host.runPod()).toMatch(/Nor could the old binary be started/);
  expect(host.state()).toEqual([OLD, '']);
});

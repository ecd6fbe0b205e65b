/** The host checks, run by a real shell and kubectl on a stand-in host. */
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOST_CHECKS } from '../../../lib/rules/hosts/checks';
import { REPORT_SCRIPT } from '../../../lib/rules/hosts/script';
import { find, inScratch, NEW, synth } from '../../support/synth';
import { kubeProgram } from '../harness/processes';
import { Rke2StandIn } from '../harness/rke2-stand-in';
import { entrypointCalls, withStandIns, writeScript } from '../harness/upgrade-image';

const CONFIG = 'etc/rancher/rke2/config.yaml';
const JOB_SCRIPT = find(synth({ version: NEW }), 'Plan', 'agent-plan').spec.upgrade.command[2];

type Change = (host: Rke2StandIn) => void;
const config =
  (text: string | Buffer, path = CONFIG): Change =>
  (host) =>
    host.write(path, text);
const dropIn = (name: string, text: string) => config(text, `${CONFIG}.d/${name}`);
const cgroupV1: Change = (host) => host.remove('sys/fs/cgroup/cgroup.controllers');
const mounted = (...lines: string[]) =>
  config(['/dev/sda1 / ext4 rw 0 0', ...lines, ''].join('\n'), 'proc/1/mounts');

function runOn(script: string, minor: number, changes: Change[], waived = '') {
  return inScratch((folder) => {
    const [image, host] = [join(folder, 'image'), new Rke2StandIn(join(folder, 'node'))];
    const version = `v1.${minor}.1-rke2r1`;
    host.install();
    writeScript(
      join(image, 'kubectl'),
      `case "$*" in patch*) exec '${kubeProgram('kubectl')}' "$@" ;; *labels*) printf ${version} ;; *waived*) printf '${waived}' ;; esac`,
    );
    changes.forEach((change) => change(host));
    const files = () =>
      execFileSync('find', [host.root, '-printf', '%p %C@\n'], { encoding: 'utf8' });
    const before = files();
    const { status, stdout } = spawnSync('sh', ['-ec', withStandIns(script, image, host.root)], {
      env: { PATH: `${image}:/usr/bin:/bin`, SYSTEM_UPGRADE_PLAN_LATEST_VERSION: version },
      encoding: 'utf8',
    });
    expect(files()).toBe(before);
    const said = readFileSync(join(image, 'termination-log'), 'utf8').trim();
    return { status, said, restarts: entrypointCalls(stdout).length > 0 };
  });
}

const CASES: [string, string, number, ...Change[]][] = [
  ['', 'a sound host', 37, config('profile: cis\ningress-controller: traefik\n')],
  ['', 'an empty config.yaml', 37, config(''), dropIn('a.yaml', '---\n# profile: cis-1.23\n')],
  ['cgroup-v1', 'cgroup v1', 35, cgroupV1],
  ['', 'cgroup v1 before v1.35', 34, cgroupV1],
  ['', 'cgroup v1 with the flag', 35, cgroupV1, config('kubelet-arg:\n- "fail-cgroupv1=false"\n')],
  [
    'cgroup-v1',
    'that flag in a comment',
    35,
    cgroupV1,
    config('# kubelet-arg: [fail-cgroupv1=false]\n'),
  ],
  [
    'cgroup-v1',
    'that flag replaced',
    35,
    cgroupV1,
    config('kubelet-arg: fail-cgroupv1=false'),
    dropIn('a.yaml', 'kubelet-arg: [v=2]'),
  ],
  [
    '',
    'that flag added to',
    35,
    cgroupV1,
    config('kubelet-arg: fail-cgroupv1=false'),
    dropIn('a.yaml', 'kubelet-arg+: [v=2]'),
  ],
  [
    '',
    "the kubelet's own drop-in",
    35,
    cgroupV1,
    config('failCgroupV1: false\n', 'var/lib/rancher/rke2/agent/etc/kubelet.conf.d/9.conf'),
  ],
  ['cgroup-flag', 'that flag before v1.31', 30, config('kubelet-arg: [fail-cgroupv1=false]')],
  ['config-syntax', 'a half-made edit', 34, config('tls-san: [a\ntoken: b\n')],
  ['cis-1.6', 'cis-1.6', 25, config('profile: cis-1.6\n')],
  ['cis-1.23', 'cis-1.23', 30, config('profile: cis-1.23\n')],
  ['', 'cis-1.23 before v1.30', 29, config('profile: cis-1.23\n')],
  [
    'cis-1.23',
    'a file from Windows',
    30,
    config('\ufeff---\r\n"profile" : \'cis-1.23\' # old\r\n'),
  ],
  [
    'cis-1.23',
    'a file in UTF-16',
    30,
    config(Buffer.from('\ufeffprofile: cis-1.23\r\n', 'utf16le')),
  ],
  ['cis-1.23', "Rancher's JSON", 30, dropIn('50 rancher.YML', '{"profile":"cis-1.23"}')],
  [
    '',
    'a later file that corrects it',
    30,
    config('profile: cis-1.23'),
    dropIn('a.yaml', 'profile: cis'),
    dropIn('z.bak', 'profile: cis-1.23'),
  ],
  [
    'cis-1.23',
    'a variable of the unit',
    30,
    config('RKE2_CIS_PROFILE="cis-1.23"\n', 'etc/default/rke2-server'),
  ],
  ['ingress-nginx', 'ingress-nginx', 37, config('ingress-controller: ingress-nginx\n')],
  ['ingress-nginx', 'the same as a list', 37, config('ingress-controller:\n  - ingress-nginx\n')],
  ['', 'ingress-nginx before v1.37', 36, config('ingress-controller: ingress-nginx\n')],
  [
    '',
    'both controllers',
    37,
    config('ingress-controller: [ingress-nginx]'),
    dropIn('a.yaml', 'ingress-controller+: traefik'),
  ],
  [
    '',
    'ingress-nginx on an agent',
    37,
    config('ingress-controller: ingress-nginx\n'),
    (host) => host.install(undefined, 'agent'),
  ],
  ['binary-path', 'rke2 in /srv', 34, (host) => host.install('srv/bin')],
  ['binary-path', 'no rke2 process', 34, (host) => host.remove('proc/812')],
  ['binary-read-only', 'a read-only /usr', 34, mounted('/dev/sda2 /usr ext4 ro,relatime 0 0')],
  [
    '',
    'a writable /usr/local in it',
    34,
    mounted(
      '/dev/sda2 /usr ext4 ro 0 0',
      '/dev/sda3 /usr/local ext4 rw,errors=remount-ro 0 0',
      'x /usr/local/b ext4 ro 0 0',
    ),
  ],
  ['systemd-folder', 'no folder of units', 34, (host) => host.remove('usr/local/lib')],
  ['disk-space', '6 GiB free of 100', 34, config(String(6 * 2 ** 20), 'free-kib')],
  ['', '8 GiB free of 100', 34, config(String(8 * 2 ** 20), 'free-kib')],
  ['rpm-install', 'RPMs', 34, (host) => host.install('usr/bin')],
];

test.each(CASES.map(([found, what, minor, ...changes]) => ({ found, what, minor, changes })))(
  "the check finds '$found' for $what, changes nothing, and the Job agrees",
  ({ found, minor, changes }) => {
    expect(runOn(REPORT_SCRIPT, minor, changes)).toMatchObject({ status: 0, said: found });
    const holds = found !== '' && found !== 'rpm-install';
    expect(runOn(JOB_SCRIPT, minor, changes)).toMatchObject({
      restarts: !holds,
      said: holds ? expect.stringContaining(`The host check ${found} failed`) : '',
    });
  },
);

test('every check that has a probe is among those', () => {
  const probed = HOST_CHECKS.filter(({ probe }) => probe).map(({ name }) => name);
  expect(new Set(CASES.map(([found]) => found))).toEqual(new Set(['', ...probed]));
});

test('a Job overlooks what is waived, and nothing else', () => {
  const changes = [cgroupV1, config('profile: cis-1.23')];
  expect(runOn(JOB_SCRIPT, 35, changes, 'cis-1.23 cgroup-v1').restarts).toBe(true);
  expect(runOn(JOB_SCRIPT, 35, changes, 'cgroup-v1').said).toMatch(/cis-1.23 failed/);
});

test('a retry that finds the binary swapped is not stopped by the disk that the new release has filled', () => {
  const swapped: Change = ({ root }) =>
    copyFileSync(join(root, 'usr/local/bin/rke2'), join(root, '../image/new-binary'));
  expect(runOn(JOB_SCRIPT, 34, [config('0', 'free-kib'), swapped]).status).toBe(0);
});

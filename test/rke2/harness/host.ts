import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { until, type Processes } from '../../cluster/harness/processes';
import { artifact } from './artifacts';
import { hostFiles, unitOf, type HostSpec } from './host-files';

/** Runs a script on the tests' side of the nodes. */
export async function sh(script: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)('sh', ['-ec', script, 'sh', ...args])).stdout;
}

const PLUG_IN = `
network=$1 bridge=$2 address=$3 gateway=$4
ip netns add $network
ip link add $network type veth peer name eth0 netns $network
ip link set $network master $bridge up
ip -n $network address add $address/24 dev eth0
ip -n $network link set lo up
ip -n $network link set eth0 up
ip -n $network route add default via $gateway`;

/** nsenter leaves a process in the cgroups that it came from. */
const JOIN_CGROUPS = 'for tasks in /sys/fs/cgroup/*/cgroup.procs; do echo $$ > $tasks; done';

/** A machine with systemd and RKE2's tarball install, in namespaces of its own. */
export class Host {
  private pid: string;

  constructor(
    readonly spec: HostSpec,
    readonly folder: string,
  ) {}

  get name(): string {
    return this.spec.name;
  }

  /** Where the tests find a file of the host's. */
  path = (onHost: string) => `/proc/${this.pid}/root${onHost}`;

  async boot(bridge: string, processes: Processes): Promise<void> {
    const { name, address, gateway } = this.spec;
    for (const [file, content] of Object.entries(hostFiles(this.spec))) {
      const path = join(this.folder, 'files', file);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
    }
    const network = `${bridge}-${address.split('.').at(-1)}`;
    await sh(PLUG_IN, network, bridge, address, gateway);

    const log = join(this.folder, 'boot.log');
    const args = [join(__dirname, 'boot.sh'), this.folder, name, network];
    const child = processes.daemon('bash', args, log);
    await until(`systemd on ${name}`, async () => {
      if (child.exitCode !== null) throw new Error(`${name}: ${readFileSync(log, 'utf8')}`);
      this.pid = (await sh('pgrep -P $1 -x systemd || true', String(child.pid))).trim();
      return this.pid && this.run('systemctl show-environment').catch(() => false);
    });
  }

  /** Runs a script as root on the host. */
  run(script: string): Promise<string> {
    const env = 'env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
    const enter = `exec nsenter --all --target $1 ${env} sh -ec "$2"`;
    return sh(enter, this.pid, `${JOIN_CGROUPS}\n${script}`);
  }

  /** What RKE2's install.sh does with a release's tarball. */
  async install(release: string): Promise<void> {
    const copy = 'cp -r --remove-destination --preserve=timestamps "$1/." "$2"';
    await sh(copy, artifact('releases', release), this.path('/usr/local'));
    await this.run('systemctl daemon-reload');
  }

  /** Asks the member itself, since its pod is Ready whether or not it answers. */
  hasLiveEtcd(): Promise<boolean> {
    const ask = 'printf "GET /health?serializable=true HTTP/1.0\\n\\n" >&3; grep -q true <&3';
    return this.run(`timeout 10 bash -c 'exec 3<>/dev/tcp/127.0.0.1/2381; ${ask}'`).then(
      () => true,
      () => false,
    );
  }

  async startRke2(): Promise<void> {
    await this.run(`systemctl start --no-block ${unitOf(this.spec)}`);
  }
}

/** A simulated host's files, and its `rke2 etcd-snapshot`, with the habits that the real ones were seen to have. */
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeScript } from './upgrade-image';

const script = (root: string) => `cd '${root}'
command=$2; shift 2
[ ! -e has-log-file ] || case " $* " in *' --log= '*) ;; *) exec >> rke2.log 2>&1 ;; esac
case $command in
  save)
    if [ -e disk-is-full ]; then exit 0; fi
    echo data > "snapshots/$2-host-$(date +%s%3N)" ;;
  ls)
    echo 'Name Location Size Created'
    for name in $(ls snapshots); do echo "$name file:///snapshots/$name 5 now"; done ;;
  prune)
    if [ -e has-retention ] && [ "$3" = --snapshot-retention ]; then echo 'Cannot use two forms of the same flag' >&2; exit 1; fi
    if [ -e is-from-2023 ] && [ "$3" != --snapshot-retention ]; then echo 'flag provided but not defined' >&2; exit 1; fi
    ls snapshots | grep "^$2" | awk -F- '{ print $NF, $0 }' | sort -rn | tail -n "+$(($4 + 1))" |
      while read -r _ name; do rm "snapshots/$name"; done ;;
esac`;

type Circumstance = 'disk-is-full' | 'has-retention' | 'has-log-file' | 'is-from-2023';

export class Rke2StandIn {
  /** `root` is what a Job sees as /host. */
  constructor(readonly root: string) {}

  install(folder = 'usr/local/bin', role = 'server'): void {
    // RKE2 rewrites its command line, and pads it.
    this.write('proc/812/cmdline', `/${folder}/rke2 ${role}\0\0\0`);
    this.write('proc/1/cmdline', '/lib/systemd/systemd\0');
    this.write('proc/1/mounts', '/dev/sda1 / ext4 rw,relatime 0 0\nsysfs /sys sysfs ro 0 0\n');
    this.write('sys/fs/cgroup/cgroup.controllers', 'cpu memory');
    this.write(`${folder}/../lib/systemd/system/rke2-${role}.env`, 'HOME=/root\n');
    mkdirSync(join(this.root, 'var/lib/rancher/rke2'), { recursive: true });
    mkdirSync(join(this.root, 'snapshots'), { recursive: true });
    writeScript(join(this.root, folder, 'rke2'), script(this.root));
  }

  write(path: string, content: string | Buffer): void {
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), content);
  }

  remove(path: string): void {
    rmSync(join(this.root, path), { recursive: true });
  }

  set(circumstance: Circumstance, holds = true): void {
    if (holds) writeFileSync(join(this.root, circumstance), '');
    else rmSync(join(this.root, circumstance));
  }

  addSnapshot(name: string): void {
    writeFileSync(join(this.root, 'snapshots', name), 'data');
  }

  get snapshots(): string[] {
    return readdirSync(join(this.root, 'snapshots')).sort();
  }
}

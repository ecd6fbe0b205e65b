/** What on a host would stop a release. A new check is one more entry, and docs/hosts.md has a row for each. */
import type { Node } from '../model';
import { isServer } from '../nodes/roles';

export interface HostCheck {
  /** What `gate.waiveHostChecks` calls it. */
  readonly name: string;
  /** The first minor that it applies to. */
  readonly from?: number;
  /** The first minor that it no longer applies to. */
  readonly until?: number;
  /** A shell condition that holds if the host has the problem. script.ts has its helpers and variables. */
  readonly probe?: string;
  /** Whether RKE2 had the problem when it last started. The host may have been put right since. */
  readonly showsOn?: (node: Node) => boolean;
  /** Phrased to follow the node's name. */
  readonly problem: string;
  readonly fix: string;
  /** It holds nothing. */
  readonly onlyWarns?: boolean;
}

export const RUNTIME_IMAGE_CHECK = 'runtime-image';

const profileOf = ({ rke2Values }: Node): string => rke2Values.profile?.at(-1) ?? '';

export const HOST_CHECKS: readonly HostCheck[] = [
  {
    name: 'cgroup-v1',
    from: 35,
    probe: '[ ! -e /host/sys/fs/cgroup/cgroup.controllers ] && ! kubelet_allows_cgroup_v1',
    problem: 'has cgroup v1, on which the kubelet does not start from v1.35',
    fix: 'Boot it with cgroup v2, or add fail-cgroupv1=false to kubelet-arg in its config.yaml.',
  },
  {
    name: 'cgroup-flag',
    until: 31,
    probe: 'setting kubelet-arg | grep -q fail-cgroupv1',
    problem: 'has fail-cgroupv1 in kubelet-arg, on which a kubelet before v1.31 exits',
    fix: 'Remove it, and go no further than v1.34 in this commit.',
  },
  {
    name: 'config-syntax',
    probe: '[ -n "$config_is_broken" ]',
    problem: 'has a file in /etc/rancher/rke2 that is not valid YAML, on which RKE2 exits',
    fix: 'Correct config.yaml, or the file in config.yaml.d.',
  },
  {
    name: 'cis-1.6',
    from: 25,
    probe: String.raw`profile_is 'cis-1\.[56]'`,
    showsOn: (node) => ['cis-1.5', 'cis-1.6'].includes(profileOf(node)),
    problem: 'has the profile cis-1.5 or cis-1.6, on which RKE2 exits from v1.25',
    fix: "Set 'profile: cis' in its config.yaml, or 'cis-1.23' for a release that does not know that yet.",
  },
  {
    name: 'cis-1.23',
    from: 30,
    probe: String.raw`profile_is 'cis-1\.23'`,
    showsOn: (node) => profileOf(node) === 'cis-1.23',
    problem: 'has the profile cis-1.23, on which RKE2 exits from v1.30',
    fix: "Set 'profile: cis' in its config.yaml.",
  },
  {
    name: 'ingress-nginx',
    from: 37,
    probe: '[ "$role" = server ] && [ "$(setting ingress-controller)" = ingress-nginx ]',
    showsOn: (node) =>
      isServer(node) && node.rke2Values['ingress-controller']?.join() === 'ingress-nginx',
    problem: 'has ingress-nginx as its only ingress-controller, on which RKE2 exits from v1.37',
    fix: "Migrate to Traefik first. To run both meanwhile, set 'ingress-controller: [ingress-nginx, traefik]' in its config.yaml.",
  },
  {
    name: 'binary-path',
    probe: '! is_usual_path "$binary"',
    problem:
      'runs no rke2 from /usr/local/bin, /opt/rke2/bin or /usr/bin, where the upgrade script looks for it',
    fix: 'Install RKE2 in one of those, or upgrade the node by hand.',
  },
  {
    name: 'binary-read-only',
    probe: '[ -n "$binary" ] && is_read_only "$binary"',
    problem: 'has its rke2 binary on a read-only file system, or immutable',
    fix: 'Make it writable, or install RKE2 in /opt/rke2.',
  },
  {
    name: 'systemd-folder',
    probe: 'is_usual_path "$binary" && [ ! -d "$units" ]',
    problem:
      'has no lib/systemd/system beside the folder of its rke2 binary, so the upgrade script would swap the binary and never restart it',
    fix: 'Create that folder, such as /usr/local/lib/systemd/system.',
  },
  {
    name: 'disk-space',
    // The kubelet starts evicting at 5% free. The new runtime and Kubernetes images take most of 2 GiB.
    probe: 'lacks_space "$data_dir" 2048 5 || lacks_space "$binary" 256 0',
    problem:
      "has too little disk: the new release needs 2 GiB above 5% free in RKE2's data-dir, and 256 MiB for its binary",
    fix: 'Free some space.',
  },
  {
    // The pod's second container tries the pull.
    name: RUNTIME_IMAGE_CHECK,
    problem: "cannot get the release's rke2-runtime image, without which RKE2 does not start",
    fix: "Mirror the release's images, or put their tarball in /var/lib/rancher/rke2/agent/images.",
  },
  {
    name: 'rpm-install',
    probe: '[ "$binary" = /usr/bin/rke2 ]',
    problem:
      'has RKE2 from RPMs, of which only the binary is replaced, so a package update can bring an older one back',
    fix: "Lock them: 'dnf versionlock add rke2-common rke2-server rke2-agent', or 'zypper addlock' with those names.",
    onlyWarns: true,
  },
];

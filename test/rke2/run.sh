#!/usr/bin/env bash
# Runs a command for the RKE2 tests in namespaces that have no way out, and then removes all that it made.
# Usage: test/rke2/run.sh COMMAND...
set -euo pipefail

refuse() {
  echo "$1 See docs/testing.md, \"Real RKE2\"." >&2
  exit 1
}

[ -n "${RKE2_ARTIFACTS:-}" ] || refuse "Set RKE2_ARTIFACTS to a folder with RKE2's releases and images."
for part in os releases images/index.json; do
  [ -e "$RKE2_ARTIFACTS/$part" ] || refuse "RKE2_ARTIFACTS is '$RKE2_ARTIFACTS', which has no $part."
done
[ "$(id -u)" = 0 ] || refuse "These tests need root, to give each node its namespaces and cgroups."
[ -d /sys/fs/cgroup/memory ] || refuse "These tests need a machine with cgroup v1."

scratch=
sandbox=
cgroups=()

remove_cgroup() {
  # It stays busy until the last of its processes has gone.
  for _ in $(seq 300); do
    find "$1" -name freezer.state -exec sh -c 'echo THAWED > "$0"' {} \; 2>/dev/null || true
    if find "$1" -depth -type d -delete 2>/dev/null; then return 0; fi
    sleep 0.1
  done
  echo "$1 could not be removed." >&2
}

clean_up() {
  trap '' INT TERM HUP
  # Every process and mount goes with the sandbox's first process.
  if [ -n "$sandbox" ]; then kill -KILL "$sandbox" 2>/dev/null || true; fi
  for cgroup in "${cgroups[@]}"; do remove_cgroup "$cgroup"; done
  if [ -n "$scratch" ]; then rm -rf --one-file-system "$scratch"; fi
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

scratch=$(mktemp -d --tmpdir rke2-upgrade-tests.XXXXXX)
while IFS=: read -r _ controllers own; do
  hierarchy=${controllers#name=}
  parent=/sys/fs/cgroup/${hierarchy:-unified}${own%/}
  [ -d "$parent" ] || continue
  cgroup=$parent/$(basename "$scratch")
  mkdir "$cgroup"
  cgroups+=("$cgroup")
  if [ "$hierarchy" = cpuset ]; then
    for file in cpuset.cpus cpuset.mems; do cat "$parent/$file" > "$cgroup/$file"; done
    echo 1 > "$cgroup/cgroup.clone_children"
  fi
  # Not even a privileged pod may open one of the machine's disks.
  if [ "$hierarchy" = devices ]; then echo 'b *:* rw' > "$cgroup/devices.deny"; fi
done < /proc/self/cgroup

export RKE2_SCRATCH=$scratch RKE2_CGROUPS="${cgroups[*]}"
setpriv --pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc \
  bash -ec 'mount -t tmpfs run /run; ip link set lo up; "$@"; exit' sandbox "$@" &
sandbox=$!
status=0
wait "$sandbox" || status=$?
sandbox=
exit "$status"

#!/usr/bin/env bash
# Boots one node: systemd, in its own namespaces and cgroups, on an overlay of the artifacts' OS.
# Usage: boot.sh FOLDER HOSTNAME NETWORK_NAMESPACE
set -euo pipefail
folder=$1 name=$2 network=$3

if [ $$ != 1 ]; then
  for cgroup in $RKE2_CGROUPS; do
    mkdir "$cgroup/$network"
    echo $$ > "$cgroup/$network/cgroup.procs"
  done
  exec nsenter --net="/run/netns/$network" \
    unshare --mount --pid --uts --ipc --cgroup --fork --kill-child bash "$0" "$@"
fi

hostname "$name"
cd "$folder"
mkdir -p root work lib
mount -t overlay root -o "lowerdir=$RKE2_ARTIFACTS/os,upperdir=$folder/files,workdir=$folder/work" root
cd root

# containerd cannot put overlays on an overlay.
mount --bind ../lib var/lib
mount -t tmpfs run run

# A privileged pod gets every device that its node has.
mount -t tmpfs -o mode=755 dev dev
cp -a /dev/{null,zero,full,random,urandom,tty} dev/
ln -s null dev/kmsg
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts

# Only the network's sysctls are the node's own. The kubelet insists on writing six of the
# machine's, and gets plain files instead.
mount -t proc proc proc
mount --bind proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
mkdir run/sysctl
for sysctl in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
  [ -e "proc/sys/$sysctl" ] || continue
  cat "proc/sys/$sysctl" > "run/sysctl/${sysctl##*/}"
  mount --bind "run/sysctl/${sysctl##*/}" "proc/sys/$sysctl"
done

mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
while IFS=: read -r _ controllers _; do
  hierarchy=${controllers#name=}
  [ -n "$hierarchy" ] || continue
  mkdir "sys/fs/cgroup/$hierarchy"
  mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "sys/fs/cgroup/$hierarchy"
done < proc/self/cgroup

mkdir machine
pivot_root . machine
hash -r
umount --lazy /machine
mount --make-rshared /
exec setpriv --bounding-set -sys_module,-sys_time,-sys_boot \
  env -i container=rke2-upgrade-tests /lib/systemd/systemd --unit=node.target

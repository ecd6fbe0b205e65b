/** Commands for the rke2-upgrade image. They use neither `${` nor `$$`, which Flux and Kubernetes would rewrite. */
import { SNAPSHOT_ANNOTATION } from '../rules/names';

const ENTRYPOINT = '/bin/upgrade.sh';
const NEW_BINARY = '/opt/rke2';
const SNAPSHOT_RECORD = '/var/lib/rke2-upgrade/snapshot';
const SNAPSHOT_PREFIX = 'rke2-upgrade-from';

/** The stock `prepare` reads one Plan's name, so it runs once for each. */
export function stockPrepare(earlierPlans: readonly string[]): string[] {
  return ['sh', '-c', earlierPlans.map((plan) => `${ENTRYPOINT} prepare ${plan}`).join(' && ')];
}

/**
 * The gate annotates the node that is to take the snapshot with `<version being left>@<time of admission>`.
 * The same line in a file on the host tells a retry that the snapshot exists.
 */
export function snapshotThenUpgrade(retention: number): string[] {
  const script = `
order=$(kubectl get node "$SYSTEM_UPGRADE_NODE_NAME" -o 'jsonpath={.metadata.annotations.${SNAPSHOT_ANNOTATION}}')
[ -n "$order" ] || exec ${ENTRYPOINT} upgrade

refuse() { echo "$1" | tee /dev/termination-log >&2; exit 1; }
for folder in /usr/bin /opt/rke2/bin /usr/local/bin; do
  if [ -x "/host$folder/rke2" ]; then rke2="$folder/rke2"; fi
done
[ -n "$rke2" ] || refuse "No etcd snapshot: rke2 is not in /usr/local/bin, /opt/rke2/bin or /usr/bin."
# A log file in config.yaml would take the output.
snapshots() { chroot /host "$rke2" etcd-snapshot "$@" --log=; }
taken=/host${SNAPSHOT_RECORD}

if grep -qsxF "$order" "$taken"; then
  # The snapshot holds this Job, so a restore brings it back.
  admitted=$(( $(echo "$order" | cut -d@ -f2) / 1000 ))
  if [ "$(stat -Lc %Z "/host$rke2")" -gt "$admitted" ] && ! cmp -s ${NEW_BINARY} "/host$rke2"; then
    refuse "$rke2 was replaced after the snapshot, as in a rollback. To upgrade all the same, remove ${SNAPSHOT_RECORD} on the host."
  fi
  exec ${ENTRYPOINT} upgrade
fi

# What could fail after the save is tried before it, or each retry would leave a snapshot.
mkdir -p "$(dirname "$taken")"
touch "$taken"
# A save exits 0 even if it wrote nothing, so the proof is a file with this pod's own name for it.
name=${SNAPSHOT_PREFIX}-$(echo "$order" | cut -d@ -f1)-$(echo "$SYSTEM_UPGRADE_POD_UID" | cut -c1-8)
snapshots ls > /dev/null && snapshots save --name "$name" && snapshots ls | grep -E "^$name-[^ ]+-[0-9]+([.]zip)? " ||
  refuse "No etcd snapshot was saved, so RKE2 was not restarted. journalctl -u rke2-server on the host may say why."
echo "$order" >> "$taken"

# Where config.yaml sets a retention, only the first spelling works. Before March 2024 only the second does.
snapshots prune --name ${SNAPSHOT_PREFIX} --etcd-snapshot-retention ${retention} ||
  snapshots prune --name ${SNAPSHOT_PREFIX} --snapshot-retention ${retention} ||
  echo "Old snapshots were not pruned." >&2
exec ${ENTRYPOINT} upgrade
`;
  return ['sh', '-ec', script.trimStart()];
}

/** Commands for the rke2-upgrade image. They use neither `${` nor `$$`, which Flux and Kubernetes would rewrite. */
import { SNAPSHOT_ANNOTATION } from '../rules/names';

const ENTRYPOINT = '/bin/upgrade.sh';
const SNAPSHOT_PREFIX = 'rke2-upgrade-from';
const DEFAULT_RETENTION = 5;

/** The stock `prepare` reads one Plan's name, so it runs once for each. */
export function stockPrepare(earlierPlans: readonly string[]): string[] {
  return ['sh', '-c', earlierPlans.map((plan) => `${ENTRYPOINT} prepare ${plan}`).join(' && ')];
}

/**
 * The gate annotates the node that is to take the snapshot with `<version being left>@<time of admission>`.
 * The same text in a file on the host tells a retry that the snapshot exists.
 */
export function snapshotThenUpgrade(retention = DEFAULT_RETENTION): string[] {
  const script = `
order=$(kubectl get node "$SYSTEM_UPGRADE_NODE_NAME" -o 'jsonpath={.metadata.annotations.${SNAPSHOT_ANNOTATION}}')
state=/host/var/lib/rke2-upgrade
if [ -n "$order" ] && ! grep -qsxF "$order" "$state/snapshot"; then
  rke2=
  for folder in /usr/local/bin /opt/rke2/bin /usr/bin; do
    if [ -z "$rke2" ] && [ -x "/host$folder/rke2" ]; then rke2="$folder/rke2"; fi
  done
  if [ -z "$rke2" ]; then echo "No etcd snapshot: rke2 is not in /usr/local/bin, /opt/rke2/bin or /usr/bin." >&2; exit 1; fi
  mkdir -p "$state"
  chroot /host "$rke2" etcd-snapshot save --name "${SNAPSHOT_PREFIX}-$(echo "$order" | cut -d@ -f1)"
  echo "$order" > "$state/snapshot"
  chroot /host "$rke2" etcd-snapshot prune --name ${SNAPSHOT_PREFIX} --snapshot-retention ${retention} || echo "Old snapshots were not pruned." >&2
fi
exec ${ENTRYPOINT} upgrade
`;
  return ['sh', '-ec', script.trimStart()];
}

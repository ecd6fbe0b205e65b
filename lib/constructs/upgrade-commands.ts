/** Commands for the rke2-upgrade image. They use neither `${` nor `$$`, which Flux and Kubernetes would rewrite. */
import { HOST_CHECKS } from '../rules/hosts/checks';
import { HOST_CHECK_FUNCTIONS } from '../rules/hosts/script';
import {
  ADMITTED_LABEL,
  SNAPSHOT_ANNOTATION,
  SNAPSHOT_NAME_ANNOTATION,
  WAIVED_ANNOTATION,
} from '../rules/names';
import { shellWord } from '../rules/wording';

const ENTRYPOINT = '/bin/upgrade.sh';
const NEW_BINARY = '/opt/rke2';
const SNAPSHOT_RECORD = '/var/lib/rke2-upgrade/snapshot';
const SNAPSHOT_PREFIX = 'rke2-upgrade-from';

/** The stock `prepare` reads one Plan's name, so it runs once for each. */
export function stockPrepare(earlierPlans: readonly string[]): string[] {
  return ['sh', '-c', earlierPlans.map((plan) => `${ENTRYPOINT} prepare ${plan}`).join(' && ')];
}

/**
 * SUC makes a Job for any labelled node as soon as its Plan's version changes, so a Job has to confirm its admission.
 * The upgrade runs in a new shell, because it searches all command lines for RKE2's.
 */
const STEPS = `
refuse() { echo "$1" | tee /dev/termination-log >&2; exit 1; }
read_node() { kubectl get node "$SYSTEM_UPGRADE_NODE_NAME" -o "jsonpath={.metadata.$1}"; }
confirm_admission() {
  admitted=$(read_node labels.${ADMITTED_LABEL}) || refuse "The Node could not be read, so RKE2 was not restarted."
  [ "$admitted" = "$SYSTEM_UPGRADE_PLAN_LATEST_VERSION" ] ||
    refuse "The gate has not admitted this node to $SYSTEM_UPGRADE_PLAN_LATEST_VERSION."
}
upgrade() {
  confirm_admission
  exec sh -c '${ENTRYPOINT} upgrade 2> /dev/termination-log || { cat /dev/termination-log >&2; exit 1; }'
}
`;

const refusals = HOST_CHECKS.filter(({ probe, onlyWarns }) => probe && !onlyWarns).map(
  ({ name, problem, fix }) => `    ${name}) why=${shellWord(`${problem}. ${fix}`)} ;;`,
);

/** The gate's own check may be days old. Waivers come from the Node, since a change to this command replaces running Jobs. */
const CHECK_HOST = `${HOST_CHECK_FUNCTIONS}
look_at_host
for check in $(failed_checks); do
  case $check in
${refusals.join('\n')}
    *) continue ;;
  esac
  # A retry that finds the binary swapped touches nothing.
  if cmp -s ${NEW_BINARY} "/host$binary"; then break; fi
  read_node annotations.${WAIVED_ANNOTATION} | tr ' ' '\\n' | grep -qxF "$check" ||
    refuse "The host check $check failed: it $why"
done
`;

/**
 * The gate annotates the node that is to take the snapshot with `<version being left>@<time of admission>`.
 * The same line in a file on the host tells a retry that the snapshot exists.
 */
const snapshot = (retention: number): string => `
order=$(read_node annotations.${SNAPSHOT_ANNOTATION})
[ -n "$order" ] || upgrade

for folder in /usr/bin /opt/rke2/bin /usr/local/bin; do
  if [ -x "/host$folder/rke2" ]; then rke2="$folder/rke2"; fi
done
[ -n "$rke2" ] || refuse "No etcd snapshot: rke2 is not in /usr/local/bin, /opt/rke2/bin or /usr/bin."
# A log file in config.yaml would take the output.
snapshots() { chroot /host "$rke2" etcd-snapshot "$@" --log=; }
taken=/host${SNAPSHOT_RECORD}

if grep -qsxF "$order" "$taken"; then
  # The snapshot holds this Job, so a restore brings it back.
  admitted_at=$(( $(echo "$order" | cut -d@ -f2) / 1000 ))
  if [ "$(stat -Lc %Z "/host$rke2")" -gt "$admitted_at" ] && ! cmp -s ${NEW_BINARY} "/host$rke2"; then
    refuse "$rke2 was replaced after the snapshot, as in a rollback. To upgrade all the same, remove ${SNAPSHOT_RECORD} on the host."
  fi
  upgrade
fi

# What could fail after the save is tried before it, or each retry would leave a snapshot.
confirm_admission
mkdir -p "$(dirname "$taken")"
touch "$taken"
# A save exits 0 even if it wrote nothing, so the proof is a file with this pod's own name for it.
name=${SNAPSHOT_PREFIX}-$(echo "$order" | cut -d@ -f1)-$(echo "$SYSTEM_UPGRADE_POD_UID" | cut -c1-8)
snapshots ls > /dev/null && snapshots save --name "$name" &&
  saved=$(snapshots ls | grep -oE -m 1 "^$name-[^ ]+-[0-9]+([.]zip)? ") ||
  refuse "No etcd snapshot was saved, so RKE2 was not restarted. journalctl -u rke2-server on the host may say why."
echo "$order" >> "$taken"
kubectl annotate --overwrite node "$SYSTEM_UPGRADE_NODE_NAME" ${SNAPSHOT_NAME_ANNOTATION}=$saved ||
  echo "The history will lack the name of the snapshot, $saved" >&2

# Where config.yaml sets a retention, only the first spelling works. Before March 2024 only the second does.
snapshots prune --name ${SNAPSHOT_PREFIX} --etcd-snapshot-retention ${retention} ||
  snapshots prune --name ${SNAPSHOT_PREFIX} --snapshot-retention ${retention} ||
  echo "Old snapshots were not pruned." >&2
`;

/** With a retention, it first takes the etcd snapshot if the gate has chosen this node for it. */
export function gatedUpgrade(retention?: number): string[] {
  const script = `${STEPS}${CHECK_HOST}${retention === undefined ? '' : snapshot(retention)}upgrade\n`;
  return ['sh', '-ec', script.trimStart()];
}

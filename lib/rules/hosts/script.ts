/**
 * The host checks as a shell script for the rke2-upgrade image. It only reads.
 * It uses neither `${` nor `$$`, which Flux and Kubernetes would rewrite.
 */
import { HOST_CHECKS } from './checks';

export const VERSION_VARIABLE = 'SYSTEM_UPGRADE_PLAN_LATEST_VERSION';

/** The image's only YAML parser is kubectl's. This prints a line for each key. */
const READ_CONFIG = String.raw`
read_yaml() {
  echo '{"apiVersion":"v1","kind":"Config"}' |
    kubectl patch --local -f - --type merge --patch-file "$1" \
      -o 'go-template={{range $key, $value := .}}{{printf "%s %q\n" $key $value}}{{end}}'
}
read_config() {
  for file in /host/etc/rancher/rke2/config.yaml /host/etc/rancher/rke2/config.yaml.d/*; do
    echo "$file" | grep -qiE '[.]ya?ml$' && grep -qsaE '^[^#]*:' "$file" || continue
    read_yaml "$file" 2> /dev/null || echo 'is-broken "true"'
  done
}
# A later file replaces a key, or with key+ adds to it.
setting() {
  printf '%s\n' "$config" | tr -d '"[]' | awk -v key="$1" '
    $1 == key { value = "" }
    $1 == key || $1 == key "+" { $1 = ""; value = value $0 }
    END { print substr(value, 2) }'
}`;

const HELPERS = String.raw`
unit_says() {
  grep -qsE "^[^#]*$1" /host/etc/default/rke2-* /host/etc/sysconfig/rke2-* "$units"/rke2-"$role".* \
    /host/etc/systemd/system/rke2-*.service /host/etc/systemd/system/rke2-*.service.d/*.conf
}
profile_is() { setting profile | grep -qxE "$1" || unit_says "(PROFILE=|--profile[ =]).?$1"; }
kubelet_allows_cgroup_v1() {
  own_config=$(setting kubelet-arg | tr ' ' '\n' | sed -n 's/^-*config=//p')
  setting kubelet-arg | grep -q fail-cgroupv1=false || unit_says fail-cgroupv1=false ||
    grep -qsE '^[^#]*failCgroupV1"?: *false' "/host$own_config" "/host$data_dir"/agent/etc/kubelet.conf.d/*.conf
}
is_usual_path() { echo "$1" | grep -qxE '(/usr|/usr/local|/opt/rke2)/bin/rke2'; }
# Our own mount of the host may be read-only, so this goes by the host's list of mounts.
is_read_only() {
  awk -v file="$1" '
    index(file "/", $2 == "/" ? "/" : $2 "/") == 1 && length($2) >= longest { longest = length($2); options = $4 }
    END { exit options !~ /^ro(,|$)/ }' /host/proc/1/mounts ||
    lsattr "/host$1" 2> /dev/null | grep -q '^[^ ]*i'
}
# lacks_space PATH MEBIBYTES PERCENT
lacks_space() {
  df -Pk "/host$1" 2> /dev/null | awk -v mebibytes="$2" -v percent="$3" '
    NR == 2 { lacks = $4 < mebibytes * 1024 + $2 * percent / 100 }
    END { exit !lacks }'
}`;

/** Sets the variables that the probes use. */
const LOOK_AT_HOST = String.raw`
look_at_host() {
  minor=$(echo "$${VERSION_VARIABLE}" | cut -d. -f2)
  process=$(grep -lsaE '^([^ ]*/)?rke2 (server|agent)' /host/proc/[0-9]*/cmdline | head -n 1)
  title=$(cat "$process" 2> /dev/null | tr '\0' ' ')
  binary=$(echo "$title" | cut -d' ' -f1)
  role=$(echo "$title" | cut -d' ' -f2)
  units=/host$(dirname "$binary")/../lib/systemd/system
  config=$(read_config)
  config_is_broken=$(setting is-broken)
  data_dir=$(setting data-dir | grep . || echo /var/lib/rancher/rke2)
}`;

const probes = HOST_CHECKS.flatMap(({ name, from, until, probe }) => {
  const conditions = [
    from && `[ "$minor" -ge ${from} ]`,
    until && `[ "$minor" -lt ${until} ]`,
    probe,
  ];
  return probe ? `  if ${conditions.filter(Boolean).join(' && ')}; then echo ${name}; fi` : [];
});

/** Defines `look_at_host`, and `failed_checks`, which then prints the name of each. */
export const HOST_CHECK_FUNCTIONS = `${READ_CONFIG}${HELPERS}${LOOK_AT_HOST}
failed_checks() {
${probes.join('\n')}
}
`.trimStart();

export const REPORT_SCRIPT = `${HOST_CHECK_FUNCTIONS}look_at_host\nfailed_checks > /dev/termination-log\n`;

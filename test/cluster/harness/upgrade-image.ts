/** A model of the rancher/rke2-upgrade image, and of the host that it sees under /host. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Client } from './client';
import { sleep } from './processes';

export function writeScript(path: string, body: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** A shell command rewritten for stand-ins in `folder`. The entrypoint only prints what it was asked, for the kubelet to act out. */
export function withStandIns(script: string, folder: string, hostRoot: string): string {
  writeScript(join(folder, 'upgrade.sh'), 'echo "entrypoint $*"');
  writeScript(join(folder, 'chroot'), 'root=$1; program=$2; shift 2; exec "$root$program" "$@"');
  // A host's 100 GiB disk is half free, unless the file `free-kib` says otherwise.
  writeScript(
    join(folder, 'df'),
    `echo header; echo disk 104857600 0 $(cat '${hostRoot}/free-kib' || echo 52428800)`,
  );
  return script
    .replaceAll(/\/host\b/g, hostRoot)
    .replaceAll('/dev/termination-log', join(folder, 'termination-log'))
    .replaceAll(' /opt/rke2 ', ` ${join(folder, 'new-binary')} `)
    .replaceAll('/bin/upgrade.sh', join(folder, 'upgrade.sh'));
}

export const entrypointCalls = (output: string): string[][] =>
  [...output.matchAll(/^entrypoint (.*)$/gm)].map(([, call]) => call.split(' '));

/** `prepare PLAN`, with the pod's own token. The real one polls every 5 s. */
export async function stockPrepare(
  client: Client,
  token: string,
  namespace: string,
  plan: string,
  version: string,
  cancelled: () => boolean,
): Promise<void> {
  const planIsIdle = async () =>
    !(await client.get(`/apis/upgrade.cattle.io/v1/namespaces/${namespace}/plans/${plan}`, token))
      .status?.applying?.length;
  const serversAreNew = async () => {
    const { items } = await client.get(
      '/api/v1/nodes?labelSelector=node-role.kubernetes.io/control-plane',
      token,
    );
    return items.every((node) => node.status.nodeInfo.kubeletVersion === version);
  };
  for (const condition of [planIsIdle, serversAreNew]) {
    while (!cancelled() && !(await condition().catch(() => false))) await sleep(500);
  }
}

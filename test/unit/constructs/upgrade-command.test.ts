/** The gated upgrade command, run by a real shell on a stand-in host. */
import { spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Rke2StandIn } from '../../cluster/harness/rke2-stand-in';
import { entrypointCalls, withStandIns, writeScript } from '../../cluster/harness/upgrade-image';
import { TAG } from '../../support/objects';
import { find, inScratch, NEW, synth } from '../../support/synth';

const orderAt = (inMs: number) => `v1.34.9-rke2r1@${Date.now() + inMs}`;
/** Admitted after the binary was installed. */
const ORDER = orderAt(3_600_000);
const OURS = expect.stringMatching(/^rke2-upgrade-from-v1\.34\.9-rke2r1-/);
const { command } = find(
  synth({ version: NEW, etcdSnapshot: { retention: 2 } }),
  'Plan',
  'server-plan',
).spec.upgrade;

function onHost(work: (host: Rke2StandIn, runJob, image: string) => void, binIn?: string) {
  inScratch((folder) => {
    const [image, host] = [join(folder, 'image'), new Rke2StandIn(join(folder, 'node'))];
    host.install(binIn);
    const runJob = (order = ORDER, label = `printf ${TAG}`) => {
      writeScript(
        join(image, 'kubectl'),
        `case "$*" in *labels*) ${label} ;; annotate*) echo "$*" > ${image}/annotated ;; *) printf '${order}' ;; esac`,
      );
      const args = [command[1], withStandIns(command[2], image, host.root)];
      const env = {
        PATH: `${image}:/usr/bin:/bin`,
        SYSTEM_UPGRADE_POD_UID: 'thispod1-uid',
        SYSTEM_UPGRADE_PLAN_LATEST_VERSION: TAG,
      };
      const { status, stdout } = spawnSync(command[0], args, { env, encoding: 'utf8' });
      if (entrypointCalls(stdout).length > 0) return 'restarted';
      return `${status}: ${readFileSync(join(image, 'termination-log'), 'utf8')}`;
    };
    work(host, runJob, image);
  });
}

test.each(['usr/local/bin', 'usr/bin', 'opt/rke2/bin'])(
  'with rke2 in /%s it takes one snapshot, and a retry takes no other',
  (folder) =>
    onHost((host, runJob, image) => {
      expect([runJob(), runJob()]).toEqual(['restarted', 'restarted']);
      expect(readFileSync(join(image, 'annotated'), 'utf8')).toContain(
        `snapshot-name=${host.snapshots[0]}\n`,
      );
      expect(host.snapshots).toEqual([OURS]);
    }, folder),
);

test('a server that was not asked for one takes none', () =>
  onHost((host, runJob) => {
    expect(runJob('')).toBe('restarted');
    expect(host.snapshots).toEqual([]);
  }));

test('with rke2 elsewhere it restarts nothing', () =>
  onHost((_, runJob) => expect(runJob()).toMatch(/^1: The host check binary-path failed/), 'srv'));

test('a save that exits 0 and writes nothing restarts nothing, whatever older snapshots there are', () =>
  onHost((host, runJob) => {
    host.addSnapshot('rke2-upgrade-from-v1.34.9-rke2r1-lastpod1-host-1.zip');
    host.addSnapshot('rke2-upgrade-from-v1.34.9-rke2r1-thispod1-host-2.part');
    host.set('disk-is-full');
    expect(runJob()).toMatch(/^1: No etcd snapshot was saved/);
    host.set('disk-is-full', false);
    expect(runJob()).toBe('restarted');
  }));

test.each(['has-retention', 'has-log-file', 'is-from-2023'] as const)(
  'a host that %s keeps our newest two snapshots, and all of its own',
  (circumstance) =>
    onHost((host, runJob) => {
      host.set(circumstance);
      const older = [
        'by-hand-host-1',
        'rke2-upgrade-from-v1.1-host-2',
        'rke2-upgrade-from-v1.2-host-3',
      ];
      older.forEach((name) => host.addSnapshot(name));
      expect(runJob()).toBe('restarted');
      expect(host.snapshots).toEqual([older[0], older[2], OURS]);
    }),
);

test('the Job that a restore brings back does not upgrade the old binary again, even after a later rollout', () =>
  onHost((host, runJob, image) => {
    const restored = orderAt(-3_600_000);
    expect([runJob(restored), runJob()]).toEqual(['restarted', 'restarted']);
    expect(runJob(restored)).toMatch(/^1: \/usr\/local\/bin\/rke2 was replaced after the snapshot/);
    // It is the Job's own swap if the binary is the image's.
    copyFileSync(join(host.root, 'usr/local/bin/rke2'), join(image, 'new-binary'));
    expect(runJob(restored)).toBe('restarted');
  }));

test.each([
  ['true', /^1: The gate has not admitted this node to v1.34.10/],
  ['printf v1.35.7-rke2r1', /^1: The gate has not admitted/],
  ['false', /^1: The Node could not be read/],
])(
  'where kubectl answers for the label with `%s`, nothing is saved or restarted',
  (label, refusal) =>
    onHost((host, runJob) => {
      for (const order of [ORDER, '']) expect(runJob(order, label)).toMatch(refusal);
      expect(host.snapshots).toEqual([]);
    }),
);

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEW, ROOT } from '../../support/synth';
import { serveChannel } from '../harness/channel';
import { PLANS, withCluster } from '../harness/cluster';
import { begin, finish } from '../harness/drivers';
import { servers } from '../harness/nodes';
import { sleep } from '../harness/processes';

const RECORD = join(ROOT, 'test/unit/docs/plan-phases.json');

test("the Plan statuses that the health checks are tested on are the controller's own", () =>
  withCluster({ suc: true, nodes: servers(1) }, async (cluster) => {
    const phases = {};
    const record = async (phase: string, name: string, reason?: string) => {
      const { spec, status } = await cluster.until(
        phase,
        () =>
          (reason
            ? cluster.plan(name)?.status?.conditions.some((one) => one.reason === reason)
            : true) && cluster.plan(name),
      );
      // Without what differs from run to run, as the moment of the gate's own condition does.
      const conditions = status?.conditions
        .filter(({ type }) => type !== 'Settled')
        .map(({ type, status: value, reason: why, message }) => ({
          type,
          status: value,
          reason: why,
          message: message?.replace(/\/apply-\S+/, '/JOB'),
        }));
      phases[phase] = JSON.parse(
        JSON.stringify({
          spec: { version: spec.version },
          status: status && { ...status, conditions },
        }),
      );
    };
    const create = async (name: string, spec: object) =>
      cluster.client.post(PLANS, {
        apiVersion: 'upgrade.cattle.io/v1',
        kind: 'Plan',
        metadata: { name },
        spec: { ...cluster.plan('verify-plan').spec, ...spec },
      });

    await begin(cluster, { version: NEW });
    await record('rolling', 'verify-plan', 'SyncJob');
    await finish(cluster);
    await record('complete', 'verify-plan', 'Complete');

    const { child } = cluster.kubelets.running('system-upgrade-controller')[0];
    child.kill('SIGSTOP');
    await begin(cluster, { version: 'v1.34.11+rke2r1', paused: true });
    await record('bumped, with the controller down', 'verify-plan');
    await create('invalid', { window: { days: ['monday'], startTime: 'soon', endTime: 'later' } });
    await record('unread', 'invalid');
    child.kill('SIGCONT');
    await record('bumped and read', 'verify-plan', 'SyncJob');
    await record('invalid', 'invalid', 'NotReady');

    await create('late', { jobActiveDeadlineSecs: 1 });
    // Kubernetes 1.21 notices a deadline only when the Job next changes.
    await sleep(4000);
    await cluster.run(
      'kubectl -n system-upgrade annotate jobs -l upgrade.cattle.io/plan=late touched=now',
    );
    await record('job failed', 'late', 'JobFailed');
    await create('unresolved', {
      version: undefined,
      channel: await serveChannel((_, response) => response.writeHead(500).end()),
    });
    await cluster.until('the failure', () =>
      cluster.kubelets.logs.some(({ line }) => line.includes('ResolveFailed')),
    );
    await record('channel unresolved', 'unresolved', 'NotReady');

    if (process.env.UPDATE_GOLDEN)
      writeFileSync(RECORD, `${JSON.stringify(phases, undefined, 2)}\n`);
    expect(phases).toEqual(JSON.parse(readFileSync(RECORD, 'utf8')));
  }));

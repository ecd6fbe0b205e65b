import { NEW } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';

const SMALL = { suc: true, nodes: [...servers(1), ...agents(2)] };

test('a host that would stop the release holds the first server until it is repaired or waived', () =>
  withCluster(SMALL, async (cluster) => {
    const { kubelets, observer } = cluster;
    kubelets.rke2On('agent-2').write('free-kib', '1000');
    await begin(cluster, { version: NEW });
    await cluster.untilHeld('server-1', /agent-2 has too little disk/);
    expect((await cluster.cli('check')).stdout).toContain('host-check');

    kubelets.hasImage = (image) => !image.includes('rke2-runtime');
    kubelets.rke2On('agent-2').remove('free-kib');
    await cluster.untilHeld('server-1', /agent-2 cannot get the release's rke2-runtime image/);
    expect([...observer.cordoned]).toEqual([]);

    await begin(cluster, {
      version: NEW,
      gate: { ...QUICK_GATE, waiveHostChecks: ['runtime-image'] },
    });
    await expectCleanFinish(cluster);
  }));

test('a host that has changed since its check is refused by its Job, until that is waived', () =>
  withCluster(SMALL, async (cluster) => {
    await begin(cluster, { version: NEW });
    await cluster.until('the server', () => cluster.observer.restarted.length > 0);
    cluster.kubelets.rke2On('agent-1').remove('usr/local/lib');
    await cluster.untilHeld('agent-1', /The host check systemd-folder failed/);
    expect(cluster.observer.restarted).toEqual(['server-1']);
    await begin(cluster, {
      version: NEW,
      gate: { ...QUICK_GATE, waiveHostChecks: ['systemd-folder'] },
    });
    await expectCleanFinish(cluster);
  }));

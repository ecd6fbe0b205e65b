import { copyFileSync } from 'node:fs';
import { agents, servers } from '../cluster/harness/nodes';
import { releases, tagOf } from './harness/artifacts';
import { withRke2, type Rke2Cluster } from './harness/cluster';
import { expectCleanFinish, statusSays } from './harness/expectations';

const { first, patch, fix } = releases();
const LATER = 'v1.37.1+rke2r1';
const DROP_IN = '/etc/rancher/rke2/config.yaml.d/test.yaml';
const IMAGES = '/var/lib/rancher/rke2/agent/images';
const GATE = { settle: '15s' };

const configure = (text: string) =>
  `mkdir -p $(dirname ${DROP_IN}); echo '${text}' > ${DROP_IN}; chmod 600 ${DROP_IN}`;

const runFrom = (folder: string) => `
mkdir -p ${folder} /etc/systemd/system/rke2-agent.service.d
cp /usr/local/bin/rke2 ${folder}
printf '[Service]\\nExecStart=\\nExecStart=${folder}/rke2 agent\\n' > /etc/systemd/system/rke2-agent.service.d/path.conf
systemctl daemon-reload; systemctl restart rke2-agent`;

/** Waits until the gate has found exactly these on each host. */
async function expectFindings(cluster: Rke2Cluster, version: string, expected: string[]) {
  const read = async () =>
    (await cluster.get('nodes')).map(({ metadata: { annotations } }) =>
      annotations['rke2-upgrade/checked'] === tagOf(version)
        ? (annotations['rke2-upgrade/findings']?.split(/[=@]/)[1] ?? '')
        : 'unchecked',
    );
  await cluster.until(`the findings ${expected.join(' | ')}`, async () => {
    expect(await read()).toEqual(expected);
    return true;
  });
}

test('each host check finds its fault before any cordon, and a repaired cluster rolls, also from a tarball', () =>
  withRke2({ nodes: [...servers(1), ...agents(2)], release: first }, async (cluster) => {
    const [server, agent, other] = cluster.hosts;

    // The machine's cgroups are v1, and the registry has no runtime image of that release.
    cluster.registry.pretend(patch, LATER);
    await server.run(configure('ingress-controller: ingress-nginx'));
    await agent.run(configure('profile: cis-1.23'));
    await other.run(configure('{ "profile": "cis-1.6", "kubelet-arg+": "fail-cgroupv1=false" }'));
    await cluster.commit({ version: LATER, gate: GATE });
    await expectFindings(cluster, LATER, [
      'cgroup-v1,cis-1.23,runtime-image',
      'cis-1.6,runtime-image',
      'cgroup-v1,ingress-nginx,runtime-image',
    ]);

    await server.run(configure('tls-san: [unfinished'));
    await agent.run(`mkdir /small; mount -t tmpfs -o size=1g small /small; ${configure('data-dir: /small')}
      mount -o bind,ro /usr/local/bin /usr/local/bin; mv /usr/local/lib/systemd /usr/local/lib/away`);
    await other.run(`rm ${DROP_IN}; ${runFrom('/srv/bin')}`);
    await cluster.commit({ version: patch, gate: GATE });
    await expectFindings(cluster, patch, [
      'binary-read-only,systemd-folder,disk-space',
      'binary-path',
      'config-syntax',
    ]);
    await statusSays(cluster, /server-1 has a file in .* that is not valid YAML/);
    expect((await cluster.nodes()).filter(({ cordoned }) => cordoned)).toEqual([]);

    await cluster.commit({ version: patch, gate: GATE, paused: true });
    await server.run(`rm ${DROP_IN}`);
    await agent.run(
      `rm ${DROP_IN}; umount -l /usr/local/bin; mv /usr/local/lib/away /usr/local/lib/systemd`,
    );
    await other.run(runFrom('/usr/bin'));
    await expectFindings(cluster, patch, ['', 'rpm-install', '']);

    // The gate's check is out of date now, so only the Job can see this.
    await server.run(configure('profile: cis-1.23'));
    await cluster.commit({ version: patch, gate: GATE });
    await statusSays(cluster, /The host check cis-1.23 failed/);
    expect(cluster.observer.restarted).toEqual([]);
    await server.run(`rm ${DROP_IN}`);
    await expectCleanFinish(cluster, patch);

    const tarball = cluster.registry.moveToTarball(`rancher/rke2-runtime:${tagOf(fix)}`);
    await cluster.commit({ version: fix, gate: GATE });
    cluster.observer.reset();
    await expectFindings(cluster, fix, [
      'runtime-image',
      'rpm-install,runtime-image',
      'runtime-image',
    ]);
    for (const host of cluster.hosts) {
      copyFileSync(tarball, host.path('/var/lib/images.tar'));
      await host.run(`mv /var/lib/images.tar ${IMAGES}`);
    }
    await expectCleanFinish(cluster, fix);
  }));

/** The commands in the docs, as they are written there. */
import { chmodSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Yaml } from 'cdk8s';
import { parse } from 'yaml';
import { oldController, oldPlans } from '../../support/old-install';
import { commandsIn } from '../../support/samples';
import { APPS, CLI, NEW, OLD, parseYaml, runApp, synth } from '../../support/synth';
import { PLANS, withCluster, type Cluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { expectCleanFinish, expectNothingMoves } from '../harness/expectations';
import { agents, servers } from '../harness/nodes';
import { sleep } from '../harness/processes';

const OPTED_IN = { labels: { 'rke2-upgrade': 'true' } };
const LEFT_OUT = { name: 'left-out', role: 'agent' as const, version: 'v1.34.8+rke2r1' };
const SMALL = { suc: true, nodes: [...servers(1), ...agents(1)] };

/** A user's project with this version synthesized, and a way to type in it. */
function project(cluster: Cluster, version: string, props = {}) {
  const folder = join(cluster.folder, 'project');
  for (const inner of ['dist', 'node_modules/.bin'])
    mkdirSync(join(folder, inner), { recursive: true });
  chmodSync(CLI, 0o755);
  symlinkSync(CLI, join(folder, 'node_modules/.bin/rke2-rollout'));
  writeFileSync(
    join(folder, 'dist/rke2-upgrade.k8s.yaml'),
    Yaml.stringify(...synth({ version, gate: QUICK_GATE, ...props })),
  );
  return (commands: string) => cluster.run(`cd ${folder}\n${commands}`);
}

test("the README's rollout, the command's page and the pause", () =>
  withCluster(SMALL, async (cluster) => {
    const type = project(cluster, NEW);
    expect(
      await type(commandsIn('README.md').find((commands) => commands.includes('kubectl apply'))),
    ).toContain('Finished: 2 of 2');
    for (const commands of commandsIn('docs/cli.md'))
      expect(await type(commands)).toMatch(/No problems found|Finished/);
    const [pause, resume, ...untested] = commandsIn('docs/rollout-control.md');
    expect(untested).toEqual([]);
    await type(pause);
    await cluster.join({ name: 'agent-late', role: 'agent' });
    await cluster.gateSays(/agent-late: the rollout is paused by hand/);
    await type(resume);
    expect(await type('npx rke2-rollout status --wait')).toContain('Finished: 3 of 3');
  }));

test('the walkthrough', () =>
  withCluster(SMALL, async (cluster) => {
    const [version, props] = ['v1.34.11+rke2r1', { servers: { soak: '2s', approval: true } }];
    const type = project(cluster, version, props);
    const [review, look, approve, record, ...untested] = commandsIn('docs/walkthrough.md');
    expect(untested).toEqual([]);
    expect(await type(`${review}\ncat forecast.md`)).toContain(`2 restarts to ${version}`);
    await begin(cluster, { version, ...props });
    await cluster.gateSays(/awaits approval/);
    expect(await type(look)).toContain('rke2-rollout approve servers');
    await type(approve);
    expect(await type(record)).toMatch(/Finished: 2 of 2[^]*rke2-upgrade-from-[^]*CHG-1042/);
  }));

test("adopting touches no node and keeps to the old Plans' nodes, and other people's Plans survive uninstalling", () =>
  withCluster(
    { suc: true, nodes: [...servers(1, OPTED_IN), ...agents(1, OPTED_IN), LEFT_OUT] },
    async (cluster) => {
      const type = project(cluster, OLD);
      await cluster.apply(oldController(), 'apply');
      await cluster.followPlans();
      const theirs = oldPlans({ version: OLD }, { key: 'rke2-upgrade', operator: 'Exists' });
      const patching = {
        ...theirs[0],
        metadata: { name: 'os', namespace: 'system-upgrade' },
        spec: { version: 'noble', upgrade: { image: 'ubuntu' } },
      };
      await cluster.apply([...theirs, patching], 'apply');
      await cluster.until(
        "upstream's Plans",
        () => cluster.allComplete() && cluster.cordonedNow().length === 0,
      );
      cluster.observer.cordoned.clear();

      await type('rm dist/*');
      for (const commands of commandsIn('docs/adopting.md')) await type(commands);
      await cluster.gateSays(/Every node has settled/);
      await cluster.until('our Plans', () => cluster.allComplete());
      expect([...cluster.observer.cordoned, ...cluster.observer.restarted]).toEqual([]);
      const imported = parse(await type('cat cluster.yaml'));
      await begin(cluster, { ...imported, version: NEW, paused: false });
      await expectCleanFinish(cluster, { except: ['left-out'] });
      expect(cluster.observer.restarted).toEqual(['server-1', 'agent-1']);
      // The CRD is now the controller's own, which would prune a field that it does not know.
      for (const plan of APPS.flatMap((app) => parseYaml(runApp(app))).filter(
        ({ kind }) => kind === 'Plan',
      )) {
        const renamed = {
          ...plan,
          metadata: { ...plan.metadata, name: 'trial', namespace: 'default' },
        };
        const stored = await cluster.run(
          'kubectl create --dry-run=server -o json -f -',
          JSON.stringify(renamed),
        );
        expect(JSON.parse(stored).spec).toEqual(plan.spec);
      }

      const steps = commandsIn('docs/uninstalling.md');
      for (const commands of steps.slice(0, -1)) await type(commands);
      expect((await cluster.client.get(PLANS)).items.map(({ metadata }) => metadata.name)).toEqual([
        'os',
      ]);
      expect(await type('kubectl get nodes -o yaml')).not.toMatch(/rke2-upgrade\/|plan\.upgrade/);
      await type(steps.at(-1));
      expect(
        await type('kubectl get clusterroles,clusterrolebindings,namespaces,crds -o name'),
      ).not.toMatch(/rke2-upgrade|namespace\/system-upgrade|plans/);
    },
  ));

const [retry, leaveOut, ...untested] = commandsIn('docs/recovering.md');

test('recovering from Jobs that keep vanishing, and from a dead agent', () =>
  withCluster(
    { suc: true, nodes: [...servers(1, { version: NEW }), ...agents(2)] },
    async (cluster) => {
      expect(untested).toEqual([]);
      await begin(cluster, { version: NEW, paused: true });
      await cluster.until('the image checks', () =>
        ['agent-1', 'agent-2'].every(
          (name) => cluster.node(name).metadata.annotations?.['rke2-upgrade/checked'],
        ),
      );
      await cluster.kubelets.machines.get('agent-2').goSilent();
      const { hasImage } = cluster.kubelets;
      cluster.kubelets.hasImage = (image) => !image.includes('rke2-upgrade');
      await begin(cluster, { version: NEW });
      for (let tries = 0; tries < 3; tries++) {
        await cluster.until('a Job', () => cluster.plan('agent-plan').status.applying?.length);
        await sleep(1500);
        const deletedAt = Date.now();
        await cluster.run(
          'kubectl -n system-upgrade delete jobs -l upgrade.cattle.io/node=agent-1',
        );
        await cluster.gateSays(/The Job on agent-1 has vanished/, deletedAt);
        await cluster.until(
          'SUC to see it go',
          () => !cluster.plan('agent-plan').status.applying?.length,
        );
      }
      const { remedy } = await cluster.untilHeld('agent-1', /3 Jobs have failed on agent-1/);
      expect(remedy).toContain(retry.trim());
      cluster.kubelets.hasImage = hasImage;
      await expectNothingMoves(cluster, 2000);

      await cluster.run(retry);
      await cluster.gateSays(/agent-1 has settled/);
      await cluster.run(leaveOut);
      await expectCleanFinish(cluster, { except: ['agent-2'] });
    },
  ));

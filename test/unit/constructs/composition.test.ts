import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiObject, Chart, JsonPatch, Testing } from 'cdk8s';
import { Construct } from 'constructs';
import { PlanCrd, RollingRke2Upgrade, SystemUpgradeController } from '../../../lib';
import { find, NEW, ROOT, synth } from '../../support/synth';

const kindsOf = (objects) => [...new Set(objects.map(({ kind }) => kind))];

test('the output is the same wherever the construct sits', () => {
  const chart = new Chart(Testing.app(), 'Another_Chart');
  new RollingRke2Upgrade(new Construct(new Construct(chart, 'deep'), 'deeper'), 'renamed', {
    version: NEW,
  });
  expect(JSON.stringify(Testing.synth(chart))).toBe(JSON.stringify(synth({ version: NEW })));
});

test("a Chart's labels reach every object, and its namespace none", () => {
  const chart = new Chart(Testing.app(), 'chart', { namespace: 'platform', labels: { team: 'a' } });
  new RollingRke2Upgrade(chart, 'upgrade', { version: NEW });
  const objects = Testing.synth(chart);
  expect(objects.map(({ metadata }) => [metadata.namespace, metadata.labels.team])).toEqual(
    synth({ version: NEW }).map(({ metadata }) => [metadata.namespace, 'a']),
  );
});

test('namespace moves everything, and keeps two installs apart', () => {
  const objects = synth({ version: NEW, namespace: 'upgrades' });
  expect(JSON.stringify(objects.filter(({ kind }) => kind !== 'ConfigMap'))).not.toContain(
    '"namespace":"system-upgrade"',
  );
  expect(find(objects, 'Namespace').metadata.name).toBe('upgrades');
  expect(find(objects, 'ClusterRoleBinding').metadata.name).not.toBe(
    find(synth({ version: NEW }), 'ClusterRoleBinding').metadata.name,
  );
});

test('controller: false leaves the Plans, the gate and what they need', () => {
  expect(kindsOf(synth({ version: NEW, controller: false }))).toEqual([
    'ServiceAccount',
    'ClusterRole',
    'ClusterRoleBinding',
    'Role',
    'RoleBinding',
    'PriorityClass',
    'ConfigMap',
    'Deployment',
    'Plan',
  ]);
});

test('a second rollout is refused in one chart, and not in another', () => {
  const app = Testing.app();
  const [staging, production] = [new Chart(app, 'staging'), new Chart(app, 'production')];
  new RollingRke2Upgrade(staging, 'upgrade', { version: NEW });
  new RollingRke2Upgrade(production, 'upgrade', { version: NEW });
  expect(
    () =>
      new RollingRke2Upgrade(new Construct(staging, 'gpu'), 'upgrade', {
        version: NEW,
        namespace: 'gpu',
      }),
  ).toThrow(
    'staging/gpu/upgrade is a second RollingRke2Upgrade in its chart, after staging/upgrade.',
  );
});

test('the CRD, the controller and the Plans on their own add up to the whole', () => {
  const chart = Testing.chart();
  new PlanCrd(chart, 'crd');
  new SystemUpgradeController(chart, 'controller');
  new RollingRke2Upgrade(chart, 'plans', { channel: 'stable', controller: false });
  expect(Testing.synth(chart)).toEqual(synth({ channel: 'stable' }));
});

test('JSON patches keep fields that the typed classes do not know', () => {
  const chart = Testing.chart();
  const { plans, controller } = new RollingRke2Upgrade(chart, 'upgrade', { version: NEW });
  plans['agent-plan'].addJsonPatch(JsonPatch.add('/spec/future', '5m'));
  controller.deployment.addJsonPatch(
    JsonPatch.add('/spec/template/spec/containers/0/resources', { limits: { memory: '1Gi' } }),
  );
  const objects = Testing.synth(chart);
  expect(find(objects, 'Plan', 'agent-plan').spec.future).toBe('5m');
  expect(find(objects, 'Deployment').spec.template.spec.containers[0].resources).toEqual({
    limits: { memory: '1Gi' },
  });
});

test("the order holds when a user's object depends on one of ours", () => {
  const chart = Testing.chart();
  const { controller } = new RollingRke2Upgrade(chart, 'upgrade', { version: NEW });
  new ApiObject(chart, 'secret', { apiVersion: 'v1', kind: 'Secret' }).addDependency(
    controller.namespace,
  );
  expect(Testing.synth(chart).filter(({ kind }) => kind !== 'Secret')).toEqual(
    synth({ version: NEW }),
  );
});

test('the construct loads no Kubernetes client', () => {
  const loaded = execFileSync(
    process.execPath,
    ['-p', "require('cdk8s-rke2-upgrade'); Object.keys(require.cache).join()"],
    { cwd: ROOT, encoding: 'utf8' },
  );
  expect(readFileSync(join(ROOT, 'build/bundle/index.js'), 'utf8')).not.toContain('client-node');
  expect(loaded).toContain('bundle/index.js');
  expect(loaded).not.toContain('@kubernetes');
});

import { Duration } from 'cdk8s';
import * as fc from 'fast-check';
import { DAYS } from '../../../lib/rules/schedule/window';
import { ADMITTED } from '../../support/objects';
import { find, NEW, synth } from '../../support/synth';

const plansOf = (props) => synth({ version: NEW, ...props }).filter(({ kind }) => kind === 'Plan');
const specOf = (name: string, props = {}) => find(plansOf(props), 'Plan', name).spec;
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

test('a version alone gives a Plan for each role, and one that verifies', () => {
  expect(namesOf(plansOf({}))).toEqual(['etcd-plan', 'server-plan', 'agent-plan', 'verify-plan']);
});

test('every Plan tolerates any taint, has no deadline and is not exclusive, and only an upgrade may preempt', () => {
  for (const { metadata, spec } of plansOf({})) {
    const waits = metadata.name === 'verify-plan';
    expect(spec).toMatchObject({
      tolerations: [{ operator: 'Exists' }],
      priorityClassName: waits ? 'rke2-upgrade-no-preemption' : 'system-node-critical',
      jobActiveDeadlineSecs: 0,
    });
    expect(spec.exclusive).toBeUndefined();
  }
  expect(find(synth({ version: NEW }), 'PriorityClass').preemptionPolicy).toBe('Never');
});

test('the gate cordons and does not drain, and SUC does neither, so that it lifts no cordon', () => {
  const { stages } = JSON.parse(
    find(synth({ version: NEW }), 'ConfigMap', 'rke2-upgrade-settings').data['settings.json'],
  );
  expect(stages.map(({ cordon, drain }) => [cordon, drain])).toEqual(
    Array(3).fill([true, undefined]),
  );
  const plans = plansOf({ servers: { drain: true }, agents: { drain: true } });
  expect(plans.map(({ spec }) => spec.cordon ?? spec.drain ?? spec.prepare)).toEqual(
    Array(4).fill(undefined),
  );
});

test('both spellings of a version give the same output', () => {
  expect(synth({ version: 'v1.34.10-rke2r1' })).toEqual(synth({ version: NEW }));
});

test.each([
  ['v1.34', 'https://update.rke2.io/v1-release/channels/v1.34'],
  ['https://mirror.corp/stable', 'https://mirror.corp/stable'],
])('the channel %s is read from %s', (channel, url) => {
  expect(specOf('server-plan', { version: undefined, channel })).toMatchObject({ channel: url });
});

test("a stock Plan's drain takes all of kubectl's options, with its timeout as text", () => {
  const flags = {
    force: true,
    ignoreDaemonSets: false,
    disableEviction: true,
    podSelector: { matchLabels: { app: 'web' } },
  };
  const drain = {
    ...flags,
    timeout: Duration.seconds(90),
    gracePeriod: '1m',
    skipWaitForDeleteTimeout: '30s',
    deleteEmptyDirData: false,
  };
  expect(specOf('agent-plan', { gate: false, agents: { drain } }).drain).toEqual({
    ...flags,
    timeout: '1m30s',
    gracePeriod: 60,
    skipWaitForDeleteTimeout: 30,
    deleteEmptydirData: false,
  });
});

test('pause, windows and budgets are not in any Plan, where a change would replace running Jobs', () => {
  const control = {
    paused: true,
    window: { days: ['monday'] },
    blackoutDates: ['2027-12-24'],
    agents: { concurrency: 700, drain: true },
    gate: { settle: '1m', ignore: ['ci/*'], waitFor: ['longhorn'] },
  };
  expect(plansOf(control)).toEqual(plansOf({}));
});

test('the gate runs unprivileged, within limits, from an exact image and with no host mount', () => {
  const { containers, volumes } = find(synth({ version: NEW }), 'Deployment', 'rke2-upgrade-gate')
    .spec.template.spec;
  expect(containers).toMatchObject([
    {
      image: expect.stringMatching(/:\d+\.\d+\.\d+-alpine\d+\.\d+$/),
      securityContext: { runAsUser: 65534, capabilities: { drop: ['ALL'] } },
      resources: {
        requests: { memory: expect.any(String) },
        limits: { memory: expect.any(String) },
      },
    },
  ]);
  expect(volumes.map(Object.keys)).toEqual([['configMap', 'name']]);
});

test('a namespaced waitFor is granted in that namespace only', () => {
  const waitFor = [
    { apiVersion: 'cnpg.io/v1', kind: 'Cluster', namespace: 'db', condition: { type: 'Ready' } },
  ];
  const granting = synth({ version: NEW, gate: { waitFor } }).filter(({ rules }) =>
    JSON.stringify(rules ?? []).includes('cnpg.io'),
  );
  expect(granting).toMatchObject([{ kind: 'Role', metadata: { namespace: 'db' } }]);
});

test('waitFor is granted exactly its kind, and its name if it has one', () => {
  const rulesOf = (props) =>
    find(synth({ version: NEW, ...props }), 'ClusterRole', 'rke2-upgrade-gate').rules;
  const waitFor = [
    'longhorn',
    { apiVersion: 'backup.test/v1', kind: 'Policy', name: 'nightly', condition: { type: 'Ready' } },
  ];
  expect(rulesOf({ gate: { waitFor } }).slice(rulesOf({}).length)).toEqual([
    { apiGroups: ['longhorn.io'], resources: ['volumes'], verbs: ['list', 'watch'] },
    {
      apiGroups: ['backup.test'],
      resources: ['policies'],
      verbs: ['list', 'watch'],
      resourceNames: ['nightly'],
    },
  ]);
});

test("a user's dollar signs stay text for Kubernetes and for Flux", () => {
  const waitFor = [
    { apiVersion: 'v1', kind: 'ConfigMap', field: { path: 'data.x', values: ['${HOME} $$'] } },
  ];
  const objects = synth({ version: NEW, etcdSnapshot: true, gate: { waitFor } });
  const substituted = objects.filter(
    ({ metadata }) =>
      metadata.annotations?.['kustomize.toolkit.fluxcd.io/substitute'] !== 'disabled',
  );
  expect(JSON.stringify(substituted)).not.toMatch(/\$[{$]/);
  expect(
    JSON.parse(find(objects, 'ConfigMap', 'rke2-upgrade-settings').data['settings.json']).waitFor[0]
      .field.values,
  ).toEqual(['${HOME} $$']);
});

describe('with gate: false', () => {
  test('each Plan waits for those before it, and sleeps after each node', () => {
    expect(namesOf(plansOf({ gate: false }))).toEqual(['server-plan', 'etcd-plan', 'agent-plan']);
    const { prepare, postCompleteDelay } = specOf('agent-plan', { gate: false, delay: '90s' });
    expect(prepare.command.at(-1)).toMatch(/prepare server-plan && .*prepare etcd-plan$/);
    expect(postCompleteDelay).toBe('1m30s');
  });

  test.each([[true], [{ force: false, ignoreDaemonSets: true }]])(
    "drain: %j leaves SUC's defaults out",
    (drain) => {
      expect(specOf('agent-plan', { gate: false, agents: { drain } }).drain).toStrictEqual({});
    },
  );

  test("SUC's window always has days, and ends a second early", () => {
    expect(
      specOf('server-plan', { gate: false, window: { start: '22:00', end: '04:00' } }).window,
    ).toEqual({ days: DAYS, startTime: '22:00', endTime: '03:59:59', timeZone: 'UTC' });
  });
});

test('stages partition the Linux nodes that have not opted out, whatever labels they have', async () => {
  const meets = (labels, { key, operator, values }) =>
    ({
      In: values?.includes(labels[key]),
      NotIn: !values?.includes(labels[key]),
      Exists: key in labels,
      DoesNotExist: !(key in labels),
    })[operator];
  const value = fc.constantFrom('a', 'b', 'c', '');
  const pools = fc.uniqueArray(
    fc.record({ key: fc.constantFrom('tier', 'gpu', 'node-role.kubernetes.io/etcd'), value }),
    { maxLength: 4, selector: (label) => JSON.stringify(label) },
  );
  const nodes = fc.array(
    fc.record(
      {
        'kubernetes.io/os': fc.constantFrom('linux', 'linux', 'windows'),
        'node-role.kubernetes.io/etcd': value,
        'node-role.kubernetes.io/control-plane': value,
        'rke2-upgrade': fc.constantFrom('disabled', 'false', 'true'),
        tier: value,
        gpu: value,
      },
      { requiredKeys: ['kubernetes.io/os'] },
    ),
    { minLength: 20, maxLength: 30 },
  );
  await fc.assert(
    fc.property(pools, nodes, (labels, cluster) => {
      const stages = plansOf({
        pools: labels.map(({ key, value: one }, index) => ({
          name: `pool-${index}`,
          nodeLabel: { key, values: [one] },
        })),
      }).slice(0, -1);
      for (const node of cluster) {
        const inRollout =
          node['kubernetes.io/os'] === 'linux' &&
          !['disabled', 'false'].includes(node['rke2-upgrade']);
        expect(
          stages.filter(({ metadata, spec }) =>
            spec.nodeSelector.matchExpressions.every((requirement) =>
              meets(
                { ...node, ...ADMITTED, 'rke2-upgrade/admitted-plan': metadata.name },
                requirement,
              ),
            ),
          ),
        ).toHaveLength(inRollout ? 1 : 0);
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});

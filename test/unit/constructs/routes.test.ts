import { Testing } from 'cdk8s';
import { RollingRke2Upgrade } from '../../../lib';
import { check } from '../../../lib/cli/check';
import { renderStatus } from '../../../lib/cli/output/status';
import { terminalOf } from '../../../lib/cli/output/layout';
import { status } from '../../../lib/cli/status';
import { agents, servers, windows } from '../../cluster/harness/nodes';
import { sceneObjects } from '../../support/objects';
import { LONG_ROUTE, routeOf, START } from '../../support/routes';
import { sourceOf } from '../../support/sources';
import { NEW, synth } from '../../support/synth';

const [V29, V30, V31, V32, V33] = LONG_ROUTE;

test.each([
  [{ version: V32, via: [V29, V31] }, 'skips a minor version', [V29, V30, V31]],
  [{ version: V32, via: [V29] }, 'skips a minor version', [V29, V30, V31]],
  [{ version: V31, via: [V30, V29] }, 'does not come before', [V29, V30]],
  [{ version: V30, via: [V29, V29, V30, V31] }, 'does not come before', [V29]],
  [
    { version: NEW, via: ['v1.33.2+rke2r1'] },
    'skips the stop etcd-3.5.26',
    ['v1.33.2+rke2r1', V33],
  ],
])('%j is refused, since it %s, with the list to use', (props, why, via) => {
  expect(() => synth(props)).toThrow(why);
  expect(() => synth(props)).toThrow(`use via: [${via.map((one) => `'${one}'`).join(', ')}]`);
  expect(synth({ ...props, via }).length).toBeGreaterThan(0);
});

test.each([
  [{ channel: 'stable', via: [V29] }, /via is .*give version in place of channel/],
  [{ ...routeOf(2), gate: false }, /via is .*needs the gate/],
  [{ version: NEW, windowsNodes: true, gate: false }, /windowsNodes is .*needs the gate/],
  [{ version: V30, via: ['1.29'] }, /via\[0\] is '1.29'/],
  [{ ...routeOf(2), planNames: { agent: 'via-v1-29-plan' } }, /already named via-v1-29-plan/],
])('%j is refused', (props, message) => {
  expect(() => synth(props)).toThrow(message);
});

test('a waived stop may be skipped, and a pool may still be called windows', () => {
  const gate = { waiveStops: ['etcd-3.5.26'] };
  const pools = [{ name: 'windows', nodeLabel: { key: 'a', values: ['b'] } }];
  expect(synth({ version: NEW, via: ['v1.33.2+rke2r1'], gate, pools }).length).toBeGreaterThan(0);
});

test("each step has its Plans and its images, and nothing in them is Flux's or Kubernetes' to expand", () => {
  const props = { version: NEW, via: [V33, 'v1.33.13+rke2r2'], windowsNodes: true };
  const { plans, images } = new RollingRke2Upgrade(Testing.chart(), 'upgrade', props);
  expect(Object.keys(plans)).toEqual([
    ...['via-v1-33', 'via-v1-33-windows', 'via-v1-33-2', 'via-v1-33-2-windows'].map(
      (name) => `${name}-plan`,
    ),
    ...['etcd', 'server', 'agent', 'windows', 'verify'].map((name) => `${name}-plan`),
  ]);
  for (const image of ['rke2-upgrade', 'system-agent-installer-rke2']) {
    expect(images.filter((one) => one.includes(image))).toEqual(
      ['v1.33.10-rke2r3', 'v1.33.13-rke2r2', 'v1.34.10-rke2r1'].map(
        (tag) => `rancher/${image}:${tag}`,
      ),
    );
  }
  expect(JSON.stringify(Object.values(plans).map((plan) => plan.toJson()))).not.toMatch(
    /\$[{$]|\$\([A-Z_]+\)/,
  );
});

describe('the command', () => {
  const nodes = [
    ...servers(3, { version: V29 }),
    ...agents(2, { version: START }),
    ...windows(1, { version: START }),
  ];
  const cluster = (props: object) => sourceOf(sceneObjects({ nodes, props }));
  const drained = {
    servers: { drain: true },
    agents: { drain: true },
    windowsNodes: { drain: true },
  };

  test('check gives a via to paste, and with it the steps that this cluster takes', async () => {
    const { findings } = await check(cluster({ version: V32, ...drained }));
    expect(findings).toMatchObject([{ id: 'skipped-minor', paste: `via: ['${V30}', '${V31}']` }]);
    const report = await check(cluster({ ...routeOf(4), ...drained }));
    expect([report.findings, report.schedule.slice(0, 3)]).toEqual([
      [],
      [
        `Step 2 of 4, ${V30}: 3 servers and 0 agents`,
        `Step 3 of 4, ${V31}: 3 servers and 3 agents`,
        `Step 4 of 4, ${V32}: 3 servers and 3 agents`,
      ],
    ]);
  });

  test('status shows the step', async () => {
    const text = renderStatus(await status(cluster(routeOf(3)), {}), terminalOf({} as any, {}));
    expect(text).toContain(`Rolling: 0 of 5 nodes done. Step 2 of 3, ${V30}.`);
    expect(text).toContain(`held agent-1, agent-2\n  its next step is ${V31}.`);
  });
});

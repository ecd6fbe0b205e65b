import { execFileSync } from 'node:child_process';
import { run } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { ARGO_CD_PLAN_HEALTH, FLUX_PLAN_HEALTH } from '../../../lib';
import { readPage } from '../../support/samples';
import { NEW, parseYaml, ROOT } from '../../support/synth';
import recorded from './plan-phases.json';

/** The phases are recorded from the real controller by test/cluster/suc/plan-phases.test.ts. */
const EXPECTED = {
  unread: 'Progressing',
  rolling: 'Progressing',
  complete: 'Healthy',
  'bumped, with the controller down': 'Progressing',
  'bumped and read': 'Progressing',
  invalid: 'Degraded',
  'channel unresolved': 'Progressing',
  'job failed': 'Degraded',
};

/** In a process of its own: the interpreter loads itself in a way that jest does not allow. */
const RUN_LUA = `new (require('wasmoon').LuaFactory)().createEngine({ enableProxy: false }).then(async (lua) => {
  lua.global.set('obj', JSON.parse(process.argv[2]));
  process.stdout.write((await lua.doString(process.argv[1]))[process.argv[3]]);
})`;

function byArgoCd(plan, field = 'status'): string {
  const script = ARGO_CD_PLAN_HEALTH['resource.customizations.health.upgrade.cattle.io_Plan'];
  return execFileSync(process.execPath, ['-e', RUN_LUA, script, JSON.stringify(plan), field], {
    cwd: ROOT,
    encoding: 'utf8',
  });
}

/** As Flux goes through them. It also waits on an expression that reads a missing field. */
function byFlux(plan): string {
  for (const [key, health] of Object.entries({ failed: 'Degraded', current: 'Healthy' })) {
    const result = run(FLUX_PLAN_HEALTH[key], plan, { funcs: strings });
    if (plan.status) expect(typeof result).toBe('boolean');
    if (result === true) return health;
  }
  return 'Progressing';
}

test.each(Object.entries(EXPECTED))(
  'a Plan that is %s is %s to Argo CD and to Flux',
  (phase, health) => {
    expect([byArgoCd(recorded[phase]), byFlux(recorded[phase])]).toEqual([health, health]);
  },
);

test("Argo CD shows the gate's message, which names the step", () => {
  const message = 'Step 2 of 3, v1.33.10+rke2r3: Rolling out v1.34.10+rke2r1.';
  const plan = structuredClone(recorded.rolling) as any;
  plan.status.conditions.push({ type: 'Settled', status: 'False', message });
  expect([byArgoCd(plan), byArgoCd(plan, 'message')]).toEqual(['Progressing', message]);
});

test('a halt is Degraded with its cause, and failed, until a new version has been read', () => {
  const halted = (phase: string) => {
    const plan = structuredClone(recorded[phase]) as any;
    plan.status.conditions.push({
      type: 'Settled',
      status: 'False',
      reason: 'Halted',
      message: 'the cause',
    });
    return plan;
  };
  for (const plan of [halted('rolling'), halted('complete')])
    expect([byArgoCd(plan), byArgoCd(plan, 'message'), byFlux(plan)]).toEqual([
      'Degraded',
      'the cause',
      'Degraded',
    ]);
  const bumped = halted('bumped, with the controller down');
  expect([byArgoCd(bumped), byFlux(bumped)]).toEqual(['Progressing', 'Progressing']);
});

test('the Flux example has the exported check wherever it waits', () => {
  expect(
    parseYaml(readPage('apps/gitops/flux.yaml'))
      .filter(({ spec }) => spec.wait)
      .map(({ spec }) => spec.healthCheckExprs),
  ).toEqual([[FLUX_PLAN_HEALTH], [FLUX_PLAN_HEALTH]]);
});

test.each(['apps/minimal.ts', 'apps/production.ts', 'apps/fleet/defaults.yaml'])(
  'the Renovate rule finds the version in %s',
  (file) => {
    const [{ managerFilePatterns, matchStrings }] = JSON.parse(
      readPage('apps/gitops/renovate.json'),
    ).customManagers;
    expect(file).toMatch(new RegExp(managerFilePatterns[0].slice(1, -1)));
    expect(
      [...readPage(file).matchAll(new RegExp(matchStrings[0], 'g'))].map(
        ({ groups }) => groups.currentValue,
      ),
    ).toEqual([NEW]);
  },
);

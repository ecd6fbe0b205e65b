import { run } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { LuaFactory } from 'wasmoon';
import { ARGO_CD_PLAN_HEALTH, FLUX_PLAN_HEALTH } from '../../../lib';
import { readPage } from '../../support/samples';
import { NEW, parseYaml } from '../../support/synth';
import recorded from './plan-phases.json';

/** The phases are recorded from the real controller by test/cluster/suc/plan-phases.test.ts. */
const EXPECTED = {
  unread: 'Progressing', rolling: 'Progressing', complete: 'Healthy', 'bumped, with the controller down': 'Progressing', 'bumped and read': 'Progressing',
  invalid: 'Degraded', 'channel unresolved': 'Progressing', 'job failed': 'Degraded',
};

async function byArgoCd(plan): Promise<string> {
  const lua = await new LuaFactory().createEngine({ enableProxy: false });
  lua.global.set('obj', plan);
  return (await lua.doString(ARGO_CD_PLAN_HEALTH['resource.customizations.health.upgrade.cattle.io_Plan'])).status;
}

/** As Flux goes through them. It also waits on an expression that reads a missing field. */
function byFlux(plan): string {
  for (const [key, health] of Object.entries({ inProgress: 'Progressing', failed: 'Degraded', current: 'Healthy' })) {
    const result = run(FLUX_PLAN_HEALTH[key], plan, { funcs: strings });
    if (plan.status) expect(typeof result).toBe('boolean');
    if (result === true) return health;
  }
  return 'Progressing';
}

test.each(Object.entries(EXPECTED))('a Plan that is %s is %s to Argo CD and to Flux', async (phase, health) => {
  expect([await byArgoCd(recorded[phase]), byFlux(recorded[phase])]).toEqual([health, health]);
});

test('the Flux example has the exported check wherever it waits', () => {
  expect(parseYaml(readPage('apps/gitops/flux.yaml')).filter(({ spec }) => spec.wait).map(({ spec }) => spec.healthCheckExprs)).toEqual([[FLUX_PLAN_HEALTH], [FLUX_PLAN_HEALTH]]);
});

test.each(['apps/minimal.ts', 'apps/production.ts', 'apps/fleet/defaults.yaml'])('the Renovate rule finds the version in %s', (file) => {
  const [{ managerFilePatterns, matchStrings }] = JSON.parse(readPage('apps/gitops/renovate.json')).customManagers;
  expect(file).toMatch(new RegExp(managerFilePatterns[0].slice(1, -1)));
  expect([...readPage(file).matchAll(new RegExp(matchStrings[0], 'g'))].map(({ groups }) => groups.currentValue)).toEqual([NEW]);
});

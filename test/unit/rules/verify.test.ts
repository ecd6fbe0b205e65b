import { agents, servers } from '../../cluster/harness/nodes';
import { changing, look, underWay } from '../../support/agents-turn';
import { NEW, OLD } from '../../support/synth';

test.each<[string | undefined, object, any[]]>([
  [undefined, {}, []],
  ['unverified', { version: OLD }, []],
  ['unverified', { downFor: 5 }, []],
  ['unverified', {}, [underWay('agent-1')]],
  ['past-target', { version: 'v1.35.1+rke2r1' }, []],
])('verification gives %s (case %#)', async (id, change, more) => {
  const nodes = changing('agent-1', change, [
    ...servers(1, { version: NEW }),
    ...agents(2, { version: NEW }),
  ]);
  const { unverified, actions } = await look({ nodes, more });
  expect(unverified?.id).toBe(id);
  const completesThePlan = actions.some(
    (action: any) => action.labels?.['plan.upgrade.cattle.io/verify-plan'],
  );
  expect(completesThePlan).toBe(id === undefined);
});

import { agents } from '../../cluster/harness/nodes';
import { AGENTS_TURN, look } from '../../support/agents-turn';
import { configMapObject } from '../../support/objects';

const SHORT_AND_LONG = [
  { name: 'short', on: ['agent-1', 'server-1', 'agent-2'] },
  { name: 'long', on: ['agent-3', 'agent-4', 'agent-5'] },
];
const first = async (comeBackMs?: object, workloads: any[] = SHORT_AND_LONG) => {
  const ledger = configMapObject('rke2-upgrade-ledger', {
    'ledger.json': JSON.stringify({ format: 2, claims: [], comeBackMs }),
  });
  const { state } = await look({
    nodes: [AGENTS_TURN[0], ...agents(5)],
    workloads,
    more: [ledger],
  });
  return state.ledger.claims.map(({ node }) => node);
};

test('the order starts the longest chain first', async () =>
  expect(await first()).toEqual(['agent-3']));

test('the order goes by how long each workload took to come back', async () =>
  expect(
    await first({ 'StatefulSet default/short': 600_000, 'StatefulSet default/long': 1000 }),
  ).toEqual(['agent-1']));

test('a workload that has not been seen yet is taken to be as slow as others of its kind', async () => {
  const seen = {
    'StatefulSet default/other': 600_000,
    'Deployment default/one': 1000,
    'Deployment default/two': 1000,
  };
  const [short, long] = SHORT_AND_LONG;
  expect(await first(seen, [short, { ...long, kind: 'Deployment' }])).toEqual(['agent-1']);
});

test('several chains that meet on a node outweigh one that is a little longer', async () => {
  const [short, long] = SHORT_AND_LONG;
  const more = ['second', 'third'].map((name) => ({ ...short, name }));
  expect(await first(undefined, [short, ...more, long])).toEqual(['agent-1']);
});

import { agents } from '../../cluster/harness/nodes';
import { AGENTS_TURN, look } from '../../support/agents-turn';
import { configMapObject } from '../../support/objects';

const workloads = [
  { name: 'short', on: ['agent-1', 'server-1', 'agent-2'] },
  { name: 'long', on: ['agent-3', 'agent-4', 'agent-5'] },
];
const first = async (comeBackMs?: object) => {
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

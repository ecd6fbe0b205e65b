import { Referee } from '../../../lib/gate/referee';
import { claimId, settledOwnersOf } from '../../../lib/rules/state/ledger';
import { agents, servers } from '../../cluster/harness/nodes';
import { baseline, claimOf, HASH, ledgerObject, sceneObjects } from '../../support/objects';
import { rolloutOf } from '../../support/sources';
import { NEW } from '../../support/synth';

const SETTLE_MS = 30_000;
const DB = ['StatefulSet default/db'];
const claim = claimOf('agent-1', 'agent-plan', {
  owners: [
    baseline('DaemonSet', 'cni'),
    baseline('StatefulSet', 'db'),
    baseline('StatefulSet', 'slow'),
  ],
});

let clock: jest.SpyInstance;
beforeEach(() => {
  clock = jest.spyOn(performance, 'now');
});
afterEach(() => clock.mockRestore());

/** Reviews an agent that a slow workload keeps claimed, and gives the workloads that have settled there. */
function watching(settled: readonly string[]) {
  let complete: boolean;
  const view = { attempt: (rule) => ({ complete, value: rule() }) };
  const referee = new Referee(view as any, {
    node: 'server-1',
    plan: 'verify-plan',
    hash: HASH,
    version: claim.version,
    pod: 'verifier',
  });
  return async (atMs: number, { down = '', loading = false } = {}) => {
    const workloads = claim.owners.map(({ kind, name }) => ({
      kind,
      name,
      on: ['agent-1'],
      down: ['slow', down].includes(name) ? [0] : [],
    }));
    const ledger = ledgerObject([claim], undefined, { [claimId(claim)]: settled });
    const rollout = await rolloutOf(
      sceneObjects({
        nodes: [...servers(1, { version: NEW }), ...agents(1, { version: NEW })],
        workloads,
        more: [ledger],
      }),
    );
    complete = !loading;
    clock.mockReturnValue(atMs);
    settled = settledOwnersOf(referee.review(rollout)?.ledger ?? rollout.ledger, claim);
    return settled;
  };
}

test('a workload settles ahead of its node only after the whole settle time', async () => {
  const review = watching([]);
  expect([await review(0), await review(SETTLE_MS - 1), await review(SETTLE_MS)]).toEqual([
    [],
    [],
    DB,
  ]);
});

test.each(['db', 'cni'])('it has to settle again once %s has faltered', async (down) => {
  const review = watching(DB);
  expect([
    await review(0),
    await review(1, { down }),
    await review(2),
    await review(SETTLE_MS + 1),
    await review(SETTLE_MS + 2),
  ]).toEqual([DB, [], [], [], DB]);
});

test('a gate that is still loading takes nothing back', async () => {
  expect(await watching(DB)(0, { down: 'db', loading: true })).toEqual(DB);
});

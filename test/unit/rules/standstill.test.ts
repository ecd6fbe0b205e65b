import { conditionFor } from '../../../lib/rules/rollout/plan-status';
import { afterStandingStill, standstillHold } from '../../../lib/rules/rollout/standstill';
import { readLedger } from '../../../lib/rules/state/ledger';
import { readSettings } from '../../../lib/rules/state/settings';

const MINUTE = 60_000;

test.each([[undefined], ['{"format":2}'], ['{"format":3}']])(
  'the settings %s are a halt once they have lasted, also with no node under way',
  (text) => {
    const hold = standstillHold('system-upgrade', [], readSettings(text), readLedger(undefined));
    const saidAfter = (minutes: number) =>
      conditionFor(afterStandingStill(hold, minutes * MINUTE)).reason;
    expect([saidAfter(4), saidAfter(6)]).toEqual(['Holding', 'Halted']);
  },
);

test('a silent API server is a halt only once a node under way is overdue', () => {
  const isHalt = (minutes: number, patienceMs?: number) =>
    afterStandingStill({ id: 'api', reason: '' }, minutes * MINUTE, patienceMs).needsPerson;
  expect([isHalt(60), isHalt(29, 30 * MINUTE), isHalt(31, 30 * MINUTE)]).toEqual([
    undefined,
    undefined,
    true,
  ]);
});

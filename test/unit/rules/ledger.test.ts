import { toNode } from '../../../lib/kube/shapes';
import {
  parseLedger,
  rebuildLedger,
  settledOwnersOf,
  withClaim,
  withoutClaim,
  withSettledOwners,
  type Ledger,
} from '../../../lib/rules/state/ledger';

/** As clusters hold it. Every later release must open this text: never edit it. */
const CLAIM_1 =
  '{"format":1,"node":"server-1","uid":"u1","plan":"server-plan","hash":"h","version":"v1.34.10-rke2r1","at":1798891200000,"cordon":true,"alone":false,' +
  '"snapshotOf":"v1.34.9-rke2r1","owners":[{"kind":"StatefulSet","namespace":"db","name":"mongo","readyHere":1,"ready":3,"desired":3}]}';
const LEDGER_1 =
  `{"format":1,"claims":[${CLAIM_1}],"progress":{"version":"v1.34.10-rke2r1","shortfalls":{"web/shop":1},"settledAt":{"etcd-plan":1798891100000},` +
  '"soaked":["canary-plan"],"unreadyBefore":["Deployment web/shop"],"snapshotTaken":false}}';
const WITH_SETTLED_OWNERS = `{"format":1,"claims":[${CLAIM_1}],"settledOwners":{"u1@1798891200000":["StatefulSet db/mongo"]}}`;

const node = (uid: string, claim: string) =>
  toNode({ metadata: { name: 'server-1', uid, annotations: { 'rke2-upgrade/claim': claim } } });

test.each([
  [LEDGER_1, []],
  [WITH_SETTLED_OWNERS, ['StatefulSet db/mongo']],
])('format 1 opens whole (case %#)', (text, settled) => {
  const ledger = parseLedger(text) as Ledger;
  expect(ledger).toEqual(JSON.parse(text));
  expect(settledOwnersOf(ledger, ledger.claims[0])).toEqual(settled);
});

test("a claim's settled owners go with it, and no other claim's do", () => {
  const ledger = JSON.parse(LEDGER_1);
  const [claim, other] = [ledger.claims[0], { ...ledger.claims[0], uid: 'u2', at: 5 }];
  const both = withSettledOwners(
    withSettledOwners(withClaim(ledger, other, ledger.progress), claim, ['a']),
    other,
    ['b'],
  );
  expect(withoutClaim(both, claim).settledOwners).toEqual({ 'u2@5': ['b'] });
  expect(withClaim(both, { ...claim, at: 6 }, ledger.progress).settledOwners).toEqual({
    'u2@5': ['b'],
  });
});

test.each([
  [undefined],
  [''],
  ['[]'],
  ['null'],
  [LEDGER_1.slice(0, -9)],
  ['{"format":1}'],
  [LEDGER_1.replace('"ready":3', '"ready":"3"')],
  [LEDGER_1.replace('"soaked"', '"x"')],
  [WITH_SETTLED_OWNERS.replace('["StatefulSet db/mongo"]', '"StatefulSet db/mongo"')],
])('damage %# counts as lost', (text) => {
  expect(parseLedger(text)).toBe('lost');
});

test('a later format is never taken for lost, which would overwrite it', () => {
  expect(parseLedger('{"format":2}')).toBe('newer');
});

test('it is rebuilt from the claims on the Nodes, but not from those of a replaced Node', () => {
  expect(rebuildLedger([node('u1', CLAIM_1), node('u2', CLAIM_1), node('u3', '{')]).claims).toEqual(
    [JSON.parse(CLAIM_1)],
  );
});

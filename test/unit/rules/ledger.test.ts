import { toNode } from '../../../lib/kube/shapes';
import { parseLedger, rebuildLedger } from '../../../lib/rules/ledger';

/** As clusters hold it. Every later release must open this text: never edit it. */
const CLAIM_1 = '{"format":1,"node":"server-1","uid":"u1","plan":"server-plan","hash":"h","version":"v1.34.10-rke2r1","at":1798891200000,"cordon":true,"alone":false,'
  + '"snapshotOf":"v1.34.9-rke2r1","owners":[{"kind":"StatefulSet","namespace":"db","name":"mongo","readyHere":1,"ready":3,"desired":3}]}';
const LEDGER_1 = `{"format":1,"claims":[${CLAIM_1}],"progress":{"version":"v1.34.10-rke2r1","shortfalls":{"web/shop":1},"settledAt":{"etcd-plan":1798891100000},`
  + '"soaked":["canary-plan"],"unreadyBefore":["Deployment web/shop"],"snapshotTaken":false}}';

const node = (uid: string, claim: string) => toNode({ metadata: { name: 'server-1', uid, annotations: { 'rke2-upgrade/claim': claim } } });

test('format 1 opens whole', () => {
  expect(parseLedger(LEDGER_1)).toEqual(JSON.parse(LEDGER_1));
});

test.each([[undefined], [''], ['[]'], ['null'], [LEDGER_1.slice(0, -9)], ['{"format":1}'], [LEDGER_1.replace('"ready":3', '"ready":"3"')], [LEDGER_1.replace('"soaked"', '"x"')]])('damage %# counts as lost', (text) => {
  expect(parseLedger(text)).toBe('lost');
});

test('a later format is never taken for lost, which would overwrite it', () => {
  expect(parseLedger('{"format":2}')).toBe('newer');
});

test('it is rebuilt from the claims on the Nodes, but not from those of a replaced Node', () => {
  expect(rebuildLedger([node('u1', CLAIM_1), node('u2', CLAIM_1), node('u3', '{')]).claims).toEqual([JSON.parse(CLAIM_1)]);
});

import { toNode } from '../../../lib/kube/node-shape';
import { recordOn } from '../../../lib/rules/state/claim';
import {
  MOST_CLAIMS,
  readLedger,
  rebuildLedger,
  withinRoom,
} from '../../../lib/rules/state/ledger';
import { readSettings } from '../../../lib/rules/state/settings';
import { agents, names, servers } from '../../cluster/harness/nodes';
import { ledgerObject, sceneObjects } from '../../support/objects';
import { lookAt } from '../../support/sources';
import { NEW } from '../../support/synth';

/** As clusters hold it. Every later release must open this text: never edit it. */
const CLAIM_1 =
  '{"format":1,"node":"server-1","uid":"u1","plan":"server-plan","hash":"h","version":"v1.34.10-rke2r1","at":1798891200000,"cordon":true,"alone":false,' +
  '"snapshotOf":"v1.34.9-rke2r1","owners":[{"kind":"StatefulSet","namespace":"db","name":"mongo","readyHere":1,"ready":3,"desired":3}]}';
const LEDGER_1 =
  `{"format":1,"claims":[${CLAIM_1}],"progress":{"version":"v1.34.10-rke2r1","shortfalls":{"web/shop":1},"settledAt":{"etcd-plan":1798891100000},` +
  '"soaked":["canary-plan"],"unreadyBefore":["Deployment web/shop"],"snapshotTaken":false}}';
const WITH_SETTLED_OWNERS = `{"format":1,"claims":[${CLAIM_1}],"settledOwners":{"u1@1798891200000":["StatefulSet db/mongo"]}}`;
const SETTINGS_1 =
  '{"format":1,"paused":true,"stages":[{"plan":"server-plan","concurrency":1},{"plan":"canary-plan","concurrency":"10%","soakMs":60000}],' +
  '"verifyPlan":"verify-plan","settleMs":30000,"timeoutMs":1800000,"windows":[{"days":["monday"],"start":0,"end":86400,"timeZone":"UTC"}],' +
  '"blackouts":[{"from":"2027-12-24","to":"2027-12-24"}],"ignore":["ci/*"],"waiveStops":["etcd-3.5.26"],"waitFor":[{"apiVersion":"longhorn.io/v1beta2",' +
  '"kind":"Volume","plural":"volumes","where":{"path":"status.state","values":["attached"]},"field":{"path":"status.robustness","values":["healthy"]},' +
  '"allowNone":true}],"etcdSnapshot":false,"imagePullPolicy":"IfNotPresent"}';

/** All that a claim of format 1 says, but for the hash of a Job that SUC replaces. */
const RECORD_1 = { ...JSON.parse(CLAIM_1), format: undefined, hash: undefined };

const node = (uid: string, claim: string) =>
  toNode({ metadata: { name: 'server-1', uid, annotations: { 'rke2-upgrade/claim': claim } } });

test.each([
  [LEDGER_1, '0'],
  [WITH_SETTLED_OWNERS, '1'],
])('a ledger of format 1 opens whole, and is stored whole (case %#)', (text, settled) => {
  const { value } = readLedger(text) as any;
  const { node, uid, plan, version, at, alone, snapshotOf } = RECORD_1;
  expect(value).toEqual({
    format: 2,
    claims: [
      {
        node,
        uid,
        plan,
        version,
        at,
        alone,
        snapshotOf,
        step: 'drain',
        hadJob: true,
        settled,
        record: RECORD_1,
      },
    ],
    progress: JSON.parse(text).progress,
  });
  expect(readLedger(JSON.stringify(value))).toEqual({ kind: 'read', value });
});

test("so do its settings and a Node's claim", () => {
  expect(readSettings(SETTINGS_1)).toEqual({ kind: 'read', value: JSON.parse(SETTINGS_1) });
  expect(recordOn(node('u1', CLAIM_1))).toEqual(RECORD_1);
});

test.each([
  ['"settleMs":30000', '"settleMs":"30s"', /^settleMs: .*Expected number but received "30s"/],
  ['"concurrency":"10%"', '"concurrency":"all"', /^stages\.1\.concurrency: /],
  ['"UTC"', '"Mars/Olympus"', /^windows\.0\.timeZone: there is no such time zone/],
  ['"paused":true,', '', /^paused: /],
])('settings with %s changed to %s are refused by field', (right, wrong, problem) => {
  expect(readSettings(SETTINGS_1.replace(right, wrong))).toEqual({
    kind: 'damaged',
    problem: expect.stringMatching(problem),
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
  expect(readLedger(text).kind).toBe('damaged');
});

test('a later format is never taken for lost, which would overwrite it', () => {
  expect(readLedger('{"format":3}').kind).toBe('newer');
});

test('it is rebuilt from the claims on the Nodes, but not from those of a replaced Node', () => {
  const { claims } = rebuildLedger([node('u1', CLAIM_1), node('u2', CLAIM_1), node('u3', '{')]);
  expect(claims).toMatchObject([{ uid: 'u1', snapshotOf: 'v1.34.9-rke2r1', hadJob: true }]);
});

test('5,000 nodes at 25% are admitted at once, and no more than the ledger has room for at 100%', async () => {
  const nodes = [...servers(1, { version: NEW }), ...agents(5000)];
  const more = [ledgerObject([], { settledAt: { 'agent-plan': 1 } })];
  const claimsAt = async (concurrency: string) =>
    (await lookAt(sceneObjects({ nodes, more, props: { agents: { concurrency } } }))).state.ledger
      .claims.length;
  expect([await claimsAt('25%'), await claimsAt('100%')]).toEqual([1250, MOST_CLAIMS]);
});

test('the fullest ledger fits a ConfigMap, with 110 workloads a node and the longest names', () => {
  const [name, at] = ['n'.repeat(63), 1798891200000];
  const claim = {
    node: name,
    uid: 'u'.repeat(36),
    plan: name,
    version: 'v1.34.10-rke2r10',
    at,
    step: 'upgrade',
    drainFrom: at,
    settleFrom: at,
    hadJob: true,
    failedJobs: 3,
    retriedAt: at,
    settled: '1'.repeat(110),
  };
  const workloads = names(agents(100_000)).map((one) => `StatefulSet ${name}/${one}`);
  const counts = Object.fromEntries(withinRoom(workloads.map((one) => [one, 100_000])));
  const text = JSON.stringify({
    format: 2,
    claims: Array(MOST_CLAIMS).fill(claim),
    progress: {
      version: 'v',
      settledAt: {},
      soaked: [],
      shortfalls: counts,
      unreadyBefore: withinRoom(workloads),
    },
    comeBackMs: counts,
    sizes: counts,
  });
  expect(readLedger(text).kind).toBe('read');
  expect(text.length).toBeLessThan(1024 * 1024);
});

import { agents, servers } from '../../cluster/harness/nodes';
import {
  ADMITTED,
  ago,
  baseline,
  claimOf,
  HASH,
  jobObjects,
  ledgerObject,
  NOW,
  podObject,
  sceneObjects,
  type Scene,
} from '../../support/objects';
import { lookAt } from '../../support/sources';
import { find, NEW } from '../../support/synth';

const SETTLE_MS = 30_000;
const RUNNING_JOB = jobObjects('agent-plan', 'agent-1', { phase: 'Running' });
const applying = (objects) => find(objects, 'Plan', 'agent-plan').status.applying.push('agent-1');

function objectsWith(node: object, claim: object | undefined, scene: Partial<Scene> = {}) {
  const ledger = ledgerObject(claim ? [claimOf('agent-1', 'agent-plan', claim)] : [], {});
  const nodes = [...servers(1, { version: NEW }), ...agents(1, node)];
  return sceneObjects({ nodes, ...scene, more: [...(scene.more ?? []), ledger] });
}

/** What one look does about agent-1. */
function gistOf({ state, actions, holds, notices }) {
  const change = actions.find(
    ({ type, node }) => type === 'change-node' && node.name === 'agent-1',
  );
  const record = change?.annotations['rke2-upgrade/claim'];
  return {
    claim: state.ledger.claims[0],
    cordoned: change?.cordoned,
    admitted: change?.labels['rke2-upgrade/admitted'],
    record: record && JSON.parse(record),
    others: actions
      .map(({ type }) => type)
      .filter((type) => !['change-node', 'set-conditions'].includes(type)),
    hold: holds.get('agent-1'),
    said: notices.map(({ message }) => message).join(' '),
  };
}

const look = async (...scene: Parameters<typeof objectsWith>) =>
  gistOf(await lookAt(objectsWith(...scene)));

async function lookTwice(apartMs: number, ...scene: Parameters<typeof objectsWith>) {
  const objects = objectsWith(...scene);
  const { state } = await lookAt(objects, NOW - apartMs);
  return gistOf(await lookAt(objects, NOW, state.timers));
}

describe('the cordon', () => {
  test.each<[string, false | undefined, object, object, Partial<Scene>?]>([
    ['of a node that is back', false, { version: NEW }, {}],
    [
      'of a node that is back and still has its Job',
      undefined,
      { version: NEW },
      {},
      { more: RUNNING_JOB },
    ],
    ['of a node that is back and not Ready', undefined, { version: NEW, downFor: 5 }, {}],
    [
      "that an admin set after the gate's own was lifted",
      undefined,
      { version: NEW },
      { cordon: false },
    ],
    [
      'of a node that opts out in mid-restart',
      false,
      { labels: { 'rke2-upgrade': 'disabled' } },
      {},
      { more: RUNNING_JOB },
    ],
    ['for a target that was withdrawn', false, {}, { version: 'v1.35.7-rke2r1', hadJob: true }],
    [
      'of a node that was upgraded past the target by hand',
      false,
      { version: 'v1.34.11+rke2r1' },
      {},
    ],
    ['of a node that is restarting', undefined, { labels: ADMITTED }, {}, { more: RUNNING_JOB }],
  ])('%s is set to %s', async (_, cordoned, node, claim, scene = {}) => {
    expect((await look({ cordoned: true, ...node }, claim, scene)).cordoned).toBe(cordoned);
  });

  test("is no longer the gate's once someone has lifted it", async () => {
    expect((await look({ labels: ADMITTED }, {}, { more: RUNNING_JOB })).record.cordon).toBe(false);
  });

  test('is left out if the stage asks for none', async () => {
    const props = { agents: { cordon: false } };
    const gist = await look({}, { step: 'cordon', cordon: false }, { props });
    expect([gist.cordoned, gist.claim.step]).toEqual([undefined, 'upgrade']);
  });
});

describe('a gate that has been away', () => {
  const short = { workloads: [{ name: 'db', on: ['agent-1', 'server-1', 'server-1'], down: [1] }] };

  test.each<[string, string, string, Partial<Scene>]>([
    ['cordon', 'upgrade', 'nothing has changed', {}],
    ['cordon', 'settle', 'the rollout is now paused', { props: { paused: true } }],
    ['cordon', 'settle', 'a member has gone down', short],
    ['drain', 'upgrade', 'the rollout is now paused', { props: { paused: true } }],
    ['drain', 'drain', 'a member has gone down', short],
  ])('takes a claim from %s to %s if %s', async (step, next, _, scene) => {
    const { claim, admitted } = await look({ cordoned: true }, { step }, scene);
    expect([claim.step, Boolean(admitted)]).toEqual([next, next === 'upgrade']);
  });
});

describe('a claimed node gets no label', () => {
  const paused = { props: { paused: true } };

  test("under an admin's new cordon", async () => {
    const { claim } = await look({ cordoned: true }, { step: 'cordon', cordon: false });
    expect(claim.step).toBe('settle');
  });

  test('in a pause, long after its admission', async () => {
    const { claim } = await look(
      { cordoned: true },
      { step: 'drain', at: NOW - 2_000_000 },
      paused,
    );
    expect(claim.step).toBe('drain');
  });

  test('in a pause, by a ledger that is rebuilt', async () => {
    const objects = objectsWith({ cordoned: true }, { step: 'settle' }, paused);
    find(objects, 'ConfigMap', 'rke2-upgrade-ledger').data = {};
    expect(gistOf(await lookAt(objects))).toMatchObject({
      claim: { step: 'settle' },
      admitted: undefined,
    });
  });
});

describe('a Job', () => {
  const node = { cordoned: true, labels: ADMITTED };
  const message = '+ cp /opt/rke2 /host/usr/bin/rke2\ncp: Read-only file system\n';
  const [job, pod] = jobObjects('agent-plan', 'agent-1', {
    phase: 'Failed',
    state: { terminated: { exitCode: 1, message } },
  });
  const failed = {
    more: [{ ...job, status: { conditions: [{ type: 'Failed', status: 'True' }] } }, pod],
  };

  test('that has failed is started over, and its last words are kept', async () => {
    expect(await look(node, {}, failed)).toMatchObject({
      claim: { step: 'drain', failedJobs: 1 },
      admitted: null,
      record: { lastWords: 'cp: Read-only file system' },
    });
  });

  test.each<[number | undefined, string, number, object, Partial<Scene>]>([
    [1, 'has vanished', 10_000, node, { edit: applying }],
    [undefined, 'is being replaced by SUC', 1000, node, { edit: applying }],
    [undefined, 'SUC has yet to make', 60_000, node, {}],
    [
      undefined,
      'has completed and expired',
      60_000,
      { labels: { ...ADMITTED, 'plan.upgrade.cattle.io/agent-plan': HASH } },
      { edit: applying },
    ],
  ])('counts as failure %s if it %s', async (failedJobs, _, apartMs, state, scene) => {
    expect((await lookTwice(apartMs, state, {}, scene)).claim.failedJobs).toBe(failedJobs);
  });

  test.each([
    ['never appears', {}, 'SUC has made no Job for it', 'The controller is down'],
    [
      'has ended without a restart',
      { 'plan.upgrade.cattle.io/agent-plan': HASH },
      'still reports',
      "RKE2's log",
    ],
  ])('that %s halts the rollout with that cause', async (_, labels, reason, advice) => {
    const state = { labels: { ...ADMITTED, ...labels } };
    expect((await look(state, { at: NOW - 3_600_000 })).hold).toMatchObject({
      id: 'halted',
      reason: expect.stringContaining(reason),
      advice: expect.stringContaining(advice),
    });
  });

  test('is started again only once SUC has seen the node leave', async () => {
    const claim = { step: 'drain', failedJobs: 2, hadJob: true };
    expect((await look({ cordoned: true }, claim, { edit: applying })).admitted).toBeUndefined();
    expect((await look({ cordoned: true }, claim)).admitted).toBe('v1.34.10-rke2r1');
  });

  test('is not started a fourth time, until a person asks', async () => {
    const claim = { step: 'drain', failedJobs: 3, lastWords: 'no space' };
    expect(await look({ cordoned: true }, claim)).toMatchObject({
      admitted: undefined,
      hold: {
        id: 'halted',
        advice: 'Its Job last said: "no space".',
        commands: [{ args: ['rke2-rollout', 'retry', 'agent-1'] }, {}],
      },
    });
    const asked = await look(
      { cordoned: true, annotations: { 'rke2-upgrade/retry': 'now' } },
      claim,
    );
    expect([asked.claim.failedJobs, asked.hold]).toEqual([undefined, undefined]);
  });

  test.each<[string[], string, object, object]>([
    [[], 'may be swapping the binary for a withdrawn target', {}, { version: 'v1.35.7-rke2r1' }],
    [['delete-job'], 'has done its work', { version: NEW }, {}],
  ])('gets %j while it %s', async (others, _, state, claim) => {
    expect((await look(state, claim, { more: RUNNING_JOB })).others).toEqual(others);
  });
});

describe('a label with no claim', () => {
  test('is removed', async () => {
    expect(
      (await look({ labels: ADMITTED }, undefined, { props: { paused: true } })).admitted,
    ).toBeNull();
  });

  test('beside a record gets its claim back', async () => {
    const { record } = claimOf('agent-1', 'agent-plan');
    const annotations = { 'rke2-upgrade/claim': JSON.stringify({ format: 2, ...record }) };
    const { claim } = await look({ labels: ADMITTED, annotations }, undefined, {
      props: { paused: true },
    });
    expect(claim).toMatchObject({ node: 'agent-1', at: record.at, hadJob: true });
  });
});

describe('a drain', () => {
  const draining = (drain: object, more: any[], drainFrom = NOW - 50_000) =>
    look({ cordoned: true }, { step: 'drain', drainFrom }, { props: { agents: { drain } }, more });
  const web = (metadata = {}) => {
    const pod = podObject('web', 'agent-1', { owner: { kind: 'Job', name: 'web' } });
    return { ...pod, metadata: { ...pod.metadata, ...metadata } };
  };

  test.each<[string, string[], string, object, any[]]>([
    ['drain', ['drain-pod'], 'a pod', {}, [web()]],
    ['drain', [], 'a pod that is terminating', {}, [web({ deletionTimestamp: ago(20) })]],
    [
      'upgrade',
      [],
      'one that it need not wait for',
      { skipWaitForDeleteTimeout: '10s' },
      [web({ deletionTimestamp: ago(20) })],
    ],
    ['upgrade', [], 'one that came after the cordon', {}, [web({ creationTimestamp: ago(5) })]],
    [
      'upgrade',
      [],
      'the gate',
      {},
      [web({ labels: { 'app.kubernetes.io/name': 'rke2-upgrade-gate' } })],
    ],
    ['drain', [], 'a bare pod beside another', {}, [web(), podObject('bare', 'agent-1')]],
  ])('goes to %s with %j for %s', async (step, others, _, drain, pods) => {
    expect(await draining(drain, pods)).toMatchObject({ claim: { step }, others });
  });

  test('past its timeout halts the rollout, and goes on trying', async () => {
    expect((await draining({ timeout: '1m' }, [web()])).hold).toBeUndefined();
    expect(await draining({ timeout: '40s' }, [web()])).toMatchObject({
      hold: {
        id: 'halted',
        reason: expect.stringContaining('has taken over 40s, and default/web has not left'),
      },
      others: ['drain-pod'],
    });
  });
});

describe('settling', () => {
  const owners = [
    baseline('DaemonSet', 'cni'),
    baseline('StatefulSet', 'db'),
    baseline('StatefulSet', 'slow'),
  ];
  const withDown = (...down: string[]) => ({
    workloads: owners.map(({ kind, name }) => ({
      kind,
      name,
      on: ['agent-1'],
      down: down.includes(name) ? [0] : [],
    })),
  });
  const after = (ms: number, settled: string | undefined, ...down: string[]) =>
    lookTwice(
      ms,
      { version: NEW },
      { step: 'settle', cordon: false, owners, settled },
      withDown(...down),
    );

  test('takes the whole settle time, for a node and for a workload ahead of it', async () => {
    expect((await after(SETTLE_MS - 1, undefined)).claim).toMatchObject({ settled: undefined });
    expect((await after(SETTLE_MS, undefined, 'slow')).claim.settled).toBe('010');
    expect(await after(SETTLE_MS, undefined)).toMatchObject({
      claim: undefined,
      said: expect.stringContaining('agent-1 has settled'),
    });
  });

  test.each([
    ['slow', '010'],
    ['db', undefined],
    ['cni', undefined],
  ])('with %s down, leaves as settled: %s', async (down, settled) => {
    expect((await after(0, '010', 'slow', down)).claim.settled).toBe(settled);
  });
});

test("the verifying Job is renewed before Prometheus's stock alert for a long Job", async () => {
  const withJobOfAge = async (seconds: number) => {
    const [job] = jobObjects('verify-plan', 'server-1');
    job.metadata.creationTimestamp = ago(seconds);
    return (await look({}, undefined, { props: { paused: true }, more: [job] })).others;
  };
  expect([await withJobOfAge(3600), await withJobOfAge(7 * 3600)]).toEqual([[], ['delete-job']]);
});

test.each([
  ['is idle', true, {}],
  ["is making another node's Job", false, { labels: ADMITTED }],
])(
  'a Plan that lists a node with no Job, while SUC %s, is written to: %s',
  async (_, isWritten, node) => {
    const edit = (objects) => find(objects, 'Plan', 'agent-plan').status.applying.push('agent-9');
    const objects = objectsWith(node, {}, { edit });
    const { state } = await lookAt(objects, NOW - 10_000);
    const { actions } = await lookAt(objects, NOW, state.timers);
    expect(actions.some((action: any) => action.plan?.name === 'agent-plan')).toBe(isWritten);
  },
);

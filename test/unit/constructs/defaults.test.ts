import { parseControllerProps, parseRolloutProps } from '../../../lib/constructs/props/parse';
import { stagesOf } from '../../../lib/constructs/stage-list';
import { NEW } from '../../support/synth';

const DEFAULT_DRAIN = {
  when: 'always',
  force: false,
  ignoreDaemonSets: true,
  deleteEmptyDirData: true,
  disableEviction: false,
};

const configOf = (props = {}) => parseRolloutProps('upgrade', { version: NEW, ...props });

function poolStage(agents, own = {}) {
  const pool = { name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] }, ...own };
  const stages = stagesOf(configOf({ agents, pools: [pool] }));
  const { cordon, drain, concurrency } = stages.find(({ plan }) => plan === 'canary-plan');
  return { cordon, drain, concurrency };
}

test('a version alone gives a config with its defaults filled in', () => {
  expect(configOf()).toMatchObject({
    servers: { cordon: true, drain: false, concurrency: 1 },
    agents: { cordon: true, drain: false, concurrency: '10%' },
    gate: { settle: 30_000, timeout: 1_800_000 },
    etcdSnapshot: { retention: 5 },
    controller: { pollingInterval: 900_000, hostCertificates: false, debug: false },
    crd: true,
    imagePullPolicy: 'IfNotPresent',
  });
});

test.each([
  [{ gate: false }, { agents: { concurrency: 1 }, etcdSnapshot: false }],
  [{ controller: false }, { crd: false }],
  [{ controller: false, crd: true }, { crd: true }],
  [{ version: undefined, channel: 'stable' }, { controller: { hostCertificates: true } }],
  [{ etcdSnapshot: {} }, { etcdSnapshot: { retention: 5 } }],
  [{ window: {} }, { window: [{ start: 0, end: 86_400, timeZone: 'UTC' }] }],
  [
    { registry: 'registry.corp', images: { gate: 'other.corp/node:26' } },
    { images: { upgrade: 'registry.corp/rancher/rke2-upgrade', gate: 'other.corp/node:26' } },
  ],
])('%j gives %j', (props, expected) => {
  expect(configOf(props)).toMatchObject(expected);
});

test("a controller on its own mounts the host's certificates", () => {
  expect(parseControllerProps('controller', {}).hostCertificates).toBe(true);
});

describe('a pool', () => {
  test('takes what it does not set from agents', () => {
    expect(poolStage({ cordon: false })).toEqual({
      cordon: false,
      drain: false,
      concurrency: '10%',
    });
    expect(poolStage({ drain: { timeout: '1m' }, concurrency: 3 })).toEqual({
      cordon: true,
      drain: { ...DEFAULT_DRAIN, timeout: 60_000 },
      concurrency: 3,
    });
  });

  test('replaces the drain of agents as a whole', () => {
    expect(poolStage({ drain: { force: true } }, { drain: true }).drain).toEqual(DEFAULT_DRAIN);
  });

  test.each([
    [{ drain: true }, { cordon: false, drain: false, concurrency: 2 }],
    [{ cordon: false }, { cordon: true, drain: DEFAULT_DRAIN, concurrency: 2 }],
  ])('may contradict agents: %j by setting both cordon and drain', (agents, own) => {
    expect(poolStage(agents, own)).toEqual(own);
  });
});

import { inspect } from 'node:util';
import { InvalidPropsError } from '../../../lib';
import { NEW, synth } from '../../support/synth';

const pool = (name: string) => ({ name, nodeLabel: { key: 'tier', values: [name] } });
const KEY = '-----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY-----';

function errorOf(props): InvalidPropsError {
  try {
    synth({ version: NEW, ...props });
  } catch (error) {
    return error;
  }
  throw new Error('The props were accepted.');
}

test.each(
  [
    [{ version: '28.9' }, "version is '28.9': write the release in full, such as 'v1.28.9+rke2r1'"],
    [
      { version: 'v1.28.9' },
      "version is 'v1.28.9': write the release in full, such as 'v1.28.9+rke2r1'",
    ],
    [
      { version: 'v1.28.9+k3s1' },
      "that is a k3s version; use an RKE2 release such as 'v1.28.9+rke2r1'",
    ],
    [{ version: 'stable' }, "that is a channel; write channel: 'stable'"],
    [{ version: undefined }, 'version is missing: give version'],
    [{ channel: 'stable' }, "channel is 'stable': give version or channel, not both"],
    [
      { agents: { concurency: 2 } },
      "agents.concurency is 2: there is no such prop; did you mean 'concurrency'?",
    ],
    [
      { nodeSelector: { matchExpressions: [{ key: 'a', operator: 'Not', values: ['b'] }] } },
      "nodeSelector.matchExpressions[0].operator is 'Not': did you mean 'NotIn'?",
    ],
    [
      { nodeSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } },
      'In needs at least one value',
    ],
    [
      { nodeSelector: { matchLabels: { prototype: 'yes' } } },
      "put the key 'prototype' in matchExpressions",
    ],
    [{ maintenanceWindow: {} }, "did you mean 'window'?"],
    [{ name: 'prod' }, 'use one of version, channel'],
    [{ agents: { concurrency: 0 } }, 'agents.concurrency is 0: use a whole number from 1'],
    [{ servers: { concurrency: 2 } }, 'servers.concurrency is 2: use 1'],
    [
      { agents: { drain: { timeout: 600 } } },
      'agents.drain.timeout is 600: give a duration in h, m or s',
    ],
    [{ agents: { drain: true, cordon: false } }, 'agents.cordon is false: a drain always cordons'],
    [{ servers: { drain: {}, cordon: false } }, 'servers.cordon is false: a drain always cordons'],
    [
      { agents: { cordon: false }, pools: [{ ...pool('a'), drain: true }] },
      'pools[0].drain is true: a drain always cordons, but agents.cordon is false',
    ],
    [
      { agents: { drain: true }, pools: [pool('a'), { ...pool('b'), cordon: false }] },
      'pools[1].cordon is false: a drain always cordons',
    ],
    [
      { agents: { drain: true, cordon: false }, pools: [pool('a')] },
      'agents.cordon is false: a drain always cordons; set drain: false',
    ],
    [
      { agents: { maxWaiting: 5 } },
      'agents.maxWaiting is 5: this prop is gone and nothing takes its place; delete it',
    ],
    [{ pools: [{ ...pool('a'), maxWaiting: 5 }] }, 'pools[0].maxWaiting is 5: this prop is gone'],
    [
      { images: { upgrade: 'corp:5000/rke2-upgrade:v1' } },
      "images.upgrade is 'corp:5000/rke2-upgrade:v1': remove the tag",
    ],
    [{ images: { gate: 'corp:5000/node' } }, 'add a tag or a digest'],
    [{ namespace: 'System_Upgrade' }, "namespace is 'System_Upgrade': use at most 63 lower-case"],
    [{ registry: 'https://registry.corp' }, 'no scheme'],
    [{ caBundle: './ca.pem' }, "caBundle is './ca.pem': give the text of a PEM file"],
    [{ caBundle: KEY }, 'it holds a private key'],
    [{ caBundle: '-----BEGIN CERTIFICATE-----\nMIIB' }, 'certificate 1 is damaged or cut short'],
    [{ caBundle: 'x'.repeat(5 * 2 ** 20) }, 'the limit is 4 MiB'],
    [
      { proxy: { httpsProxy: 'http://me:hunter2@proxy' } },
      "proxy.httpsProxy is 'http://***@proxy': a login in a URL would be committed to Git",
    ],
    [
      { version: undefined, channel: 'stable', proxy: { httpProxy: 'http://proxy' } },
      'proxy.httpsProxy is missing: the controller uses only this one',
    ],
    [{ window: { start: '10pm' } }, "window.start is '10pm': use a 24-hour time"],
    [
      { window: [{ days: ['Saturday'] }] },
      "window[0].days[0] is 'Saturday': did you mean 'saturday'?",
    ],
    [{ window: { timeZone: 'Europe/Pariss' } }, 'use an IANA time zone'],
    [{ blackoutDates: ['2027-02-30'] }, "blackoutDates[0] is '2027-02-30'"],
    [
      { pools: [pool('agent')] },
      "pools[0].name is 'agent': another stage's Plan is already named agent-plan",
    ],
    [{ pools: [pool('a'), { ...pool('a'), name: 'b' }] }, 'earlier pools take all of these nodes'],
    [{ delay: '1m' }, 'use gate.settle, or set gate: false'],
    [{ gate: { settle: '1h' } }, 'make timeout longer than settle'],
    [{ gate: { waiveStops: ['etcd-3.5.25'] } }, "did you mean 'etcd-3.5.26'?"],
    [
      {
        gate: {
          waitFor: [{ apiVersion: 'v1', kind: 'Secret', field: { path: 'type', values: ['x'] } }],
        },
      },
      'never given access to Secrets',
    ],
    [
      { controller: false, proxy: { httpsProxy: 'http://proxy' } },
      'controller: false leaves as it is',
    ],
    [{ gate: false, pools: [pool('a')] }, 'this needs the gate'],
    [{ gate: false, paused: true }, 'paused is true: this needs the gate'],
    [{ gate: false, etcdSnapshot: true }, 'etcdSnapshot is true: this needs the gate'],
    [{ gate: false, blackoutDates: ['2027-12-24'] }, 'this needs the gate'],
    [{ gate: false, agents: { concurrency: '10%' } }, 'a percentage needs the gate'],
    [{ gate: false, window: [{}, {}] }, 'SUC takes one window'],
    [
      { gate: false, window: { days: ['saturday'], start: '22:00', end: '04:00' } },
      'SUC would open it in the early hours',
    ],
  ].map(([props, message]) => ({ props, message })),
)('refuses with: $message', ({ props, message }) => {
  const error = errorOf(props);
  expect(error.message).toContain(message);
  expect(error.faults).toHaveLength(1);
});

test('all faults come at once', () => {
  const error = errorOf({
    version: '1.30',
    chanel: 'stable',
    registy: 'x',
    agents: { concurrency: 0 },
    delay: '1m',
  });
  expect(error).toBeInstanceOf(InvalidPropsError);
  expect(error.faults.map(({ path }) => path.join('.')).sort()).toEqual([
    'agents.concurrency',
    'chanel',
    'delay',
    'registy',
    'version',
  ]);
});

test.each([
  [{ proxy: { httpsProxy: 'me:hunter2@proxy:3128' } }],
  [{ proxy: { httpsProxy: 'http://me:hunter2/x@y@proxy' } }],
  [{ proxy: { https: 'http://me:hunter2@proxy' } }],
  [{ proxy: 'http://me:hunter2@proxy' }],
  [{ channel: 'https://me:hunter2@corp/stable' }],
  [{ proxy: { httpsProxy: 'http://proxy', password: 'hunter2' } }],
  [{ caBundle: KEY }],
  [{ ca: [KEY] }],
])('the error for secret %# does not show it', (props) => {
  expect(inspect(errorOf(props))).not.toContain('hunter2');
});

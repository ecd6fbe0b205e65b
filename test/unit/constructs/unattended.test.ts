import { readPage } from '../../support/samples';
import { find, NEW, synth } from '../../support/synth';

const notify = [{ url: { secretName: 'slack', key: 'url' } }];
const gatePod = (props) =>
  find(synth({ version: NEW, ...props }), 'Deployment', 'rke2-upgrade-gate').spec.template.spec;
const variable = (props, name: string) =>
  gatePod(props).containers[0].env.find((one) => one.name === name)?.value;

test("the gate's NO_PROXY says in Node.js's syntax what the controller's says", () => {
  const proxy = {
    httpsProxy: 'http://proxy.corp:3128',
    noProxy: ['corp.example', '192.168.1.7/24'],
  };
  expect(variable({ notify, proxy }, 'NO_PROXY').split(',')).toEqual(
    expect.arrayContaining([
      'corp.example',
      '.corp.example',
      '192.168.1.0-192.168.1.255',
      '10.43.0.0-10.43.255.255',
    ]),
  );
  expect(variable({ proxy }, 'HTTPS_PROXY')).toBeUndefined();
});

test('with controller: false, the gate gets the CA bundle all the same', () => {
  const caBundle = readPage('apps/example-ca.pem');
  const objects = synth({ version: NEW, controller: false, notify, caBundle });
  expect(find(objects, 'ConfigMap', 'rke2-upgrade-ca-1').data).toEqual({
    'rke2-upgrade-ca-1.pem': caBundle,
  });
});

test.each([
  [
    { notify: [{ url: 'https://hooks.example/T000/s3cr3t' }] },
    /^(?![^]*s3cr3t)[^]*notify\[0\]\.url.*Secret/,
  ],
  [
    { notify: { url: 'https://hooks.example/T000/s3cr3t' } },
    /^(?![^]*s3cr3t)[^]*notify.*give a list/,
  ],
  [{ notify: [{ ...notify[0], format: 'slak' }] }, /did you mean 'slack'/],
  [{ hooks: { beforeNode: { image: 'tool' } } }, /hooks\.beforeNode\.image.*add a tag/],
  [
    { hooks: { afterNode: { image: 'tool:1', timeout: '1h' } } },
    /longer than gate\.timeout \(30m\)/,
  ],
  [{ hooks: { afterNode: { image: 'tool:1', env: { PORT: 80 } } } }, /env\.PORT.*in quotes/],
  [
    { hooks: { afterNode: { image: 'tool:1', env: { RKE2_UPGRADE_NODE: 'a' } } } },
    /the gate sets these/,
  ],
  [{ gate: false, servers: { approval: true } }, /servers\.approval.*needs the gate/],
  [{ gate: false, notify }, /notify.*needs the gate/],
])('%j is refused', (props, message) => {
  expect(() => synth({ version: NEW, ...props })).toThrow(message);
});

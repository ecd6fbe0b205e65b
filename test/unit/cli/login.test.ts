/** The ways in which kubectl reaches a cluster. The server refuses everyone, and notes who asked. */
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CHANNEL_HOST, serveBehindProxy } from '../../cluster/harness/channel';
import { CLI } from '../../support/synth';

const folder = mkdtempSync(join(tmpdir(), 'rke2-upgrade-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function loginsSeen(user: object, run = (command: string) => command, typed = '') {
  const seen: string[] = [];
  const { ca, proxyPort } = await serveBehindProxy((request, response) => {
    seen.push(request.headers.authorization);
    response.writeHead(401).end();
  }, 'me:pw');
  const cluster = {
    server: `https://${CHANNEL_HOST}`,
    'certificate-authority-data': Buffer.from(ca).toString('base64'),
  };
  const KUBECONFIG = join(folder, 'config');
  writeFileSync(
    KUBECONFIG,
    JSON.stringify({
      clusters: [{ name: 'a', cluster }],
      users: [{ name: 'a', user }],
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      'current-context': 'a',
    }),
  );
  const env = {
    PATH: process.env.PATH,
    KUBECONFIG,
    HTTPS_PROXY: `http://me:pw@127.0.0.1:${proxyPort}`,
  };
  const output = await new Promise<string>((resolve) => {
    const command = run(`${process.execPath} ${CLI} status`);
    execFile('sh', ['-c', command], { env }, (_, stdout, stderr) =>
      resolve(stdout + stderr),
    ).stdin.write(typed);
  });
  return { seen, output };
}

test('a tokenFile beside the kubeconfig is sent, through HTTPS_PROXY', async () => {
  writeFileSync(join(folder, 'token'), 'from-the-file\n');
  expect((await loginsSeen({ tokenFile: 'token' })).seen).toEqual(['Bearer from-the-file']);
});

test('on a terminal, a login plugin can ask a question', async () => {
  const script = `case $KUBERNETES_EXEC_INFO in *true*) ;; *) exit 1 ;; esac
    echo Password: >&2; read -r answer; echo "{\\"status\\": {\\"token\\": \\"$answer\\"}}"`;
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: 'sh',
    args: ['-c', script],
  };
  expect(
    await loginsSeen({ exec }, (command) => `script -qec '${command}' /dev/null`, 'typed\n'),
  ).toEqual({
    seen: ['Bearer typed'],
    output: expect.stringContaining('Password:'),
  });
});

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createGunzip } from 'node:zlib';
import { stringify } from 'yaml';
import { synthFleet } from '../../../lib/fleet';
import { parseYaml, ROOT } from '../../support/synth';
import { QUICK_GATE } from '../harness/drivers';

/** A Git repository with a fleet of two clusters, served on loopback. */
export async function serveRepository(folder: string) {
  mkdirSync(join(folder, 'clusters'), { recursive: true });
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
      cwd: folder,
      encoding: 'utf8',
    }).trim();
  git('init', '--initial-branch=main');
  const server = createServer((request, response) => {
    const advertises = request.method === 'GET';
    response.setHeader(
      'content-type',
      `application/x-git-upload-pack-${advertises ? 'advertisement' : 'result'}`,
    );
    if (advertises) response.write('001e# service=git-upload-pack\n0000');
    const child = spawn('git', [
      'upload-pack',
      '--stateless-rpc',
      ...(advertises ? ['--advertise-refs'] : []),
      folder,
    ]);
    (request.headers['content-encoding'] === 'gzip' ? request.pipe(createGunzip()) : request)
      .pipe(child.stdin)
      .on('error', () => undefined);
    child.stdout.pipe(response);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/clusters.git`;

  return {
    /** A shipped example, with nothing changed but the repository's address. */
    example: (file: string) =>
      parseYaml(
        readFileSync(join(ROOT, 'apps/gitops', file), 'utf8').replaceAll(
          'https://git.example.com/platform/clusters.git',
          url,
        ),
      ),
    commit(version: string, own: { staging?: object; production?: object } = {}): string {
      for (const name of ['staging', 'production'])
        writeFileSync(
          join(folder, 'clusters', `${name}.yaml`),
          stringify({ version, gate: QUICK_GATE, ...own[name] }),
        );
      synthFleet({ clusters: join(folder, 'clusters'), outdir: join(folder, 'dist') });
      git('add', '--all');
      git('commit', '--message', version);
      return git('rev-parse', 'HEAD');
    },
  };
}

export type Repository = Awaited<ReturnType<typeof serveRepository>>;

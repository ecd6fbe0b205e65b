import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { writeScript } from '../../cluster/harness/upgrade-image';
import { artifact, tagOf } from './artifacts';

export const REGISTRY_PORT = 5000;

const fileOf = (digest: string) => artifact('images/blobs', ...digest.split(':'));
const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

/** Serves the artifacts' images to one cluster's nodes, as a mirror would. */
export class Registry {
  /** Each manifest's descriptor, by `repository:tag`. */
  private readonly tags = new Map<string, any>();
  private readonly madeHere = new Map<string, Buffer>();
  private readonly server = createServer((request, response) => this.serve(request, response));

  constructor(private readonly folder: string) {
    for (const descriptor of readJson(artifact('images/index.json')).manifests) {
      const reference = descriptor.annotations['org.opencontainers.image.ref.name'];
      this.tags.set(reference.replace(/^(index\.)?docker\.io\//, ''), descriptor);
    }
  }

  async start(address: string): Promise<void> {
    await once(this.server.listen(REGISTRY_PORT, address), 'listening');
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  /** Gives the release a `program` that runs for long enough to look Ready, and then crashes. */
  breakRelease(release: string, program: string): void {
    const prefix = `rancher/hardened-kubernetes:${tagOf(release)}-`;
    const [tag, descriptor] = [...this.tags].find(([name]) => name.startsWith(prefix));
    const manifest = readJson(fileOf(descriptor.digest));
    const config = readJson(fileOf(manifest.config.digest));

    const path = `usr/local/bin/${program}`;
    writeScript(join(this.folder, path), 'sleep 5; exit 1');
    const layer = this.store(execFileSync('tar', ['-cC', this.folder, path]));
    config.rootfs.diff_ids.push(layer.digest);
    manifest.layers.push({
      mediaType: manifest.layers[0].mediaType.replace(/.gzip$/, ''),
      ...layer,
    });
    Object.assign(manifest.config, this.store(Buffer.from(JSON.stringify(config))));
    this.tags.set(tag, { ...descriptor, ...this.store(Buffer.from(JSON.stringify(manifest))) });
  }

  /** Serves a release's upgrade image under a later release's name, which is all that a host check sees of it. */
  pretend(release: string, asRelease: string): void {
    const nameOf = (one: string) => `rancher/rke2-upgrade:${tagOf(one)}`;
    this.tags.set(nameOf(asRelease), this.tags.get(nameOf(release)));
  }

  /** Stops serving an image, and returns the path of a tarball that has it, as for an air gap. */
  moveToTarball(name: string): string {
    const { config, layers } = readJson(fileOf(this.tags.get(name).digest));
    this.tags.delete(name);
    const [Config, ...Layers] = [config, ...layers].map(({ digest }) => digest.replace(':', '/'));
    mkdirSync(this.folder, { recursive: true });
    writeFileSync(
      join(this.folder, 'manifest.json'),
      JSON.stringify([{ Config, Layers, RepoTags: [name] }]),
    );
    const tarball = join(this.folder, 'images.tar');
    const blobs = ['-C', artifact('images/blobs'), Config, ...Layers];
    execFileSync('tar', ['-cf', tarball, '-C', this.folder, 'manifest.json', ...blobs]);
    return tarball;
  }

  private store(content: Buffer) {
    const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
    this.madeHere.set(digest, content);
    return { digest, size: content.length };
  }

  private serve({ url, method }: IncomingMessage, response: ServerResponse): void {
    const asked = /^\/v2\/(.+)\/(manifests|blobs)\/([\w.:-]+)/.exec(url);
    if (!asked) return void response.end('{}');
    const [, repository, kind, reference] = asked;
    const manifest =
      this.tags.get(`${repository}:${reference}`) ??
      [...this.tags.values()].find(({ digest }) => digest === reference);
    const digest = kind === 'blobs' ? reference : manifest?.digest;
    const content = this.madeHere.get(digest);
    const size =
      content?.length ?? (digest && statSync(fileOf(digest), { throwIfNoEntry: false })?.size);
    if (!size) return void response.writeHead(404).end();

    response.writeHead(200, {
      'content-length': size,
      'content-type': manifest?.mediaType ?? 'application/octet-stream',
      'docker-content-digest': digest,
    });
    if (content || method === 'HEAD') response.end(content);
    else createReadStream(fileOf(digest), { highWaterMark: 2 ** 22 }).pipe(response);
  }
}

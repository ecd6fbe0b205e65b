import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { decode, fileProblem, readText } from '../../files/text';
import type { RawObject } from '../../kube/shapes';
import { CannotRun } from '../cannot-run';
import { NotManifests, parseManifests, UnreadableText } from './manifest-text';

const LIMIT_MIB = 400;
const KUSTOMIZATION = /^kustomization(\.ya?ml)?$/i;

function explain(path: string, error: unknown): CannotRun {
  if (error instanceof CannotRun) return error;
  const line = error instanceof UnreadableText && error.line ? `:${error.line}` : '';
  return new CannotRun(`${path === '-' ? 'standard input' : path}${line}: ${fileProblem(error)}`);
}

/** Judging the files beside it would judge something else than what is applied. */
function refuseOverlay(path: string): void {
  const changes =
    /^(patch\w*|namespace|name(Prefix|Suffix)|components|replacements|images|helmCharts|transformers):|^\s*- +(\.\.\/|https?:)/m;
  if (changes.test(readText(path, LIMIT_MIB)))
    throw new Error(
      'it changes the manifests or takes in others: pipe `kubectl kustomize` in, with - for the file',
    );
}

function readFolder(folder: string, seen: Set<string>): RawObject[] {
  const names = readdirSync(folder).filter((name) => !/^(\.|node_modules$)/.test(name));
  return names.sort().flatMap((name) => {
    const path = join(folder, name);
    try {
      // A link may lead back up, or to a file that has been read already.
      const entry = statSync(path, { throwIfNoEntry: false });
      const isWanted =
        entry?.isDirectory() || /\.(ya?ml|json)$/i.test(name) || KUSTOMIZATION.test(name);
      if (!isWanted || seen.has(realpathSync(path))) return [];
      seen.add(realpathSync(path));
      if (entry?.isDirectory()) return readFolder(path, seen);
      if (!KUSTOMIZATION.test(name)) return parseManifests(readText(path, LIMIT_MIB));
      refuseOverlay(path);
      return [];
    } catch (error) {
      if (error instanceof NotManifests) return [];
      throw explain(path, error);
    }
  });
}

async function readPath(path: string): Promise<RawObject[]> {
  if (path === '-') return parseManifests(decode(await buffer(process.stdin)));
  if (statSync(path).isDirectory()) return readFolder(path, new Set([realpathSync(path)]));
  return parseManifests(readText(path, LIMIT_MIB));
}

/** The objects in files, in the files under a folder, or with `-` on standard input. */
export async function readManifests(paths: readonly string[]): Promise<RawObject[]> {
  const objects: RawObject[][] = [];
  for (const path of paths) {
    objects.push(
      await readPath(path).catch((error: unknown) => {
        throw explain(path, error);
      }),
    );
  }
  return objects.flat();
}

import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as yaml from 'js-yaml';
import { decode, fileProblem, hiddenSpace, readText } from '../../files/text';
import type { RawObject } from '../../kube/shapes';
import { CannotRun } from '../cannot-run';

const LIMIT_MIB = 400;

/** As kubectl reads YAML: `yes` and `off` are booleans and `<<` merges, but `19:00` and dates stay text. */
const KUBECTL_SCHEMA = yaml.CORE_SCHEMA.extend({
  implicit: [
    new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
    new yaml.Type('tag:yaml.org,2002:bool', {
      kind: 'scalar',
      resolve: (text: string) =>
        /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Tt]rue|TRUE|[Ff]alse|FALSE|[Oo]n|ON|[Oo]ff|OFF)$/.test(text),
      construct: (text: string) => /^(y|t|on)/i.test(text),
    }),
  ],
});

/** The API server reads `key:` with nothing after it as no key at all. */
function dropNulls(value: unknown, seen = new Set<unknown>()): void {
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  seen.add(value);
  for (const [key, child] of Object.entries(value)) {
    if (child === null) delete (value as Record<string, unknown>)[key];
    else dropNulls(child, seen);
  }
}

function objectsIn(document: unknown, inherited: object = {}): RawObject[] {
  if (document === null || document === undefined) return [];
  const { kind, apiVersion, items, metadata } = {
    ...inherited,
    ...document,
  } as Partial<RawObject> & { items?: unknown[] };
  if (typeof kind !== 'string')
    throw new Error('it has a document with no kind, which is not a Kubernetes object');
  if (kind.endsWith('List') && !metadata?.name)
    return (items ?? []).flatMap((item) =>
      objectsIn(item, { apiVersion, kind: kind.slice(0, -4) }),
    );
  if (metadata?.name === undefined) {
    if (kind === 'Plan') throw new Error('it has a Plan with no metadata.name');
    return [];
  }
  dropNulls(document);
  return [{ ...inherited, ...document } as RawObject];
}

export function parseManifests(text: string): RawObject[] {
  const documents = text.trimStart().startsWith('{')
    ? // The output of several `kubectl get -o json` in one file.
      text.split(/(?<=\})\n+(?=\{)/).map((value): unknown => JSON.parse(value))
    : yaml.loadAll(text, undefined, { schema: KUBECTL_SCHEMA, json: true });
  return documents.flatMap((document) => objectsIn(document));
}

function filesAt(path: string): string[] {
  if (path === '-' || !statSync(path).isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter(
      (entry) =>
        !/^(\.|kustomization\.|node_modules$)/.test(entry.name) &&
        (entry.isDirectory() || /\.(ya?ml|json)$/.test(entry.name)),
    )
    .flatMap(({ name }) => filesAt(join(path, name)))
    .sort();
}

function explain(path: string, error: unknown): CannotRun {
  const name = path === '-' ? 'standard input' : path;
  if (!(error instanceof yaml.YAMLException))
    return new CannotRun(`${name}: ${fileProblem(error)}`);
  const { line, message } = hiddenSpace(error.mark.buffer) ?? {
    line: error.mark.line + 1,
    message: error.reason,
  };
  return new CannotRun(`${name}:${line}: ${message}`);
}

/** The objects in files, in the files under a folder, or with `-` on standard input. */
export async function readManifests(paths: readonly string[]): Promise<RawObject[]> {
  const objects: RawObject[][] = [];
  let current = '';
  try {
    for (current of paths) {
      for (current of filesAt(current))
        objects.push(
          parseManifests(
            current === '-' ? decode(await buffer(process.stdin)) : readText(current, LIMIT_MIB),
          ),
        );
    }
  } catch (error) {
    throw explain(current, error);
  }
  return objects.flat();
}

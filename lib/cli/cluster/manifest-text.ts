/** From the text of one file to its Kubernetes objects. */
import { isMap, LineCounter, parseAllDocuments, visit, type Document, type ScalarTag } from 'yaml';
import { aliasProblem, valueOf } from '../../files/aliases';
import { hiddenSpace } from '../../files/text';
import type { RawObject } from '../../kube/shapes';
import { quoted } from '../../rules/wording';

/** YAML takes fifty times as long to read as JSON, and far more memory. */
const YAML_LIMIT_MIB = 20;

/** As kubectl reads YAML: `yes` and `off` are booleans, but `19:00` and dates stay text. */
const YES_OR_NO: ScalarTag = {
  tag: 'tag:yaml.org,2002:bool',
  default: true,
  test: /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/,
  resolve: (text) => /^(y|on)/i.test(text),
};

export class UnreadableText extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

/** It may be a chart's values or a package.json, which a folder can have beside its manifests. */
export class NotManifests extends UnreadableText {}

/** The API server reads `key:` with nothing after it as no key at all. */
function dropNulls(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) {
    if (child === null) delete (value as Record<string, unknown>)[key];
    else dropNulls(child);
  }
}

/** Their names end up in commands to paste, and no API server would have given these. */
function withSaneNames(object: RawObject): RawObject {
  const {
    kind = '',
    metadata: { name, namespace = '' },
  } = object;
  const isPasted = ['Plan', 'Node', 'Pod', 'Job', 'Deployment', 'ServiceAccount'].includes(kind);
  const odd = [name, String(namespace)].find((one) => isPasted && !/^(\w[-\w.]*)?$/.test(one));
  if (odd === undefined) return object;
  const fix = /\$|\{\{/.test(odd)
    ? 'expand its variable first'
    : "use letters, digits, '-' and '.'";
  throw new UnreadableText(
    `a ${kind} has ${quoted(odd.slice(0, 80))} as its name or namespace: ${fix}`,
  );
}

function objectsIn(document: unknown, inherited: object = {}): RawObject[] {
  if (document === null || document === undefined) return [];
  const object = { ...inherited, ...document } as Partial<RawObject> & {
    items?: unknown[];
    spec?: unknown;
  };
  const { kind, apiVersion, items, metadata } = object;
  if (typeof kind !== 'string') {
    const Problem = metadata || object.spec ? UnreadableText : NotManifests;
    throw new Problem('it has a document with no kind, which is not a Kubernetes object');
  }
  if (kind.endsWith('List') && !metadata?.name)
    return (items ?? []).flatMap((item) =>
      objectsIn(item, { apiVersion, kind: kind.slice(0, -4) }),
    );
  if (String(apiVersion).startsWith('upgrade.cattle.io/') && kind !== 'Plan')
    throw new UnreadableText(
      `upgrade.cattle.io has no kind ${quoted(kind.slice(0, 80))}: write Plan`,
    );
  dropNulls(object);
  const name: unknown = metadata?.name;
  if (typeof name === 'string') return [withSaneNames(object as RawObject)];
  if (name !== undefined)
    throw new UnreadableText(
      `a ${kind} has the name ${JSON.stringify(name)}, which is not text: put it in quotes`,
    );
  if (kind === 'Plan') throw new UnreadableText('it has a Plan with no metadata.name');
  return [];
}

/** YAML reads a template's `{{ x }}` as a map whose key is a map. */
function hasBracesAsKey(document: Document): boolean {
  let isFound = false;
  visit(document, { Pair: (_, { key }) => void (isFound ||= isMap(key)) });
  return isFound;
}

function yamlDocuments(text: string): unknown[] {
  if (text.length > YAML_LIMIT_MIB * 2 ** 20)
    throw new UnreadableText(
      `it is over the limit of ${YAML_LIMIT_MIB} MiB for YAML: save it with -o json`,
    );
  const lineCounter = new LineCounter();
  const options = {
    lineCounter,
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: 'error' as const,
  };
  return parseAllDocuments(text, { ...options, customTags: [YES_OR_NO] }).map((document) => {
    const [error] = document.errors;
    if (error) {
      const { line, message } = hiddenSpace(text) ?? {
        ...lineCounter.linePos(error.pos[0]),
        message: error.message,
      };
      throw new UnreadableText(message, line);
    }
    if (hasBracesAsKey(document)) throw new UnreadableText('it is a template: render it first');
    const problem = aliasProblem(document);
    if (problem)
      throw new UnreadableText(
        problem.message,
        lineCounter.linePos(problem.alias.range?.[0] ?? 0).line,
      );
    return valueOf(document);
  });
}

/** What people hand over by mistake, with the real cause. */
const MISTAKES: readonly [RegExp, string][] = [
  [
    /^\s*\{\{|[:-] +\{\{-? *(\.|include|toYaml|template)/m,
    'it is a template: pipe the output of `helm template` in, with - for the file',
  ],
  [
    /^(NAMESPACE +)?NAME {2,}[A-Z]/,
    "it is kubectl's table: save it with -o json, as in `kubectl get nodes -o json`",
  ],
  [
    /^Name: {2,}\S+\n(Roles|Namespace): /,
    'it is from `kubectl describe`: save `kubectl get` with -o json',
  ],
  [/^<{7} /m, 'it has the marks of a merge conflict: resolve that'],
];

export function parseManifests(text: string): RawObject[] {
  try {
    const documents = /^\s*\{\s*"/.test(text)
      ? // The output of several `kubectl get -o json` in one file.
        text.split(/(?<=\})\n+(?=\{)/).map((value): unknown => JSON.parse(value))
      : yamlDocuments(text);
    return documents.flatMap((document) => objectsIn(document));
  } catch (error) {
    const [, cause] = MISTAKES.find(([sign]) => sign.test(text)) ?? [];
    if (cause) throw new UnreadableText(cause);
    // JSON.parse quotes the text, which may be a Secret's.
    throw error instanceof SyntaxError
      ? new UnreadableText('it is not valid JSON, or was cut short')
      : error;
  }
}

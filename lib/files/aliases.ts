import { isAlias, isCollection, isNode, isPair, type Alias, type Document } from 'yaml';

/** However many aliases there are, they may add only so many values to a document. */
const MOST_ADDED_VALUES = 1_000_000;

export interface AliasProblem {
  readonly alias: Alias;
  readonly message: string;
}

/** Finds an alias that is inside its own anchor, or that makes the document explode, without expanding any. */
export function aliasProblem(document: Document): AliasProblem | undefined {
  /** By anchor: how many values it stands for, or undefined while they are being counted. */
  const sizes = new Map<string, number | undefined>();
  let added = 0;
  let problem: AliasProblem | undefined;

  function sizeOfAlias(alias: Alias): number {
    const { source: name } = alias;
    const size = sizes.get(name);
    added += size ?? 0;
    if (size === undefined) {
      const why = sizes.has(name)
        ? 'is inside its own anchor, which has no end'
        : 'has no anchor above it';
      problem ??= { alias, message: `the alias *${name} ${why}: write the value out` };
    } else if (added > MOST_ADDED_VALUES) {
      problem ??= {
        alias,
        message: `its aliases stand for over ${MOST_ADDED_VALUES.toLocaleString('en')} values: nest fewer of them`,
      };
    }
    return size ?? 0;
  }

  function sizeOf(node: unknown): number {
    if (isAlias(node)) return sizeOfAlias(node);
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    const anchor = isNode(node) ? node.anchor : undefined;
    if (anchor) sizes.set(anchor, undefined);
    let size = 1;
    for (const item of isCollection(node) ? node.items : []) size += sizeOf(item);
    if (anchor) sizes.set(anchor, size);
    return size;
  }

  sizeOf(document.contents);
  return problem;
}

/** For a document in which `aliasProblem` has found nothing. The library's own limit counts uses, and refuses harmless ones. */
export const valueOf = (document: Document): unknown => document.toJS({ maxAliasCount: -1 });

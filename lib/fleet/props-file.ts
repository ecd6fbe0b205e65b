import {
  isAlias,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
  type Document,
  type Node,
  type Scalar,
} from 'yaml';
import { isPlainObject } from '../constructs/props/combinators';
import type { Fault } from '../constructs/props/faults';
import { aliasProblem, valueOf } from '../files/aliases';
import { fileProblem, hiddenSpace, readText } from '../files/text';
import type { FileFault } from './faults';

/** Room for the largest `caBundle`. */
const LIMIT_MIB = 5;

export interface Place {
  readonly file: string;
  readonly line: number;
  /** How many steps of the path the file has. */
  readonly depth: number;
  /** The value as it was typed, if YAML reads it as a number: `1.30` would show as `1.3`. */
  readonly typedNumber?: string;
}

const isBlank = (node: unknown): boolean =>
  node === null || (isScalar(node) && node.value === null && node.source === '');

/** One YAML file of props, which remembers where each was written. */
export class PropsFile {
  readonly props: Readonly<Record<string, unknown>> = {};
  readonly faults: FileFault[] = [];
  private readonly lines = new LineCounter();
  private document?: Document;

  constructor(readonly file: string) {
    try {
      this.props = this.parse(readText(file, LIMIT_MIB));
    } catch (error) {
      this.faults.push({ file, message: fileProblem(error) });
    }
  }

  /** The line of the prop, or of the nearest one above it that the file has. */
  locate(path: Fault['path']): Place {
    let node: unknown = this.document?.contents;
    let place: Place = { file: this.file, line: 1, depth: 0 };
    for (const step of path) {
      if (isAlias(node) && this.document) node = node.resolve(this.document);
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step)
        : undefined;
      const item = isSeq(node) && typeof step === 'number' ? node.items[step] : undefined;
      if (!pair && !item) break;
      node = pair ? pair.value : item;
      const typedNumber =
        place.depth + 1 === path.length && isScalar(node) && typeof node.value === 'number'
          ? node.source
          : undefined;
      place = {
        file: this.file,
        line: this.lineOf(pair?.key ?? item),
        depth: place.depth + 1,
        typedNumber,
      };
    }
    return place;
  }

  private lineOf(node: unknown): number {
    return this.lines.linePos((node as Node).range?.[0] ?? 0).line;
  }

  private refuse(node: unknown, message: string): void {
    this.faults.push({ file: this.file, line: this.lineOf(node), message });
  }

  private parse(text: string): Record<string, unknown> {
    // The library's own check of keys is quadratic, and does not name the key.
    const documents = parseAllDocuments(text, {
      lineCounter: this.lines,
      merge: true,
      uniqueKeys: false,
      prettyErrors: false,
    });
    // What follows the first error is mostly its echo.
    const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
    if (error) {
      const fix = error.code === 'TAB_AS_INDENT' ? 'indent with spaces' : 'correct the YAML';
      this.faults.push({
        file: this.file,
        ...(hiddenSpace(text) ?? {
          line: this.lines.linePos(error.pos[0]).line,
          message: `${error.message}: ${fix}`,
        }),
      });
      return {};
    }
    const [document, second] = documents.filter(({ contents }) => !isBlank(contents));
    if (second)
      this.refuse(
        second.contents,
        'a second YAML document starts here: give each cluster a file of its own',
      );
    // A failed export leaves one too, and the cluster would lose its window without a word.
    if (!document) throw new Error('the file is empty: to set nothing, write {}');
    this.document = document;
    this.checkKeys(document);
    const problem = aliasProblem(document);
    if (problem) {
      this.refuse(problem.alias, problem.message);
      return {};
    }
    const props = valueOf(document);
    if (isPlainObject(props)) return props;
    this.refuse(
      document.contents,
      "this is not a map of props: write lines such as 'version: v1.34.10+rke2r1', with a space after the colon",
    );
    return {};
  }

  private checkKeys(document: Document): void {
    visit(document, {
      Map: (_, map) => {
        const seen = new Map<unknown, unknown>();
        for (const { key, value } of map.items) {
          const { source: name } = key as Scalar;
          if (seen.has(name))
            this.refuse(
              key,
              `${name} is a duplicate key, first given on line ${this.lineOf(seen.get(name))}: keep one`,
            );
          else seen.set(name, key);
          // Read as null, a `window:` whose lines are commented out would lift the default window.
          if (isBlank(value))
            this.refuse(
              key,
              `${name} has no value: give it one, delete the line, or write null to drop the default`,
            );
        }
      },
    });
  }
}

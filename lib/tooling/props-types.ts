import wrap from 'wrap-ansi';
import type { PropDoc, PropDocs } from './prop-docs';

const HEADER = `// Generated from lib/constructs/props/declarations by \`npm run generate\`. Do not edit.
import type { Duration } from 'cdk8s';
import type { Day } from '../../rules/schedule/window';

/** A cdk8s \`Duration\`, or a Go-style string such as \`'90s'\` or \`'1h30m'\`. */
export type DurationLike = Duration | string;`;

/** What fits into 100 columns between an indented comment's marks. Prettier wraps no comment. */
const COMMENT_WIDTH = 91;

function comment({ summary, byDefault }: PropDoc): string {
  const lines = wrap(summary, COMMENT_WIDTH).split('\n');
  if (byDefault) lines.push(`@default ${byDefault}`);
  if (lines.length === 1) return `/** ${summary} */`;
  return ['/**', ...lines.map((line) => ` * ${line}`), ' */'].join('\n');
}

const member = (prop: PropDoc): string =>
  `${comment(prop)}\nreadonly ${prop.name}${prop.required ? '' : '?'}: ${prop.type};`;

function declaration(name: string, props: readonly PropDoc[], bases: readonly string[]): string {
  const heritage = bases.length > 0 ? `extends ${bases.join(', ')}` : '';
  return `export interface ${name} ${heritage} {\n${props.map(member).join('\n')}\n}`;
}

/** The source of the public interfaces, not yet formatted. */
export function propsTypes(docs: PropDocs): string {
  const interfaces = new Map<string, string>();
  for (const [name, props] of docs) {
    const declaredIn = (owner: string) => props.filter(({ base = name }) => base === owner);
    const owners = new Set(props.map(({ base = name }) => base));
    const bases = [...owners].filter((owner) => owner !== name);
    interfaces.set(name, declaration(name, declaredIn(name), bases));
    for (const base of bases) interfaces.set(base, declaration(base, declaredIn(base), []));
  }
  return [HEADER, ...interfaces.values()].join('\n\n');
}

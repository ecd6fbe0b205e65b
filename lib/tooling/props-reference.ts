import type { PropDoc, PropDocs } from './prop-docs';

const INTRO = `# Props

Generated from \`lib/constructs/props/declarations\` by \`npm run generate\`.

The same props go in TypeScript and in a [fleet's files](fleets.md). A \`DurationLike\` is a cdk8s \`Duration\` or a
string such as \`'90s'\` or \`'1h30m'\`. A \`Day\` is an English weekday in lower case. Bad props throw an
\`InvalidPropsError\` that lists every fault with its path, its value and the fix.`;

function row({ name, type, required, summary, byDefault, nested }: PropDoc): string {
  const short = type.replaceAll('readonly ', '');
  const code = short.includes('`') ? `\`\` ${short} \`\`` : `\`${short}\``;
  const cells = [
    `\`${name}\``,
    nested ? `[${code}](#${nested.toLowerCase()})` : code,
    required ? 'required' : (byDefault ?? ''),
    summary,
  ];
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
}

function section(name: string, props: readonly PropDoc[]): string {
  const head = [`## ${name}`, '', '| Prop | Type | Default | Meaning |', '|---|---|---|---|'];
  return [...head, ...props.map(row)].join('\n');
}

export function propsReference(docs: PropDocs): string {
  const sections = [...docs].map(([name, props]) => section(name, props));
  return `${[INTRO, ...sections].join('\n\n')}\n`;
}

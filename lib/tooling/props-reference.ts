import type { PropDoc } from './prop-docs';

const INTRO = `# Props

Generated from \`lib/constructs/props/types.ts\` by \`npm run generate\`.

The same props go in TypeScript and in a [fleet's files](fleets.md). A \`DurationLike\` is a cdk8s \`Duration\` or a
string such as \`'90s'\` or \`'1h30m'\`. A \`Day\` is an English weekday in lower case. Bad props throw an
\`InvalidPropsError\` that lists every fault with its path, its value and the fix.`;

function row({ name, type, required, summary, byDefault, nested }: PropDoc): string {
  const code = type.includes('`') ? `\`\` ${type} \`\`` : `\`${type}\``;
  const cells = [
    `\`${name}\``,
    nested ? `[${code}](#${nested.toLowerCase()})` : code,
    required ? 'required' : (byDefault ?? ''),
    summary,
  ];
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
}

export function propsReference(docs: ReadonlyMap<string, readonly PropDoc[]>): string {
  // A Set visits what is added to it meanwhile, so each interface follows the first that names it.
  const reached = new Set(['RollingRke2UpgradeProps', 'SystemUpgradeControllerProps']);
  const sections: string[] = [];
  for (const name of reached) {
    const props = docs.get(name) ?? [];
    props.forEach(({ nested }) => nested && reached.add(nested));
    sections.push(
      [
        `## ${name}`,
        '',
        '| Prop | Type | Default | Meaning |',
        '|---|---|---|---|',
        ...props.map(row),
      ].join('\n'),
    );
  }
  return `${[INTRO, ...sections].join('\n\n')}\n`;
}

/** "a, b, c and 4 more": a message stays one line on a cluster of any size. */
export const someOf = (names: readonly string[], most = 3): string =>
  someNamed(names, (name) => name, most);

/** The same, with no name worked out for those that are left out. */
export function someNamed<T>(items: readonly T[], nameOf: (item: T) => string, most = 3): string {
  if (items.length <= most + 1) return items.map(nameOf).join(', ');
  return `${items.slice(0, most).map(nameOf).join(', ')} and ${items.length - most} more`;
}

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : 's'}`;

export const namesOf = (objects: readonly { readonly name: string }[]): string[] =>
  objects.map((object) => object.name);

/** Messages end up in CI logs. Takes a URL, with or without its scheme, or JSON that holds some. */
export const withoutLogin = (text: string): string =>
  text
    .replace(/(^|\/\/|")(?![a-z0-9]+:\/\/)[^"]*@(?!sha256:)/gi, '$1***@')
    .replace(/\?[^\s"]+/g, '?***');

/** A word for a pasted command. Names from a cluster need no quoting, but text from a file can be anything. */
export const shellWord = (word: string): string =>
  /^[-\w./=:,@+]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** Text from a cluster or a log, without the characters that a terminal would obey or that reorder a line. */
export const printable = (text: string): string =>
  text.replaceAll('\t', ' ').replace(/[^\P{Cc}\n]|\p{Bidi_Control}|\p{Surrogate}/gu, '\ufffd');

/** Someone else's words, which a reader must not take for ours. */
export const quoted = (text: string): string => JSON.stringify(printable(text));

/** Such as "2027-01-09 22:00:00 UTC". */
export const utc = (at: number): string =>
  `${new Date(at).toISOString().slice(0, 19).replace('T', ' ')} UTC`;

/** Kubernetes expands `$(NAME)` in a container's command and environment; doubling the `$` keeps it text. */
export const literal = (value: string): string => value.replaceAll('$', () => '$$');

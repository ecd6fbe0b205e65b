import { printable, someOf } from '../../rules/wording';

export interface Fault {
  readonly path: readonly (string | number)[];
  readonly value: unknown;
  readonly fix: string;
}

export const NO_SUCH_PROP = 'there is no such prop';

const LONGEST_VALUE = 80;
const MOST_KEYS = 5;

/** A URL's login, query and path can each be its password. So can whatever stands before an image's host. */
const withoutSecrets = (text: string): string =>
  text
    .replace(/^([a-z0-9]+:\/\/)?.*@(?!sha256:)/is, '$1***@')
    .replace(/(\/\/[^/?#]*[/?#]|\?|^hooks\.[^/]*\/).+/s, '$1***');

/** An error ends up in CI logs, so it shows only what cannot be a credential. */
function show(value: unknown, isPrivate: boolean): string {
  if (value === undefined) return 'missing';
  if (Array.isArray(value)) {
    const isPlain = value.every((one) => typeof one !== 'object') && value.length <= MOST_KEYS * 2;
    return isPlain
      ? `[${value.map((one) => show(one, isPrivate)).join(', ')}]`
      : `a list of ${value.length}`;
  }
  if (typeof value === 'object' && value !== null) {
    const { name = 'Object' } = (Object.getPrototypeOf(value) as object | null)?.constructor ?? {};
    return name === 'Object' ? `{${someOf(Object.keys(value), MOST_KEYS)}}` : `a ${name}`;
  }
  // No credential is so short a number.
  if (value === null || /^(true|false|\d{1,3})$/.test(JSON.stringify(value) ?? ''))
    return JSON.stringify(value);
  if (isPrivate) return "'***'";
  if (typeof value !== 'string')
    return typeof value === 'number' ? String(value) : `a ${typeof value}`;
  if (value.includes('-----BEGIN')) return `${value.length} characters of PEM`;
  const masked = withoutSecrets(value.slice(0, 10_000));
  const short = masked.length > LONGEST_VALUE ? `${masked.slice(0, LONGEST_VALUE)}...` : masked;
  return `'${JSON.stringify(short).slice(1, -1)}'`;
}

/** Whatever is given for these is a credential as often as not. */
const PRIVATE_PATH =
  /^(imagePullSecrets|notify(?!.*format$)|hooks\..*\.(env|command|args))|secret/i;

export function describeFault({ path, value, fix }: Fault, typed?: string): string {
  const name = path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`))
    .join('')
    .slice(1);
  const isPrivate = PRIVATE_PATH.test(name) || fix.startsWith(NO_SUCH_PROP);
  const shown = (!isPrivate && typed) || show(value, isPrivate);
  return printable(`${name || 'props'} is ${shown}: ${fix}`).replaceAll('\n', ' ');
}

/** Thrown at construction, with every fault at once. */
export class InvalidPropsError extends Error {
  declare readonly faults: readonly Fault[];

  constructor(construct: string, faults: readonly Fault[]) {
    super(
      [
        `Invalid props for ${construct}:`,
        ...faults.map((fault) => `  - ${describeFault(fault)}`),
      ].join('\n'),
    );
    // Not enumerable, or Node.js would print each fault a second time, with its value unmasked.
    Object.defineProperties(this, {
      name: { value: 'InvalidPropsError' },
      faults: { value: faults },
    });
  }
}

import type * as v from 'valibot';
import { withoutLogin } from '../../rules/wording';

export interface Fault {
  readonly path: readonly (string | number)[];
  readonly value: unknown;
  readonly fix: string;
}

const LONGEST_VALUE = 80;
/** No prop has such a name, but people try them. */
const SECRET_KEY = /(pass(word|wd)?|token|credentials?|auth|login|secret)$/i;

/** A webhook's URL is its password, and may be under any misspelt name. */
const URL_PATH = /((?:\/\/|hooks?\.)[^/"]*\/)[^"]+/g;
const PUBLIC_PATHS = ['channel', 'registry', 'images', 'proxy'];

export function schemaFaults(issues: readonly v.BaseIssue<unknown>[] = []): Fault[] {
  const faults = issues.map(({ path = [], input, message }) => ({
    path: path.map(({ key }) => key as string | number),
    // After a transform the issue's input is no longer what the user wrote.
    value: path.length > 0 ? path.at(-1)?.value : input,
    fix: message,
  }));
  return [
    ...new Map(faults.map((fault) => [`${fault.path.join('.')} ${fault.fix}`, fault])).values(),
  ];
}

/** An error ends up in CI logs, so it shows neither a login nor a key. */
function show(value: unknown, prop: string): string {
  if (value === undefined) return 'missing';
  const whole = typeof value === 'string' ? value : (JSON.stringify(value) ?? typeof value);
  if (whole.includes('-----BEGIN')) return `${whole.length} characters of PEM`;
  const start = whole.slice(0, 10_000);
  const safe = PUBLIC_PATHS.includes(prop) ? start : start.replace(URL_PATH, '$1***');
  const masked = safe.includes('@sha256:') ? safe : withoutLogin(safe);
  const short = masked.length > LONGEST_VALUE ? `${masked.slice(0, LONGEST_VALUE)}...` : masked;
  return typeof value === 'string' ? `'${JSON.stringify(short).slice(1, -1)}'` : short;
}

export function describeFault({ path, value, fix }: Fault, typed?: string): string {
  const name = path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`))
    .join('')
    .slice(1);
  const shown =
    SECRET_KEY.test(name) && value !== undefined
      ? "'***'"
      : (typed ?? show(value, String(path[0])));
  return `${name || 'props'} is ${shown}: ${fix}`;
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

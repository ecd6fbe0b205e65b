import * as v from 'valibot';

export interface Fault {
  readonly path: readonly (string | number)[];
  readonly value: unknown;
  readonly fix: string;
}

const LONGEST_VALUE = 80;

export function schemaFaults(issues: readonly v.BaseIssue<unknown>[] = []): Fault[] {
  const faults = issues.map(({ path = [], input, message }) => ({
    path: path.map(({ key }) => key as string | number),
    // After a transform the issue's input is no longer what the user wrote.
    value: path.length > 0 ? path.at(-1)?.value : input,
    fix: message,
  }));
  return [...new Map(faults.map((fault) => [`${fault.path.join('.')} ${fault.fix}`, fault])).values()];
}

/** An error ends up in CI logs, so it shows neither a login nor a key. */
function show(value: unknown): string {
  if (value === undefined) return 'missing';
  const whole = typeof value === 'string' ? value : JSON.stringify(value) ?? typeof value;
  if (whole.includes('-----BEGIN')) return `${whole.length} characters of PEM`;
  const masked = whole.includes('@sha256:') ? whole : whole.slice(0, 10_000).replace(/(^|\/\/|")(?![a-z0-9]+:\/\/)[^"]*@/gi, '$1***@');
  const short = masked.length > LONGEST_VALUE ? `${masked.slice(0, LONGEST_VALUE)}...` : masked;
  return typeof value === 'string' ? `'${JSON.stringify(short).slice(1, -1)}'` : short;
}

export function describeFault({ path, value, fix }: Fault, shown = show(value)): string {
  const name = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('').slice(1);
  return `${name || 'props'} is ${shown}: ${fix}`;
}

/** Thrown at construction, with every fault at once. */
export class InvalidPropsError extends Error {
  override readonly name = 'InvalidPropsError';

  constructor(construct: string, readonly faults: readonly Fault[]) {
    super([`Invalid props for ${construct}:`, ...faults.map((fault) => `  - ${describeFault(fault)}`)].join('\n'));
  }
}

import * as v from 'valibot';

export type Reading<T> =
  | { readonly kind: 'read'; readonly value: T }
  /** It belongs to a later release, and is never overwritten. */
  | { readonly kind: 'newer' }
  | { readonly kind: 'damaged'; readonly problem: string };

const versioned = v.pipe(v.string(), v.parseJson(), v.looseObject({ format: v.number() }));

/** Reads stored JSON by the schema for its format. The first schema is format 1's. */
export function readStored<T>(
  text: string | undefined,
  schemas: readonly v.GenericSchema<unknown, T>[],
): Reading<T> {
  const stored = v.safeParse(versioned, text);
  if (stored.success && stored.output.format > schemas.length) return { kind: 'newer' };
  const schema = stored.success ? schemas[stored.output.format - 1] : undefined;
  if (!schema) return { kind: 'damaged', problem: 'it is missing, or is not JSON with a format' };

  const result = v.safeParse(schema, stored.output);
  if (result.success) return { kind: 'read', value: result.output };
  const [issue] = result.issues;
  return { kind: 'damaged', problem: `${v.getDotPath(issue)}: ${issue.message}` };
}

/** Schema building blocks. Every message is the fix, and reads on from "<path> is <value>: ". */
import { closest, distance } from 'fastest-levenshtein';
import * as v from 'valibot';
import { NO_SUCH_PROP } from './faults';

/** valibot takes one for an object, and a Map for an empty one. */
export const isCollection = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && Symbol.iterator in value;

export const isPlainObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !isCollection(value);

export function suggestion(typed: string, known: readonly string[]): string {
  const lower = typed.toLowerCase();
  const nearest = closest(typed, known);
  const meant =
    known.find((name) => name.toLowerCase() === lower) ??
    (distance(lower, nearest.toLowerCase()) < Math.max(lower.length, nearest.length) / 2
      ? nearest
      : known.find((name) => name.length > 4 && lower.includes(name.toLowerCase())));
  return meant ? `did you mean '${meant}'?` : `use one of ${known.join(', ')}`;
}

/** An object that reports every unknown key, where `strictObject` stops at the first. */
export function closedObject<const Entries extends v.ObjectEntries>(
  entries: Entries,
  removedKeys: readonly string[],
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const known = Object.keys(entries);
  const expected = `give an object with ${known.length > 8 ? 'the props' : known.join(', ')}`;
  const schema = v.pipe(
    v.looseObject(entries, ({ path }) => (path ? 'it is required' : expected)),
    v.rawCheck(({ dataset: { value }, addIssue }) => {
      if (!isPlainObject(value)) return;
      for (const key of Object.keys(value).filter((name) => !known.includes(name))) {
        const path: [v.ObjectPathItem] = [
          { type: 'object', origin: 'key', input: value, key, value: value[key] },
        ];
        const message = removedKeys.includes(key)
          ? 'this prop is gone and nothing takes its place; delete it'
          : `${NO_SUCH_PROP}; ${suggestion(key, known)}`;
        addIssue({ input: value[key], path, message });
      }
    }),
  );
  return v.lazy((input) => (isCollection(input) ? v.never(expected) : schema));
}

/** A union that goes by the value's type, so that a fault is reported for the form that was meant. */
export function either<A extends v.GenericSchema, B extends v.GenericSchema>(
  isFirst: (input: unknown) => boolean,
  first: A,
  second: B,
): v.GenericSchema<unknown, v.InferOutput<A> | v.InferOutput<B>> {
  return v.lazy((input) => {
    // The generators ask with no input.
    if (input === undefined) return v.union([first, second]);
    return isFirst(input) ? first : second;
  });
}

export const flag = v.boolean('use true or false');

/** Options that can be switched off. `true` stands for their defaults. */
export function flagOr<Options extends object>(
  schema: v.GenericSchema<unknown, Options>,
): v.GenericSchema<unknown, Options | false> {
  let defaults: Options | undefined;
  const onOrOff = v.pipe(
    v.boolean('use true, false or an object of options'),
    v.transform((on) => on && (defaults ??= v.parse(schema, {}))),
  );
  return either(isPlainObject, schema, onOrOff);
}

export const list = <Schema extends v.GenericSchema>(item: Schema) => v.array(item, 'give a list');

export const filledList = <Schema extends v.GenericSchema>(item: Schema) =>
  v.pipe(list(item), v.minLength(1, 'give at least one'));

export const text = (pattern: RegExp, fix: string) => v.pipe(v.string(fix), v.regex(pattern, fix));

export const oneOf = <const Choices extends readonly string[]>(choices: Choices) =>
  v.picklist(choices, ({ input }) => suggestion(String(input), choices));

export const wholeNumber = (fix: string) =>
  v.pipe(v.number(fix), v.integer(fix), v.minValue(1, fix));

/** A value that `problemOf` finds nothing wrong with. */
export function vetted<Value>(
  problemOf: (value: Value) => string | undefined,
): v.RawCheckAction<Value> {
  return v.rawCheck<Value>(({ dataset, addIssue }) => {
    const problem = dataset.typed && !dataset.issues ? problemOf(dataset.value) : undefined;
    if (problem) addIssue({ message: problem });
  });
}

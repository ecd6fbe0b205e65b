/** Declares props. A declaration is a schema that also holds what `npm run generate` writes. */
import * as v from 'valibot';
import { closedObject } from './combinators';

interface PropText {
  readonly summary: string;
  /** The default in words, if it is no value or depends on other props. */
  readonly defaultText?: string;
}

export interface Declaration extends PropText {
  readonly required: boolean;
  /** As a user would write it. It is checked and converted like a given value. */
  readonly default?: unknown;
  /** The interface that declares the prop for those that extend it. */
  readonly base?: string;
}

export type Prop<Schema = v.GenericSchema> = Schema & { readonly declaration: Declaration };
export type Props = Readonly<Record<string, Prop>>;

/** What a schema adds to its public type. `v.pipe` keeps these from its first schema. */
export interface PublicType {
  readonly typeText?: string;
  readonly shape?: { readonly name: string; readonly props: Props };
}

type Filled<Schema extends v.GenericSchema> = v.GenericSchema<unknown, v.InferOutput<Schema>>;

export function required<Schema extends v.GenericSchema>(
  schema: Schema,
  { summary }: Pick<PropText, 'summary'>,
): Prop<Schema> {
  return { ...schema, declaration: { summary, required: true } };
}

export function optional<Schema extends v.GenericSchema>(
  schema: Schema,
  about: PropText & { readonly default: NonNullable<v.InferInput<Schema>> },
): Prop<Filled<Schema>>;
export function optional<Schema extends v.GenericSchema>(
  schema: Schema,
  about: PropText,
): Prop<v.OptionalSchema<Schema, undefined>>;
export function optional(
  schema: v.GenericSchema,
  about: PropText & { readonly default?: unknown },
): Prop {
  return { ...v.optional(schema, about.default), declaration: { ...about, required: false } };
}

/** An object of props, whose public type is the interface `name`. */
export function options<const Entries extends Props>(
  name: string,
  props: Entries,
  removedProps: readonly string[] = [],
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const publicType: PublicType = { shape: { name, props } };
  return { ...closedObject(props, removedProps), ...publicType };
}

/** Props to spread into several `options`, whose interfaces then extend the interface `base`. */
export function shared<const Entries extends Props>(base: string, props: Entries): Entries {
  const marked = Object.entries(props).map(([name, prop]) => [
    name,
    { ...prop, declaration: { ...prop.declaration, base } },
  ]);
  return Object.fromEntries(marked) as Entries;
}

/** For a value whose public type is not the one that its schema implies. */
export function typedAs<Schema extends v.GenericSchema>(typeText: string, schema: Schema): Schema {
  return { ...schema, typeText };
}

import type * as v from 'valibot';
import type { PublicType } from '../constructs/props/declare';

export interface TypeOfSchema {
  readonly text: string;
  /** The object that it takes, alone or in a list. */
  readonly shape?: PublicType['shape'];
}

type Schema = v.GenericSchema;
type KnownSchema =
  | v.StringSchema<undefined>
  | v.NumberSchema<undefined>
  | v.BooleanSchema<undefined>
  | v.LiteralSchema<string | number, undefined>
  | v.PicklistSchema<string[], undefined>
  | v.OptionalSchema<Schema, undefined>
  | v.ArraySchema<Schema, undefined>
  | v.RecordSchema<v.StringSchema<undefined>, Schema, undefined>
  | v.UnionSchema<Schema[], undefined>
  | v.LazySchema<Schema>;

const literal = (value: string | number): string =>
  typeof value === 'string' ? `'${value}'` : String(value);

function unionOf(schemas: readonly Schema[]): TypeOfSchema {
  const types = schemas.map(publicTypeOf);
  return {
    text: types.map(({ text }) => text).join(' | '),
    shape: types.find(({ shape }) => shape)?.shape,
  };
}

function listOf(item: Schema): TypeOfSchema {
  const { text, shape } = publicTypeOf(item);
  return { text: text.includes(' ') ? `readonly (${text})[]` : `readonly ${text}[]`, shape };
}

/** The TypeScript type of what a schema accepts. */
export function publicTypeOf(schema: Schema & PublicType): TypeOfSchema {
  if (schema.typeText) return { text: schema.typeText };
  if (schema.shape) return { text: schema.shape.name, shape: schema.shape };
  const known = schema as KnownSchema;
  switch (known.type) {
    case 'string':
    case 'number':
    case 'boolean':
      return { text: known.type };
    case 'literal':
      return { text: literal(known.literal) };
    case 'picklist':
      return { text: known.options.map(literal).join(' | ') };
    case 'optional':
      return publicTypeOf(known.wrapped);
    case 'array':
      return listOf(known.item);
    case 'record': {
      const { text, shape } = publicTypeOf(known.value);
      return { text: `Readonly<Record<string, ${text}>>`, shape };
    }
    case 'union':
      return unionOf(known.options);
    case 'lazy': {
      const inner = known.getter(undefined) as KnownSchema;
      // `either` has the plainer form last, and a type reads better with it first.
      return inner.type === 'union' ? unionOf(inner.options.toReversed()) : publicTypeOf(inner);
    }
    default:
      throw new Error(`A schema of the type ${schema.type} needs typedAs() for its public type.`);
  }
}

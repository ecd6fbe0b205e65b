import { toJsonSchema, type JsonSchema } from '@valibot/to-json-schema';
import { rolloutSchema } from '../constructs/props/declarations/rollout';
import { options } from '../constructs/props/declare';
import { EXTRAS } from '../fleet/extras';
import { readPropDocs, type PropDocs } from './prop-docs';
import { publicTypeOf } from './public-type';

const FILE_TYPE = 'ClusterFile';

/** Inlines every reference, and adds what the conversion cannot know: the summaries, and that unknown keys are refused. */
function forEditors(whole: JsonSchema, docs: PropDocs): JsonSchema {
  const rewrite = (
    schema: JsonSchema,
    typeName: string | undefined,
    merges: boolean,
  ): JsonSchema => {
    const { $ref, anyOf, items, properties, ...rest } = schema;
    if ($ref)
      return rewrite(whole.$defs?.[$ref.slice('#/$defs/'.length)] as JsonSchema, typeName, merges);
    if (anyOf) return { anyOf: anyOf.map((one) => rewrite(one as JsonSchema, typeName, merges)) };
    if (items)
      return { ...rest, items: rewrite(items as JsonSchema, typeName, false), default: undefined };
    if (!properties) return { ...rest, default: undefined };
    const described = Object.entries(properties).map(([name, prop]): [string, JsonSchema] => {
      const doc = docs.get(typeName ?? '')?.find((one) => one.name === name);
      if (!doc) throw new Error(`${typeName} declares no ${name}.`);
      const own = rewrite(prop as JsonSchema, doc.nested, merges);
      const description = doc.byDefault ? `${doc.summary} Default: ${doc.byDefault}.` : doc.summary;
      // Outside lists, a cluster's file may give a part of an object, or null.
      return [
        name,
        { description, ...(merges ? { anyOf: [...(own.anyOf ?? [own]), { type: 'null' }] } : own) },
      ];
    });
    return {
      type: 'object',
      additionalProperties: false,
      required: merges ? undefined : rest.required,
      properties: Object.fromEntries(described),
    };
  };
  return {
    $schema: whole.$schema,
    title: 'RollingRke2Upgrade props',
    ...rewrite(whole, FILE_TYPE, true),
  };
}

export function clusterSchema(): string {
  const file = options(FILE_TYPE, { ...publicTypeOf(rolloutSchema).shape?.props, ...EXTRAS });
  const whole = toJsonSchema(file, { typeMode: 'input', errorMode: 'ignore' });
  return `${JSON.stringify(forEditors(whole, readPropDocs([file])), undefined, 2)}\n`;
}

import type * as v from 'valibot';
import { controllerSchema } from '../constructs/props/declarations/controller';
import { rolloutSchema } from '../constructs/props/declarations/rollout';
import type { Declaration } from '../constructs/props/declare';
import { publicTypeOf } from './public-type';

export interface PropDoc {
  readonly name: string;
  readonly type: string;
  readonly required: boolean;
  readonly summary: string;
  readonly byDefault?: string;
  /** The interface that it takes, alone or in a list. */
  readonly nested?: string;
  /** The interface that declares it for those that extend it. */
  readonly base?: string;
}

/** Each interface's props, inherited ones too. An interface follows the first that names it. */
export type PropDocs = ReadonlyMap<string, readonly PropDoc[]>;

function describeDefault({ default: value, defaultText }: Declaration): string | undefined {
  if (defaultText !== undefined || value === undefined) return defaultText;
  if (typeof value === 'string') return `'${value}'`;
  const json = JSON.stringify(value);
  return json === '[]' || json === '{}' ? undefined : json;
}

export function readPropDocs(
  roots: readonly v.GenericSchema[] = [rolloutSchema, controllerSchema],
): PropDocs {
  const docs = new Map<string, PropDoc[]>();
  // A Set visits what is added to it meanwhile.
  const shapes = new Set(roots.map((root) => publicTypeOf(root).shape));
  for (const shape of shapes) {
    if (!shape) continue;
    if (docs.has(shape.name)) throw new Error(`Two different objects are named ${shape.name}.`);
    const props = Object.entries(shape.props).map(([name, prop]): PropDoc => {
      const { required, summary, base } = prop.declaration;
      const { text, shape: nested } = publicTypeOf(prop);
      shapes.add(nested);
      const byDefault = describeDefault(prop.declaration);
      return { name, type: text, required, summary, byDefault, nested: nested?.name, base };
    });
    docs.set(shape.name, props);
  }
  return docs;
}

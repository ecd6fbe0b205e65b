/** What a cluster's file may have beside the construct's props. */
import * as v from 'valibot';
import { filledList, list, oneOf, text } from '../constructs/props/combinators';
import { optional, options, required, typedAs } from '../constructs/props/declare';
import * as value from '../constructs/props/values';

const pointer = text(/^\//, "use a JSON pointer, such as '/spec/replicas'");

const operation = v.pipe(
  options('PatchOperation', {
    op: required(oneOf(['add', 'remove', 'replace', 'copy', 'move', 'test']), {
      summary: 'As in RFC 6902.',
    }),
    path: required(pointer, { summary: 'Where it acts.' }),
    from: optional(pointer, { summary: 'For `copy` and `move`.' }),
    value: optional(typedAs('unknown', v.unknown()), {
      summary: 'For `add`, `replace` and `test`.',
    }),
  }),
  v.check(({ op, from }) => !['copy', 'move'].includes(op) || from !== undefined, 'add from'),
  v.check(
    ({ op, value }) => !['add', 'replace', 'test'].includes(op) || value !== undefined,
    'add value',
  ),
);

const patch = options('Patch', {
  kind: required(text(/^[A-Z]\w*$/, "use a kind, such as 'Deployment'"), {
    summary: 'Of the objects to patch.',
  }),
  name: optional(value.objectName, { summary: 'Without it, every object of that kind.' }),
  operations: required(filledList(operation), { summary: 'A JSON patch.' }),
});

export const EXTRAS = {
  groups: optional(
    list(text(/^[-\w.]+$/, "use the name of a file among the groups, without '.yaml'")),
    {
      summary: 'Groups whose props apply over the defaults, in this order.',
    },
  ),
  labels: optional(value.labels, { summary: 'For every object.' }),
  patches: optional(list(patch), {
    summary: 'JSON patches. Those of the defaults, the groups and the cluster add up.',
  }),
  caBundleFile: optional(text(/\S/, 'give a path'), {
    summary: 'A file to take `caBundle` from, relative to this one.',
  }),
};

export const extrasSchema = options('ClusterFile', EXTRAS);
export type Extras = v.InferOutput<typeof extrasSchema>;
export type Patch = v.InferOutput<typeof patch>;

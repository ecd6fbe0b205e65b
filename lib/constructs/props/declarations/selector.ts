import * as v from 'valibot';
import { OPERATORS, valuesProblem } from '../../../rules/selector';
import { list, oneOf, vetted } from '../combinators';
import { optional, options, required } from '../declare';
import * as value from '../values';

const requirement = v.pipe(
  options('LabelRequirement', {
    key: required(value.labelKey, { summary: "The label's key." }),
    operator: required(oneOf(OPERATORS), { summary: 'How to test it.' }),
    values: optional(list(value.labelValue), { summary: 'The values for `In` and `NotIn`.' }),
  }),
  vetted((given) => valuesProblem(given)),
);

export const selector = options('LabelSelector', {
  matchLabels: optional(value.labels, {
    summary: 'Labels that must all be present with these values.',
  }),
  matchExpressions: optional(list(requirement), { summary: 'Requirements that must all be met.' }),
});

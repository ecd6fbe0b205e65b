import type { Labels, Requirement, Selector } from './model';

export const OPERATORS = ['In', 'NotIn', 'Exists', 'DoesNotExist'] as const;

export function requirementsOf(selector: Selector): Requirement[] {
  const equalities = Object.entries(selector.matchLabels ?? {}).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...(selector.matchExpressions ?? [])];
}

export function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    default:
      return false;
  }
}

/** As in Kubernetes, an empty selector matches everything and an absent one nothing. */
export function matches(selector: Selector | undefined, labels: Labels): boolean {
  if (!selector) return false;
  for (const key in selector.matchLabels) {
    if (labels[key] !== selector.matchLabels[key]) return false;
  }
  return selector.matchExpressions?.every((requirement) => meets(labels, requirement)) ?? true;
}

/** The form that `kubectl -l` and the API take. */
export function formatRequirement({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  if (operator === 'In' && values.length === 1) return `${key}=${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
}

export const formatSelector = (selector: Selector): string =>
  requirementsOf(selector).map(formatRequirement).join(',');

/** What is wrong with the values of a requirement whose operator is valid. */
export function valuesProblem({ operator, values = [] }: Requirement): string | undefined {
  const takesValues = operator === 'In' || operator === 'NotIn';
  if (takesValues === values.length > 0) return undefined;
  return takesValues ? `${operator} needs at least one value` : `${operator} takes no values`;
}

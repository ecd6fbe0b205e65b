import type { Hold } from '../hold';
import type { AnyObject, ClusterView } from '../model';
import { formatSelector } from '../selector';
import type { FieldTest, Precondition } from '../state/settings';

function fieldOf(object: AnyObject, path: string): string | undefined {
  const value = path
    .split('.')
    .reduce<unknown>(
      (parent, key) => (parent as Record<string, unknown> | undefined)?.[key],
      object,
    );
  return typeof value === 'string' || value === undefined ? value : JSON.stringify(value);
}

const passes = (object: AnyObject, { path, values }: FieldTest): boolean =>
  values.some((value) => value === fieldOf(object, path));

function shortcoming(
  object: AnyObject,
  { condition, field, where }: Precondition,
): string | undefined {
  if (where && !passes(object, where)) return undefined;
  if (field && !passes(object, field))
    return `has ${field.path} ${fieldOf(object, field.path) ?? 'unset'}, not ${field.values.join(' or ')}`;
  const status = object.status?.conditions?.find(({ type }) => type === condition?.type)?.status;
  return condition && status !== condition.status
    ? `has ${condition.type}=${status ?? 'unset'}, not ${condition.status}`
    : undefined;
}

export function unmetPrecondition(view: ClusterView, precondition: Precondition): Hold | undefined {
  const { apiVersion, kind, plural, namespace, name, selector, allowNone } = precondition;
  const objects = view.objects(precondition);
  if (!objects)
    return {
      id: 'wait-for',
      reason: `gate.waitFor names ${plural} in ${apiVersion}, which this cluster does not have.`,
      remedy: 'Install it, or correct gate.waitFor.',
    };
  if (objects.length === 0 && !allowNone) {
    const sought = [
      kind,
      name && `named ${name}`,
      selector && `with ${formatSelector(selector)}`,
      namespace && `in ${namespace}`,
    ]
      .filter(Boolean)
      .join(' ');
    return {
      id: 'wait-for',
      reason: `gate.waitFor finds no ${sought}.`,
      remedy: 'Create it, or correct gate.waitFor.',
    };
  }
  for (const object of objects) {
    const problem = shortcoming(object, precondition);
    const path = [object.metadata.namespace, object.metadata.name].filter(Boolean).join('/');
    if (problem)
      return {
        id: 'wait-for',
        reason: `${kind} ${path} ${problem}.`,
        remedy: 'Waiting for that to change, as gate.waitFor asks.',
      };
  }
  return undefined;
}

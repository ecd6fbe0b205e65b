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

function describeQuery({ kind, name, selector, namespace }: Precondition): string {
  const parts = [
    kind,
    name && `named ${name}`,
    selector && `with ${formatSelector(selector)}`,
    namespace && `in ${namespace}`,
  ];
  return parts.filter(Boolean).join(' ');
}

export function unmetPrecondition(view: ClusterView, precondition: Precondition): Hold | undefined {
  const { apiVersion, kind, plural, allowNone } = precondition;
  const answer = view.query(precondition);
  if (answer.kind === 'unreadable') {
    return {
      id: 'api',
      reason: `the ${plural} that gate.waitFor names cannot be read (${answer.why}).`,
      advice: 'Trying again.',
    };
  }
  if (answer.kind === 'no-such-kind') {
    return {
      id: 'wait-for',
      reason: `gate.waitFor names ${plural} in ${apiVersion}, which this cluster does not have.`,
      advice: 'Install it, or correct gate.waitFor.',
      needsPerson: true,
    };
  }
  if (answer.objects.length === 0 && !allowNone) {
    return {
      id: 'wait-for',
      reason: `gate.waitFor finds no ${describeQuery(precondition)}.`,
      advice: 'Create it, or correct gate.waitFor.',
      needsPerson: true,
    };
  }
  for (const object of answer.objects) {
    const problem = shortcoming(object, precondition);
    if (!problem) continue;
    const { namespace, name } = object.metadata;
    return {
      id: 'wait-for',
      blocker: { kind, namespace, name },
      reason: `${kind} ${namespace ? `${namespace}/` : ''}${name} ${problem}.`,
      advice: 'Waiting for that to change, as gate.waitFor asks.',
    };
  }
  return undefined;
}

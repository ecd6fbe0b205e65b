/** Does to a cluster's objects what pasting a fix would. */
import { parse } from 'yaml';
import type { Finding } from '../../../lib/cli/finding';

const KINDS = {
  node: 'Node',
  namespace: 'Namespace',
  clusterrolebinding: 'ClusterRoleBinding',
  podsecuritypolicy: 'PodSecurityPolicy',
};
const LABEL_VALUE = /^(\w([-\w.]{0,61}\w)?)?$/;

function runKubectl(objects: any[], [verb, ...args]: string[]): boolean {
  const [kind, ...rest] = verb === 'uncordon' ? ['node', ...args] : args;
  if (!['label', 'uncordon', 'delete'].includes(verb)) return false;
  const targets = objects.filter(
    (one) => one.kind === KINDS[kind] && rest.includes(one.metadata.name),
  );
  expect(targets).not.toEqual([]);
  for (const target of targets) {
    if (verb === 'delete') objects.splice(objects.indexOf(target), 1);
    if (verb === 'uncordon') target.spec.unschedulable = false;
    for (const [key, value] of rest
      .filter((word) => word.includes('='))
      .map((word) => word.split('='))) {
      expect(value).toMatch(LABEL_VALUE);
      target.metadata.labels = { ...target.metadata.labels, [key]: value };
    }
  }
  return true;
}

/** The Plans that the finding names. */
function plansOf(objects: any[], { plan, cause }: Finding) {
  const plans = objects.filter(({ kind }) => kind === 'Plan');
  const named = plans.filter(({ metadata: { name } }) =>
    plan ? name === plan : cause.split(/[ ,]/).includes(name),
  );
  return named.length > 0 ? named : plans;
}

/** Where each key that a fix gives belongs, if not in the spec itself. */
const PLACES = {
  timeout: ({ spec }) => spec.drain,
  image: ({ spec }) => spec.upgrade,
  namespace: ({ metadata }) => metadata,
};
/** These are props of the construct, or need a person to choose what they replace. */
const NOT_FOR_A_PLAN = [
  'second-controller',
  'skipped-minor',
  'etcd-stop',
  'kubelet-skew',
  'master-label',
  'no-plans',
];

/** False if there is nothing to paste, or it only looks. */
export function withPasted(objects: any[], finding: Finding): boolean {
  const { paste, id } = finding;
  if (!paste || NOT_FOR_A_PLAN.includes(id)) return false;
  if (paste.startsWith('kubectl ')) return runKubectl(objects, paste.split(' ').slice(1));
  const isOurs = JSON.stringify(objects).includes('rke2-upgrade/admitted');
  if (isOurs) return false;

  const value = parse(paste);
  for (const plan of value.version
    ? objects.filter(({ kind }) => kind === 'Plan')
    : plansOf(objects, finding)) {
    if (Array.isArray(value)) (plan.spec.nodeSelector.matchExpressions ??= []).push(...value);
    else Object.assign(PLACES[Object.keys(value)[0]]?.(plan) ?? plan.spec, value);
  }
  return true;
}

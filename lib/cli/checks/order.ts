/** What goes wrong only between Plans: who waits for whom, and who restarts together. */
import { createHash } from 'node:crypto';
import type { Node, Plan } from '../../rules/model';
import { CONTROL_PLANE_LABEL, ETCD_LABEL, planLabel } from '../../rules/names';
import { isServer } from '../../rules/nodes/roles';
import { cordons, isGated, targetOf } from '../../rules/rollout/stages';
import { requirementsOf } from '../../rules/selector';
import { isBehind } from '../../rules/versions/route';
import { namesOf, someOf } from '../../rules/wording';
import { finding, type Finding } from '../finding';
import type { Subject } from '../subject';

const SERVER_LABELS = [CONTROL_PLANE_LABEL, ETCD_LABEL, 'node-role.kubernetes.io/master'];

/** By its nodes, or where it has none that we know of, by its selector. */
export function isForServers(plan: Plan, subject: Subject): boolean {
  const nodes = subject.nodesOf(plan);
  if (nodes.length > 0) return nodes.every(isServer);
  return requirementsOf(plan.spec.nodeSelector ?? {}).some(
    ({ key, operator, values = ['true'] }) =>
      SERVER_LABELS.includes(key) && ['In', 'Exists'].includes(operator) && values.includes('true'),
  );
}

/** The names that RKE2's own `prepare` is given. One is undefined where it is given none. */
export function awaitedBy({ spec }: Plan): (string | undefined)[] {
  const { image = '', command = [], args = [] } = spec.prepare ?? {};
  if (!image.includes('rke2-upgrade')) return [];
  return [...[...command, ...args].join(' ').matchAll(/\bprepare(?: +([-\w.]+))?/g)].map(
    ([, name]) => name,
  );
}

/** Directly, or through others. */
function waitsFor(plan: Plan, other: Plan, { plans }: Subject): boolean {
  const reached = new Set<Plan>();
  const visit = (from: Plan): void => {
    for (const next of plans.filter(
      (one) => one.namespace === from.namespace && awaitedBy(from).includes(one.name),
    )) {
      if (reached.has(next)) continue;
      reached.add(next);
      visit(next);
    }
  };
  visit(plan);
  return reached.has(other);
}

/** The step that has this Plan wait for the servers. A Plan for servers gets none. */
export function prepareFor(plan: Plan, subject: Subject): string | undefined {
  if (isForServers(plan, subject)) return undefined;
  const servers = subject.plans.findLast(
    (one) => one.namespace === plan.namespace && isForServers(one, subject),
  );
  const image = plan.spec.upgrade?.image?.replace(/^[^/]*@/, '') ?? 'rancher/rke2-upgrade';
  return `prepare: ${JSON.stringify({ image, args: ['prepare', servers?.name ?? 'server-plan'] })}`;
}

/** SUC runs a Job on each node that lacks the Plan's hash, whatever version it has. */
export function nodesWithJobDue(plan: Plan, subject: Subject): Node[] {
  const { version, serviceAccountName = '' } = plan.spec;
  const hash =
    plan.latestHash ??
    createHash('sha224')
      .update(`${version?.replace('+', '-') ?? plan.latestVersion}${serviceAccountName}`)
      .digest('hex');
  return subject.nodesOf(plan).filter(({ labels }) => labels[planLabel(plan.name)] !== hash);
}

function* cycles(plans: readonly Plan[], subject: Subject): Iterable<Finding> {
  for (const plan of plans) {
    const partners = plans.filter(
      (other) => other !== plan && waitsFor(plan, other, subject) && waitsFor(other, plan, subject),
    );
    if (partners.length === 0) continue;
    const paste = prepareFor(plan, subject);
    const cause = `${plan.name} and ${someOf(namesOf(partners))} wait for each other, for ever.`;
    yield finding(
      'prepare-cycle',
      cause,
      paste ? `Give ${plan.name} this step:` : `Remove the prepare step of ${plan.name}.`,
      { plan, paste },
    );
  }
}

function* agentsFirst(plans: readonly Plan[], subject: Subject): Iterable<Finding> {
  const hasServerPlan = plans.some((plan) => isForServers(plan, subject));
  for (const plan of plans.filter(
    (one) => hasServerPlan && !one.spec.prepare && !isForServers(one, subject),
  )) {
    const nodes = subject.nodesOf(plan);
    if (nodes.some(isServer) || (subject.has('nodes') && nodes.length === 0)) continue;
    const cause = `Nothing keeps ${plan.name} behind the servers, so a kubelet can get ahead of the API server.`;
    yield finding('agents-wait-for-nobody', cause, 'Add to its spec:', {
      plan,
      paste: prepareFor(plan, subject),
    });
  }
}

function* serversTogether(plans: readonly Plan[], subject: Subject): Iterable<Finding> {
  const hasServers = (plan: Plan): boolean =>
    (subject.has('nodes') ? subject.nodesOf(plan).length > 0 : true) && isForServers(plan, subject);
  const ofServers = plans.filter(hasServers);
  const isOrdered = (a: Plan, b: Plan): boolean =>
    waitsFor(a, b, subject) || waitsFor(b, a, subject);
  const sideBySide = ofServers.filter((plan) =>
    ofServers.some((other) => other !== plan && !isOrdered(plan, other)),
  );
  if (sideBySide.length > 0) {
    const cause = `${someOf(namesOf(sideBySide))} each restart a server and none waits for another, which can cost etcd its quorum.`;
    yield finding(
      'servers-together',
      cause,
      'Put all servers in one Plan, with a concurrency of 1.',
    );
  }
  for (const plan of subject.has('nodes')
    ? []
    : ofServers.filter(({ spec }) => (spec.concurrency ?? 0) > 1)) {
    const cause = `${plan.name} restarts ${plan.spec.concurrency} servers at once, which can cost etcd its quorum.`;
    yield finding('servers-together', cause, 'Set in its spec:', { plan, paste: 'concurrency: 1' });
  }
}

/** A Plan that patches the OS and takes its nodes out of service is about to reboot them. */
function* otherPlans(stock: readonly Plan[], subject: Subject): Iterable<Finding> {
  const serversDue = (plan: Plan): Node[] => nodesWithJobDue(plan, subject).filter(isServer);
  const restarting = stock.filter((plan) => serversDue(plan).length > 0);
  for (const plan of subject.otherPlans.filter(cordons)) {
    const servers = serversDue(plan);
    const atOnce = Math.min(plan.spec.concurrency ?? 0, servers.length);
    if (atOnce > 1) {
      const cause = `${plan.name} takes ${atOnce} servers away at once, which can cost etcd its quorum.`;
      yield finding('servers-together', cause, 'Give the servers a Plan of their own, with:', {
        plan,
        paste: 'concurrency: 1',
      });
    } else if (atOnce > 0 && restarting[0] && subject.nodes.filter(isServer).length > 1) {
      const cause = `${plan.name} and ${restarting[0].name} both have servers to do, and can each take one away at the same time.`;
      yield finding(
        'servers-together',
        cause,
        'Let one finish before you apply the other. exclusive only keeps two Jobs off one node.',
      );
    }
  }
}

function* needlessJobs(plan: Plan, subject: Subject): Iterable<Finding> {
  const target = targetOf(plan);
  const nodes =
    target && plan.spec.drain
      ? nodesWithJobDue(plan, subject).filter(
          (node) => !isBehind(node, target) && !plan.applying.includes(node.name),
        )
      : [];
  if (nodes.length === 0) return;
  const cause = `${plan.name} would drain ${someOf(namesOf(nodes))}, which has the version already: SUC goes by a label of its own.`;
  yield finding(
    'needless-drain',
    cause,
    'Apply the Plan without its drain first, and add that once it is Complete.',
    { nodes },
  );
}

export function* checkOrder(subject: Subject): Iterable<Finding> {
  const stock = subject.plans.filter((plan) => !isGated(plan));
  const readable = stock.filter(({ mistyped }) => mistyped.length === 0);
  yield* cycles(readable, subject);
  yield* agentsFirst(readable, subject);
  yield* serversTogether(readable, subject);
  yield* otherPlans(stock, subject);
  for (const plan of stock) yield* needlessJobs(plan, subject);
}

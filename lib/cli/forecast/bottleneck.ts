/** What most limits the speed: the hold with the largest share of the chain of restarts that ends last. */
import { describeRef, type Hold } from '../../rules/hold';
import { indexBy, sum } from '../../rules/lists';
import { isServer } from '../../rules/nodes/roles';
import type { ExpectedRestart } from './simulation';

export interface Bottleneck {
  readonly what: string;
  readonly advice?: string;
  /** Its part of the duration. */
  readonly ms: number;
}

function describe(
  restart: ExpectedRestart,
  { id, blocker }: Hold,
): Omit<Bottleneck, 'ms'> | undefined {
  const subject = blocker && describeRef(blocker);
  if (isServer(restart.node)) return undefined;
  if (id === 'budget' && subject)
    return {
      what: `the budget of ${subject}`,
      advice: 'Let it lose more pods at once, or start them faster.',
    };
  if (id === 'concurrency')
    return { what: `the concurrency of ${restart.plan}`, advice: 'Raise it.' };
  if (id === 'storage' && subject) return { what: `the nodes that share ${subject}` };
  if (id === 'zone') return { what: 'one zone at a time' };
  if (id === 'alone') return { what: 'the nodes that exceed a PodDisruptionBudget, and go alone' };
  return undefined;
}

/** The restart whose end, or whose workload's, let this one go. */
function causeOf(
  restart: ExpectedRestart,
  earlier: readonly ExpectedRestart[],
): ExpectedRestart | undefined {
  const { waitedFor, admittedAt } = restart;
  const budget = waitedFor?.id === 'budget' && waitedFor.blocker && describeRef(waitedFor.blocker);
  const sharing = budget
    ? earlier.findLast((one) => one.admittedAt < admittedAt && one.budgets.includes(budget))
    : undefined;
  const ended = earlier.filter(({ settledAt }) => settledAt <= admittedAt);
  return sharing ?? lastToSettle(ended);
}

const lastToSettle = (restarts: readonly ExpectedRestart[]): ExpectedRestart | undefined =>
  restarts.reduce<ExpectedRestart | undefined>(
    (last, one) => (last && last.settledAt > one.settledAt ? last : one),
    undefined,
  );

export function bottleneckOf(restarts: readonly ExpectedRestart[]): Bottleneck | undefined {
  const links: Bottleneck[] = [];
  let restart = lastToSettle(restarts);
  while (restart) {
    const cause = causeOf(restart, restarts.slice(0, restarts.indexOf(restart)));
    const link = restart.waitedFor && describe(restart, restart.waitedFor);
    if (link && cause)
      links.push({ ...link, ms: Math.min(restart.admittedAt, cause.settledAt) - cause.admittedAt });
    restart = cause;
  }
  return [...indexBy(links, ({ what }) => [what]).values()]
    .map((alike) => ({ ...alike[0], ms: sum(alike.map(({ ms }) => ms)) }))
    .sort((a, b) => b.ms - a.ms)[0];
}

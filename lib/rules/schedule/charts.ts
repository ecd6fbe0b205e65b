/** RKE2's packaged charts: the CNI, CoreDNS, the ingress controller. A new server upgrades them for the whole cluster. */
import { formatDuration } from '../amounts';
import { isListed, isOverlooked, workloadLabel } from '../budgets/workloads';
import { kubectl, type Hold } from '../hold';
import { qualified, type Controller, type Job, type WorkloadRef } from '../model';
import { isServer } from '../nodes/roles';
import { claimsUnderWay, type Rollout } from '../rollout/rollout';
import { progressTowards } from '../state/ledger';
import { namesOf, someOf } from '../wording';
import { serverStages } from './stage-order';

/** A chart that could not install before either must not hold the agents for ever. */
const CHART_WAIT_MS = 600_000;

const isPackaged = (chart: string): boolean => /^(rke2|rancher-vsphere|harvester)-/.test(chart);

interface Shortage {
  readonly subject: WorkloadRef;
  /** Pods that are not Ready, or 1 for a Job. */
  readonly lacking: number;
  readonly what: string;
}

function unfinishedJobs({ view, settings }: Rollout): Job[] {
  return view
    .chartJobs()
    .filter(({ name, complete }) => !complete && isPackaged(name.replace('helm-install-', '')))
    .filter((job) => !isListed(settings.ignore, job));
}

/** Calico's chart installs an operator, which makes the rest in a namespace of its own. */
const isOfPackagedChart = ({ namespace, name, release = name }: Controller): boolean =>
  namespace === 'calico-system' || (isPackaged(release) && namespace === 'kube-system');

/** A chart's Job ends without waiting for its pods. */
function shortWorkloads({ view, settings }: Rollout, kind: 'DaemonSet' | 'Deployment'): Shortage[] {
  // A dead node keeps a DaemonSet short, and stops its update.
  const deadNodes = kind === 'DaemonSet' ? view.nodes().filter(({ ready }) => !ready).length : 0;
  return view
    .controllers(kind)
    .filter((one) => isOfPackagedChart(one) && !isOverlooked(settings.ignore, one))
    .flatMap(({ namespace, name, desired, ready, isRolling }) => {
      const subject = { kind, namespace, name };
      const lacking = desired - ready - deadNodes;
      if (lacking > 0) return { subject, lacking, what: `has ${ready} of ${desired} pods Ready` };
      const isUpdating = isRolling && deadNodes === 0;
      return isUpdating ? { subject, lacking: 1, what: 'is still replacing its pods' } : [];
    });
}

function shortages(rollout: Rollout): Shortage[] {
  const ofJobs = unfinishedJobs(rollout).map(({ namespace, name }) => ({
    subject: { kind: 'Job', namespace, name },
    lacking: 1,
    what: 'has not completed',
  }));
  return [
    ...ofJobs,
    ...shortWorkloads(rollout, 'DaemonSet'),
    ...shortWorkloads(rollout, 'Deployment'),
  ];
}

/** See `Ledger.chartsBefore`. While a node is under way, what they lack may be our doing. */
export function chartsBefore(rollout: Rollout): Record<string, number> {
  if (rollout.ledger.chartsBefore) return rollout.ledger.chartsBefore;
  const before = rollout.claims.size > 0 ? [] : shortages(rollout);
  return Object.fromEntries(
    before.map(({ subject, lacking }) => [workloadLabel(subject), lacking]),
  );
}

/** A chart that is worse off than it was before the rollout. */
export function brokenChartHold(rollout: Rollout, version: string): Hold | undefined {
  const { ledger, now, settings } = rollout;
  const before = ledger.chartsBefore;
  const isWorse = ({ subject, lacking }: Shortage): boolean =>
    lacking > (before?.[workloadLabel(subject)] ?? 0);
  const broken = before && shortages(rollout).find(isWorse);
  if (!broken) return undefined;

  const { subject, what } = broken;
  const settledAt = Object.values(progressTowards(ledger, version).settledAt);
  const lastNodeAt = settledAt.length > 0 ? Math.max(...settledAt) : now;
  const object = `${subject.kind.toLowerCase()}/${subject.name}`;
  return {
    id: 'charts',
    blocker: subject,
    reason: `one of RKE2's packaged charts does not work as it did before: ${workloadLabel(subject)} ${what}.`,
    advice: `Waiting for it. Repair it, pin a version that mends it, or add '${qualified(subject)}' to gate.ignore.`,
    commands: [kubectl('To see why', '-n', subject.namespace, 'describe', object)],
    needsPerson: now - lastNodeAt > settings.timeoutMs,
  };
}

function upgradingHold(rollout: Rollout, serversDoneAt: number): Hold | undefined {
  const upgrading = unfinishedJobs(rollout).filter(
    ({ createdAt }) => rollout.now - (serversDoneAt || createdAt) < CHART_WAIT_MS,
  );
  if (upgrading.length === 0) return undefined;
  return {
    id: 'charts',
    reason: `RKE2's packaged charts are still upgrading (${someOf(namesOf(upgrading))}).`,
    advice: `Waiting for them, for at most ${formatDuration(CHART_WAIT_MS)}.`,
  };
}

/**
 * Only agents wait for this: between servers the chart Jobs fail until every API server is new.
 * While an agent is under way, its own pods are among those that are missing.
 */
export function chartsHold(rollout: Rollout, version: string): Hold | undefined {
  const { settledAt } = progressTowards(rollout.ledger, version);
  const serversDoneAt = Math.max(
    0,
    ...serverStages(rollout).map(({ plan }) => settledAt[plan] ?? 0),
  );
  const hasAgentsUnderWay = claimsUnderWay(rollout).some(({ node }) => !isServer(node));
  const broken = hasAgentsUnderWay ? undefined : brokenChartHold(rollout, version);
  return broken ?? upgradingHold(rollout, serversDoneAt);
}

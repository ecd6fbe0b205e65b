/** RKE2's packaged charts: the CNI, CoreDNS, the ingress controller. A new server upgrades them for the whole cluster. */
import { formatDuration } from '../amounts';
import {
  isCrashLooping,
  isInIgnoreList,
  isObjectIgnored,
  isSteady,
  workloadLabel,
} from '../budgets/workloads';
import { kubectl, type Hold } from '../hold';
import { isLive, qualified, type Controller, type Job, type Pod, type WorkloadRef } from '../model';
import { isServer } from '../nodes/roles';
import { claimsUnderWay, type Rollout } from '../rollout/rollout';
import { hasUnverifiedRollout, progressTowards } from '../state/ledger';
import { isNewMinor, standing } from '../versions/version';
import { namesOf, someOf } from '../wording';
import { serverStages } from './stage-order';

/** A chart that could not install before either must not hold the agents for ever. */
const CHART_WAIT_MS = 600_000;

const isPackaged = (chart: string): boolean => /^(rke2|rancher-vsphere|harvester)-/.test(chart);

/** A chart's Job, or one of its workloads. */
interface Part {
  readonly subject: WorkloadRef;
  /** Pods that are not Ready, or 1 for a Job or an update that has not ended. */
  readonly lacking: number;
  readonly what: string;
}

const packagedJobs = ({ view, settings }: Rollout): Job[] =>
  view
    .chartJobs()
    .filter((job) => isPackaged(job.name.replace('helm-install-', '')))
    .filter((job) => !isInIgnoreList(settings.ignore, job));

/** Calico's chart installs an operator, which makes the rest in a namespace of its own. */
const isOfPackagedChart = ({ namespace, name, release = name }: Controller): boolean =>
  namespace === 'calico-system' || (isPackaged(release) && namespace === 'kube-system');

/** A chart's Job ends without waiting for its pods. */
function packagedWorkloads(rollout: Rollout, kind: 'DaemonSet' | 'Deployment'): Part[] {
  const { view, settings, now } = rollout;
  const isOnDeadNode = ({ node = '' }: Pod): boolean => view.node(node)?.ready === false;
  return view
    .controllers(kind)
    .filter((one) => isOfPackagedChart(one) && !isObjectIgnored(settings.ignore, one))
    .map(({ namespace, name, desired, ready, isRolling }) => {
      const subject = { kind, namespace, name };
      const pods = view.podsOf(subject);
      const steady = ready - pods.filter((pod) => pod.ready && !isSteady(pod, now)).length;
      // A dead node keeps a DaemonSet short, and stops its update.
      const stranded = kind === 'DaemonSet' ? pods.filter(isOnDeadNode).length : 0;
      const lacking = desired - steady - stranded;
      if (lacking > 0) return { subject, lacking, what: `has ${steady} of ${desired} pods Ready` };
      const isUpdating = isRolling && stranded === 0;
      return { subject, lacking: Number(isUpdating), what: 'is still replacing its pods' };
    });
}

function partsOfCharts(rollout: Rollout): Part[] {
  const jobs = packagedJobs(rollout).map(({ namespace, name, complete }) => ({
    subject: { kind: 'Job', namespace, name },
    lacking: Number(!complete),
    what: 'has not completed',
  }));
  return [
    ...jobs,
    ...packagedWorkloads(rollout, 'DaemonSet'),
    ...packagedWorkloads(rollout, 'Deployment'),
  ];
}

/** Like a Deployment's excuse, a chart's shrinks as it recovers. A Job that is only being made again has not. */
export function withRecoveredCharts(rollout: Rollout): Rollout {
  const { ledger } = rollout;
  if (Object.keys(ledger.chartsBefore ?? {}).length === 0) return rollout;
  const remaining = { ...ledger.chartsBefore };
  for (const { subject, lacking } of partsOfCharts(rollout)) {
    const label = workloadLabel(subject);
    if (lacking === 0) delete remaining[label];
    else if (lacking < (remaining[label] ?? 0)) remaining[label] = lacking;
  }
  return { ...rollout, ledger: { ...ledger, chartsBefore: remaining } };
}

/** Since the last node settled, or since one of its pods stopped being Ready if that was later. */
function brokenSince(rollout: Rollout, { subject }: Part, version: string): number {
  const { view, ledger, now } = rollout;
  const settledAt = Object.values(progressTowards(ledger, version).settledAt);
  const downSince = view
    .podsOf(subject)
    .filter((pod) => isLive(pod) && !isSteady(pod, now))
    .map((pod) => (isCrashLooping(pod, now) ? pod.createdAt : pod.readyChangedAt));
  const lastNodeAt = settledAt.length > 0 ? Math.max(...settledAt) : now;
  return Math.max(lastNodeAt, downSince.length > 0 ? Math.min(...downSince) : 0);
}

/** See `Ledger.chartsBefore`. While a node is under way, what they lack may be our doing. */
export function chartsBefore(rollout: Rollout): Record<string, number> {
  if (rollout.ledger.chartsBefore) return rollout.ledger.chartsBefore;
  const before =
    rollout.claims.size > 0 ? [] : partsOfCharts(rollout).filter(({ lacking }) => lacking > 0);
  return Object.fromEntries(
    before.map(({ subject, lacking }) => [workloadLabel(subject), lacking]),
  );
}

/** A chart that is worse off than it was before the rollout. */
export function brokenChartHold(rollout: Rollout, version: string): Hold | undefined {
  const { ledger, now, settings } = rollout;
  const before = ledger.chartsBefore;
  const isWorse = ({ subject, lacking }: Part): boolean =>
    lacking > (before?.[workloadLabel(subject)] ?? 0);
  const broken = before && partsOfCharts(rollout).find(isWorse);
  if (!broken) return undefined;

  const { subject, what } = broken;
  const object = `${subject.kind.toLowerCase()}/${subject.name}`;
  return {
    id: 'charts',
    blocker: subject,
    reason: `one of RKE2's packaged charts does not work as it did before: ${workloadLabel(subject)} ${what}.`,
    advice: `Waiting for it. Repair it, pin a version that mends it, or add '${qualified(subject)}' to gate.ignore.`,
    commands: [kubectl('To see why', '-n', subject.namespace, 'describe', object)],
    needsPerson: now - brokenSince(rollout, broken, version) > settings.timeoutMs,
  };
}

function upgradingHold(rollout: Rollout, serversDoneAt: number): Hold | undefined {
  const upgrading = packagedJobs(rollout).filter(
    ({ complete, createdAt }) =>
      !complete && rollout.now - (serversDoneAt || createdAt) < CHART_WAIT_MS,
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

/** A minor's first server waits for the charts of the step before. A patch may be what mends them. */
export function lastStepChartsHold(rollout: Rollout, version: string): Hold | undefined {
  const { progress } = rollout.ledger;
  const last = progress?.version ?? version;
  const isNextMinor = isNewMinor(last, version) && standing(last, version) === 'behind';
  if (!hasUnverifiedRollout(rollout.ledger) || !isNextMinor) return undefined;
  return chartsHold(rollout, last);
}

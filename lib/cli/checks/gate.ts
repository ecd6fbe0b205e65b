/** What the gate would hold each node for, by the gate's own rules. */
import type { Hold, HoldId } from '../../rules/hold';
import type { Node } from '../../rules/model';
import { Admission } from '../../rules/rollout/admission';
import { waitingNodes, type Rollout } from '../../rules/rollout/rollout';
import { targetOf } from '../../rules/rollout/stages';
import { aftermathHold } from '../../rules/rollout/verify';
import { chartsHold } from '../../rules/schedule/charts';
import { serverStages, stagesHold } from '../../rules/schedule/stage-order';
import { findingFor, type Finding, type FindingId } from '../finding';
import type { Subject } from '../subject';
import {
  goesDown,
  isLonghorns,
  LONGHORN_NOTE,
  mergeByCause,
  workloadFindingId,
  type Keyed,
} from './workloads';

/** Those that another check reports for any Plan, or that mean only that something could not be read. */
const REPORTED_ELSEWHERE: readonly HoldId[] = [
  'invalid-target',
  'not-rke2',
  'skipped-minor',
  'etcd-stop',
  'harmful-release',
  'kubelet-skew',
  'ahead-of-servers',
  'node-name',
  'concurrency',
  'api',
];

/** By reason: its finding if time may clear it, and if it needs a person. */
const BY_REASON: Partial<Record<HoldId, readonly [FindingId, FindingId]>> = {
  'wait-for': ['wait-for-holds', 'wait-for-blocks'],
  'wait-for-pods': ['wait-for-holds', 'wait-for-blocks'],
  pressure: ['node-holds', 'node-blocks'],
  joining: ['node-holds', 'node-blocks'],
  'other-actor': ['node-holds', 'node-blocks'],
  storage: ['storage-holds', 'storage-blocks'],
  charts: ['chart-holds', 'chart-blocks'],
};

function findingIdFor(
  hold: Hold,
  { view, claims }: Rollout,
  subject: Subject,
): FindingId | undefined {
  if (REPORTED_ELSEWHERE.includes(hold.id)) return undefined;
  const pair = BY_REASON[hold.id];
  if (pair) return pair[hold.needsPerson ? 1 : 0];
  if (!subject.has('pods')) return undefined;
  if (hold.id === 'halted') return 'rollout-halted';
  if (hold.id === 'drain-blocked') return 'drain-cannot-finish';
  if (hold.id !== 'server-unhealthy') return workloadFindingId(hold);
  // One that is under way is expected to be unhealthy, and one that is not Ready has its own finding.
  const server = view.node(hold.blocker?.name ?? '');
  return server?.ready && !claims.has(server.name) ? 'server-unhealthy' : undefined;
}

function* findingsOn(node: Node, admission: Admission, subject: Subject): Iterable<Keyed> {
  const { rollout } = admission;
  for (const hold of admission.obstacles(node)) {
    const id = findingIdFor(hold, rollout, subject);
    if (!id || hold.isRoutine) continue;
    const about = JSON.stringify(hold.blocker ?? hold.reason);
    yield [node, about, findingFor(id, `The gate would hold ${node.name}: `, hold)];
  }
  for (const excess of admission.spending.onWorkloads(node).exceeded)
    if (excess.goesDown)
      yield isLonghorns(excess.budget) ? [node, '', LONGHORN_NOTE] : goesDown(node, excess.budget);
}

/** Between servers the charts are expected to fail. */
function chartFindings(rollout: Rollout, version: string, subject: Subject): Finding[] {
  if (stagesHold(rollout, serverStages(rollout), version)) return [];
  const hold = chartsHold(rollout, version);
  const id = hold && findingIdFor(hold, rollout, subject);
  return id ? [findingFor(id, 'The gate would hold the agents, and not finish: ', hold)] : [];
}

/** For a rollout whose nodes are all done. */
export function aftermathFindings(subject: Subject): Finding[] {
  const { rollout } = subject;
  const hold = rollout && aftermathHold(rollout, rollout.route.destination ?? '');
  const id = hold && findingIdFor(hold, rollout, subject);
  return id ? [findingFor(id, 'The rollout has not finished: ', hold)] : [];
}

export function standstillFindings({ standstills }: Subject): Finding[] {
  return [...standstills].map(([namespace, hold]) => {
    const id = hold.id === 'second-rollout' ? hold.id : 'gate-state';
    return findingFor(id, `The gate in ${namespace} does nothing: `, hold);
  });
}

export function checkGate(subject: Subject): Finding[] {
  const { rollout } = subject;
  if (!rollout) return standstillFindings(subject);
  const destination = subject.plans.map(targetOf).find(Boolean) ?? '';
  const version = rollout.target ?? destination;
  const admission = new Admission(rollout, destination);
  const found = waitingNodes(rollout, destination).flatMap((node) => [
    ...findingsOn(node, admission, subject),
  ]);
  return [
    ...standstillFindings(subject),
    ...mergeByCause(found),
    ...chartFindings(rollout, version, subject),
  ];
}

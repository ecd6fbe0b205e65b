/** Gives a claim to every node that may go, in the planned order. */
import { shortfallsOf } from '../budgets/memory';
import type { Hold } from '../hold';
import { describeFinding, findingsOn } from '../hosts/findings';
import type { Node } from '../model';
import { drainFor } from '../nodes/drain';
import { chartsBefore } from '../schedule/charts';
import { twoMembersNote } from '../schedule/concurrency';
import { plannedOrder } from '../schedule/order';
import { unreadyOn } from '../schedule/soak';
import type { Claim } from '../state/claim';
import { progressTowards, withinRoom, type Progress } from '../state/ledger';
import { asRelease, asTag } from '../versions/version';
import type { Agenda } from './actions';
import type { Admission } from './admission';
import { hasSnapshot, takesSnapshot } from './etcd-snapshot';
import { openClaim, waitingNodes, type Rollout } from './rollout';

function progressWith(admission: Admission, node: Node): Progress {
  const { rollout, version } = admission;
  const before = progressTowards(rollout.ledger, version);
  const shortfalls = before.shortfalls ? undefined : shortfallsOf(rollout, version);
  const isDrained = drainFor(rollout, node, version) !== undefined;
  const unready = admission.stageOf(node).soakMs ? unreadyOn(rollout, node) : [];
  return {
    ...before,
    // Pods are stamped in whole seconds.
    firstDrainAt:
      before.firstDrainAt ?? (isDrained ? Math.floor(rollout.now / 1000) * 1000 : undefined),
    snapshotTaken: hasSnapshot(rollout, node, version),
    ...(shortfalls && { shortfalls: Object.fromEntries(withinRoom(Object.entries(shortfalls))) }),
    ...(unready.length > 0 && {
      unreadyBefore: withinRoom([...new Set([...before.unreadyBefore, ...unready])]),
    }),
  };
}

function warningsFor(rollout: Rollout, node: Node, version: string): string[] {
  const ofHost = findingsOn(node, [version], rollout.settings.waiveHostChecks).map(
    (check) => `${describeFinding(node, check)} ${check.fix}`,
  );
  const ofEtcd = twoMembersNote(rollout, node);
  return ofEtcd ? [ofEtcd, ...ofHost] : ofHost;
}

export function admit(admission: Admission, node: Node, agenda: Agenda): void {
  const { rollout, version } = admission;
  const { plan } = admission.stageOf(node);
  const { exceeded } = admission.spending.onWorkloads(node);
  const earlier = rollout.claims.get(node.name)?.claim;
  const claim: Claim = {
    node: node.name,
    uid: node.uid,
    plan,
    version,
    at: rollout.now,
    alone: exceeded.some(({ budget }) => budget.type === 'pdb') || undefined,
    snapshotOf: takesSnapshot(rollout, node, version) ? asTag(node.kubeletVersion) : undefined,
    step: 'cordon',
    hadJob: earlier?.hadJob,
    hooks: earlier?.hooks && 'begun',
  };
  const others = rollout.ledger.claims.filter(({ uid }) => uid !== node.uid);
  const next: Rollout = {
    ...rollout,
    ledger: {
      ...rollout.ledger,
      claims: [...others, claim],
      progress: progressWith(admission, node),
      chartsBefore: chartsBefore(rollout),
    },
    claims: new Map(rollout.claims).set(node.name, openClaim(rollout, claim, node)),
  };
  admission.noteClaim(node, next);

  const notes = [...exceeded.map(({ note }) => note), ...warningsFor(rollout, node, version)];
  const message = [`Admitting ${node.name} to ${asRelease(version)}.`, ...notes].join(' ');
  agenda.notices.push({ reason: 'Admitted', plan, message, isWarning: notes.length > 0 });
}

function laterStepHold({ route }: Rollout, node: Node): Hold {
  const [step = ''] = route.stepsOf(node);
  return {
    id: 'later-step',
    reason: `its next step is ${asRelease(step)}.`,
    advice: 'Waiting for the rollout to get there.',
    isRoutine: true,
  };
}

/** Returns, by node name, why each of the others waits. */
export function admitNodes(admission: Admission, agenda: Agenda): Map<string, Hold> {
  const { rollout, version } = admission;
  const holds = new Map<string, Hold>();
  const candidates: Node[] = [];
  for (const node of waitingNodes(rollout, version)) {
    const hold = rollout.disagreement ?? admission.holdBeforeBudgets(node);
    if (hold) holds.set(node.name, hold);
    else candidates.push(node);
  }

  const ordered =
    candidates.length > 0
      ? plannedOrder(rollout, candidates, admission.spending.budgets, version)
      : [];
  for (const node of ordered) {
    const hold = admission.hold(node);
    if (hold) holds.set(node.name, hold);
    else admit(admission, node, agenda);
  }
  for (const node of rollout.view.nodes().filter(({ name }) => rollout.deferred.has(name)))
    holds.set(node.name, laterStepHold(rollout, node));
  return holds;
}

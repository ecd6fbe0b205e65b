/** Removes what belongs to no claim. Each look does this anew, so a gate may be killed at any point. */
import {
  ACCEPT_ANNOTATION,
  CLAIM_ANNOTATION,
  RETRY_ANNOTATION,
  SNAPSHOT_ANNOTATION,
  SNAPSHOT_NAME_ANNOTATION,
  WAIVED_ANNOTATION,
} from '../names';
import { jobPodsOn, jobsOn } from '../nodes/jobs';
import { recordOn } from '../state/claim';
import type { Agenda } from './actions';
import { NOT_ADMITTED } from './node-steps';
import { hasRestarted, isAdmitted, isAwaitingRestart, type Rollout } from './rollout';

export function cleanUpNodes({ view, claims }: Rollout, agenda: Agenda): void {
  for (const node of view.nodes()) {
    for (const request of [RETRY_ANNOTATION, ACCEPT_ANNOTATION])
      if (request in node.annotations)
        agenda.changeNode(node, { annotations: { [request]: null } });
    const isMarked = isAdmitted(node) || CLAIM_ANNOTATION in node.annotations;
    if (!isMarked || claims.has(node.name)) continue;
    agenda.changeNode(node, {
      labels: NOT_ADMITTED,
      annotations: {
        [CLAIM_ANNOTATION]: null,
        [SNAPSHOT_ANNOTATION]: null,
        [SNAPSHOT_NAME_ANNOTATION]: null,
        [WAIVED_ANNOTATION]: null,
      },
      cordoned: recordOn(node)?.cordon ? false : undefined,
    });
  }
}

function needsItsJob(rollout: Rollout, node: string): boolean {
  const open = rollout.claims.get(node);
  if (open && isAwaitingRestart(open) && open.claim.step === 'upgrade') return true;
  // Its Job would only be made again.
  const labelled = rollout.view.node(node);
  if (labelled && isAdmitted(labelled)) return true;
  if (open && (hasRestarted(open) || open.overdue)) return false;
  // Killed between the copy and the restart, it would leave a host that no later Job restarts.
  return jobPodsOn(rollout, node).some(({ runningContainer }) => runningContainer === 'upgrade');
}

export function cleanUpJobs(rollout: Rollout, agenda: Agenda): void {
  for (const node of rollout.jobsByNode.keys()) {
    if (needsItsJob(rollout, node)) continue;
    for (const job of jobsOn(rollout, node)) agenda.add({ type: 'delete-job', job });
  }
}

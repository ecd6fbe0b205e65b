/** What a person can ask of a node that is under way, by an annotation on it. */
import type { Node } from '../model';
import { ACCEPT_ANNOTATION, RETRY_ANNOTATION } from '../names';
import { hookFailure } from '../nodes/hooks';
import { kubeletTrouble } from '../nodes/node-health';
import type { Claim } from '../state/claim';
import type { Agenda } from './actions';
import { hasRestarted, isAwaitingRestart, type OpenClaim, type Rollout } from './rollout';

export const REQUEST_ANNOTATIONS = { retry: RETRY_ANNOTATION, accept: ACCEPT_ANNOTATION } as const;
export type NodeRequest = keyof typeof REQUEST_ANNOTATIONS;

/** The annotation may outlast a few looks, and is one request all the same. */
const ONE_REQUEST_MS = 10_000;

/** Why the request would change nothing, phrased to follow the node's name. */
export function whyFutile(request: NodeRequest, rollout: Rollout, node: Node): string | undefined {
  const open = rollout.claims.get(node.name);
  if (!open || open.state === 'left') return 'is not under way';
  if (request === 'accept')
    return hasRestarted(open)
      ? kubeletTrouble(rollout, node)
      : 'has not restarted into its new version';
  const canTryAgain = isAwaitingRestart(open) || hookFailure(rollout, open) !== undefined;
  return canTryAgain ? undefined : 'has no Job or failed hook to run again';
}

export function requestOn(rollout: Rollout, node: Node): NodeRequest | undefined {
  return (['accept', 'retry'] as const).find(
    (request) =>
      REQUEST_ANNOTATIONS[request] in node.annotations && !whyFutile(request, rollout, node),
  );
}

/** The claim with the request taken up. Either one gives the node its time again. */
export function withRequest(
  request: NodeRequest,
  rollout: Rollout,
  open: OpenClaim,
  agenda: Agenda,
): Claim {
  const { claim, node } = open;
  const isNew = rollout.now - (claim.retriedAt ?? 0) > ONE_REQUEST_MS;
  const retriedAt = isNew ? rollout.now : claim.retriedAt;
  const failedHook = hookFailure(rollout, open);
  if (isNew)
    agenda.notices.push({
      reason: request === 'accept' ? 'Accepted' : 'Retried',
      plan: claim.plan,
      message: `A person has asked to ${request} ${node.name}.`,
    });
  if (request === 'accept')
    return { ...claim, retriedAt, accepted: true, hooks: failedHook ? 'done' : claim.hooks };
  if (failedHook?.pod) agenda.add({ type: 'delete-pod', pod: failedHook.pod });
  return { ...claim, retriedAt, failedJobs: undefined };
}

/** Everything that a gate writes on a Node. */
import { hasStatus, type Api } from '../kube/api';
import { nodes } from '../kube/resources';
import type { Claim } from '../rules/state/ledger';
import type { Node } from '../rules/model';
import { CLAIM_ANNOTATION, planLabel, SNAPSHOT_ANNOTATION } from '../rules/names';
import { isDisabledFor } from '../rules/rollout/stages';

type Changes = Readonly<Record<string, string | null>>;

interface NodePatch {
  readonly labels?: Changes;
  readonly annotations?: Changes;
  readonly uncordon?: boolean;
}

/** Patches the Node only as it was read, so that an admin's edit in between is never overwritten. */
async function update(
  api: Api,
  name: string,
  change: (node: Node) => NodePatch | undefined,
): Promise<void> {
  for (;;) {
    const stored = await api.get(nodes(name));
    const patch = stored && change(stored.value);
    if (!stored || !patch) return;
    const { uncordon, ...metadata } = patch;
    try {
      const spec = uncordon ? { unschedulable: null } : undefined;
      return await api.write('merge', `${nodes().path}/${name}`, {
        metadata: { ...metadata, resourceVersion: stored.resourceVersion },
        spec,
      });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
    }
  }
}

const withoutPlanLabel = (plan: string, node: Node): Changes =>
  isDisabledFor(plan, node) ? {} : { [planLabel(plan)]: null };

/** Also drops the Plan's label for the version being left: if the target is reverted, SUC must look at this node again. */
export function mirrorClaim(api: Api, claim: Claim): Promise<void> {
  const annotations = {
    [CLAIM_ANNOTATION]: JSON.stringify(claim),
    [SNAPSHOT_ANNOTATION]: claim.snapshotOf ? `${claim.snapshotOf}@${claim.at}` : null,
  };
  return update(api, claim.node, (node) => ({
    annotations,
    labels: withoutPlanLabel(claim.plan, node),
  }));
}

export function removeMirror(api: Api, claim: Claim): Promise<void> {
  const annotations = { [CLAIM_ANNOTATION]: null, [SNAPSHOT_ANNOTATION]: null };
  return update(api, claim.node, (node) =>
    node.mirroredClaim === JSON.stringify(claim) ? { annotations } : undefined,
  );
}

/** Tells SUC that the node has finished the Plan, as a completed Job would. */
export function markDone(api: Api, name: string, plan: string, hash: string): Promise<void> {
  return update(api, name, (node) =>
    isDisabledFor(plan, node) ? undefined : { labels: { [planLabel(plan)]: hash } },
  );
}

export function markNotDone(api: Api, name: string, plan: string): Promise<void> {
  return update(api, name, (node) => ({ labels: withoutPlanLabel(plan, node) }));
}

export function uncordon(api: Api, name: string): Promise<void> {
  return update(api, name, (node) => (node.cordoned ? { uncordon: true } : undefined));
}

/** A node's permission to restart. It exists from admission until the node has settled. */
import * as v from 'valibot';
import type { Node } from '../model';
import { ADMITTED_LABEL, CLAIM_ANNOTATION } from '../names';
import { readStored } from './json';

export const STATE_FORMAT = 2;

/** How a workload stood when a node was admitted. */
const ownerBaseline = v.object({
  kind: v.string(),
  namespace: v.string(),
  name: v.string(),
  readyHere: v.number(),
  ready: v.number(),
  desired: v.number(),
});

const identity = {
  node: v.string(),
  uid: v.string(),
  plan: v.string(),
  version: v.string(),
  at: v.number(),
  /** No other node may be admitted meanwhile. */
  alone: v.optional(v.boolean()),
  /** The version being left, if this node takes the rollout's etcd snapshot. */
  snapshotOf: v.optional(v.string()),
};

/** The part of a claim that is kept on its Node: it grows with the node's workloads, and outlives the ledger. */
export const nodeRecord = v.object({
  ...identity,
  /** The node's cordon is the gate's own. */
  cordon: v.boolean(),
  /** The kubelet's version at admission. */
  from: v.optional(v.string()),
  owners: v.array(ownerBaseline),
  /** The static pods that have to come back, as `namespace/name`. */
  staticPods: v.optional(v.array(v.string())),
  /** Why the pod of its hook could not be created. */
  refusal: v.optional(v.string()),
  /** How its Job last failed. */
  lastWords: v.optional(v.string()),
});

/** The part that is kept in the ledger. */
export const claim = v.object({
  ...identity,
  /** Only in `upgrade` does the node carry the label that gives it a Job. */
  step: v.picklist(['cordon', 'drain', 'upgrade', 'settle']),
  /** When the cordon had taken effect. Pods created since then tolerate it, and are not drained. */
  drainFrom: v.optional(v.number()),
  /** When it came to its last step. */
  settleFrom: v.optional(v.number()),
  /** An earlier Job may have acted on the node. */
  hadJob: v.optional(v.boolean()),
  failedJobs: v.optional(v.number()),
  /** When a person last asked for another try, or accepted the node. Its time runs from then. */
  retriedAt: v.optional(v.number()),
  /** A person has ended the wait for its health. */
  accepted: v.optional(v.boolean()),
  /** How far its hooks have got: `beforeNode` has begun, that is done, or `afterNode` is done. */
  hooks: v.optional(v.picklist(['begun', 'between', 'done'])),
  /** A digit for each of the record's owners: 1 if it has settled ahead of the node. */
  settled: v.optional(v.string()),
  /** Stands in for a record that is not on the Node. Format 1 kept all of them here. */
  record: v.optional(nodeRecord),
});

export type OwnerBaseline = v.InferOutput<typeof ownerBaseline>;
export type NodeRecord = v.InferOutput<typeof nodeRecord>;
export type Claim = v.InferOutput<typeof claim>;

/** A Job that fails or vanishes this often is not started again until a person asks. */
const MOST_FAILED_JOBS = 3;
export const hasNoTriesLeft = ({ failedJobs = 0 }: Claim): boolean =>
  failedJobs >= MOST_FAILED_JOBS;

export const claimId = ({ uid, at }: Pick<Claim, 'uid' | 'at'>): string => `${uid}@${at}`;

export function identityOf(whole: Claim | NodeRecord): Pick<Claim, keyof typeof identity> {
  const { node, uid, plan, version, at, alone, snapshotOf } = whole;
  return { node, uid, plan, version, at, alone, snapshotOf };
}

const records = new WeakMap<Node, NodeRecord | undefined>();

/** Undefined if the Node has none, or one that was copied from an earlier Node of its name. */
export function recordOn(node: Node): NodeRecord | undefined {
  const text = node.annotations[CLAIM_ANNOTATION];
  if (text === undefined || records.has(node)) return records.get(node);
  const stored = readStored(text, [nodeRecord, nodeRecord]);
  const isOwn = stored.kind === 'read' && stored.value.uid === node.uid;
  records.set(node, isOwn ? stored.value : undefined);
  return records.get(node);
}

/** The claim of a Node whose record is not in the ledger. Without the label, it is checked as if it were new. */
export function claimFromNode(node: Node): Claim | undefined {
  const record = recordOn(node);
  const step = ADMITTED_LABEL in node.labels ? 'upgrade' : 'cordon';
  return record && { ...identityOf(record), step, hadJob: true };
}

export const formatRecord = (record: NodeRecord): string =>
  JSON.stringify({ format: STATE_FORMAT, ...record });

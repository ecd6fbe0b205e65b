/** The one object that every decision goes through, by compare-and-swap. */
import * as v from 'valibot';
import { workloadLabel } from '../budgets/workloads';
import type { Node } from '../model';
import {
  claim,
  claimFromNode,
  claimId,
  identityOf,
  nodeRecord,
  STATE_FORMAT,
  type Claim,
} from './claim';
import { readStored, type Reading } from './json';

/** With these, the longest names that Kubernetes allows still leave the ledger within a ConfigMap's 1 MiB. */
export const MOST_CLAIMS = 1300;
const MOST_LIST_CHARACTERS = 80_000;

const MOST_STEPS = 20;

const counts = v.record(v.string(), v.number());

/** What the rollout to one version has learned. */
const progress = v.object({
  version: v.string(),
  /** Replicas that each Deployment or ReplicaSet has lacked since before the first node restarted. */
  shortfalls: v.optional(counts),
  /** By Plan: when one of its nodes last settled. */
  settledAt: counts,
  /** The Plans whose last node was accepted as it was, and so has proved nothing. */
  doubted: v.optional(v.array(v.string())),
  soaked: v.array(v.string()),
  /** By Plan: since when it has soaked. It is only for show, since a gate goes by its own timers. */
  soakingSince: v.optional(counts),
  /** Workloads that were already unready on a pool's nodes, and so cannot break its soak. */
  unreadyBefore: v.array(v.string()),
  snapshotTaken: v.optional(v.boolean()),
  /** The other versions whose snapshot has been taken. */
  earlierSnapshots: v.optional(v.array(v.string())),
  /** When the first node that is drained was admitted. */
  firstDrainAt: v.optional(v.number()),
  /** When a node with Ceph's daemons was last back from its restart. */
  cephBackAt: v.optional(v.number()),
});

const ledger = v.object({
  format: v.number(),
  claims: v.array(claim),
  progress: v.optional(progress),
  /** By workload: the time from a node's admission until its pods were Ready again, when last seen. */
  comeBackMs: v.optional(counts),
  /** By operator's group: how many members it had when it was last whole. */
  sizes: v.optional(counts),
  /** What the packaged charts lacked before the first node. It is there until the rollout has been verified. */
  chartsBefore: v.optional(counts),
});

export type Progress = v.InferOutput<typeof progress>;
export type Ledger = v.InferOutput<typeof ledger>;

const formatOne = v.pipe(
  v.object({
    claims: v.array(nodeRecord),
    settledOwners: v.optional(v.record(v.string(), v.array(v.string())), {}),
    progress: v.optional(progress),
  }),
  v.transform((old): Ledger => {
    const claims = old.claims.map((record): Claim => {
      const settled = old.settledOwners[claimId(record)] ?? [];
      const digits = record.owners.map((owner) => Number(settled.includes(workloadLabel(owner))));
      // Nobody knows how far its Job has got, so the drain and the last checks are repeated.
      return {
        ...identityOf(record),
        step: 'drain',
        hadJob: true,
        record,
        settled: digits.join(''),
      };
    });
    return { format: STATE_FORMAT, claims, progress: old.progress };
  }),
);

export const readLedger = (text: string | undefined): Reading<Ledger> =>
  readStored(text, [formatOne, ledger]);

export function rebuildLedger(nodes: readonly Node[]): Ledger {
  const claims = nodes.flatMap((node) => claimFromNode(node) ?? []);
  return { format: STATE_FORMAT, claims };
}

/** What is known of workloads and storage carries over to the next step, or to a corrected version. */
export function progressTowards({ progress }: Ledger, version: string): Progress {
  if (progress?.version === version) return progress;
  const { shortfalls, firstDrainAt, cephBackAt, earlierSnapshots = [] } = progress ?? {};
  // A node that joins can take the rollout back a step, and then forward again.
  const snapshots = [...earlierSnapshots, ...(progress?.snapshotTaken ? [progress.version] : [])];
  return {
    version,
    settledAt: {},
    soaked: [],
    unreadyBefore: [],
    snapshotTaken: snapshots.includes(version),
    earlierSnapshots: [...new Set(snapshots)].slice(-MOST_STEPS),
    shortfalls,
    firstDrainAt,
    cephBackAt,
  };
}

/** As many of the first items as one of the ledger's lists has room for. */
export function withinRoom<Item>(items: readonly Item[]): Item[] {
  let characters = 0;
  return items.filter((item) => {
    characters += JSON.stringify(item).length;
    return characters <= MOST_LIST_CHARACTERS;
  });
}

/** The ledger has its baselines from the first admission until the rollout is verified. */
export const hasUnverifiedRollout = ({ chartsBefore }: Ledger): boolean =>
  chartsBefore !== undefined;

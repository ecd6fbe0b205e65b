import type { Node } from '../model';

export const LEDGER_FORMAT = 1;

/** How a workload stood when a node was admitted. */
export interface OwnerBaseline {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly readyHere: number;
  readonly ready: number;
  readonly desired: number;
}

/** A node's permission to restart. It exists from admission until the node has settled. */
export interface Claim {
  readonly format: number;
  readonly node: string;
  readonly uid: string;
  readonly plan: string;
  readonly hash: string;
  readonly version: string;
  readonly at: number;
  /** A cordon on the node is this rollout's. */
  readonly cordon: boolean;
  /** No other node may be admitted meanwhile. */
  readonly alone: boolean;
  /** The version being left, if this node takes the rollout's etcd snapshot. */
  readonly snapshotOf?: string;
  readonly owners: readonly OwnerBaseline[];
  /** The static pods that have to come back, as `namespace/name`. */
  readonly staticPods?: readonly string[];
}

/** What the rollout to one version has learned. Losing it only makes the gates more careful. */
export interface Progress {
  readonly version: string;
  /** Replicas that each Deployment lacked before the first node restarted. */
  readonly shortfalls?: Readonly<Record<string, number>>;
  /** By Plan: when one of its nodes last settled. */
  readonly settledAt: Readonly<Record<string, number>>;
  readonly soaked: readonly string[];
  /** Workloads that were already unready on a pool's nodes, and so cannot break its soak. */
  readonly unreadyBefore: readonly string[];
  readonly snapshotTaken: boolean;
}

export interface Ledger {
  readonly format: number;
  readonly claims: readonly Claim[];
  /** By `claimId`: the owners that have settled ahead of their node. Outside the claim, which has to equal its copy on the Node. */
  readonly settledOwners?: Readonly<Record<string, readonly string[]>>;
  readonly progress?: Progress;
}

export const EMPTY_LEDGER: Ledger = { format: LEDGER_FORMAT, claims: [] };

export function progressTowards(ledger: Ledger, version: string): Progress {
  return ledger.progress?.version === version
    ? ledger.progress
    : { version, settledAt: {}, soaked: [], unreadyBefore: [], snapshotTaken: false };
}

export const claimId = ({ uid, at }: Claim): string => `${uid}@${at}`;

export function withoutClaim(ledger: Ledger, claim: Claim): Ledger {
  const claims = ledger.claims.filter(({ uid }) => uid !== claim.uid);
  const stillOpen = Object.entries(ledger.settledOwners ?? {}).filter(([id]) =>
    claims.some((other) => claimId(other) === id),
  );
  return {
    ...ledger,
    claims,
    settledOwners: stillOpen.length > 0 ? Object.fromEntries(stillOpen) : undefined,
  };
}

export function withClaim(ledger: Ledger, claim: Claim, progress: Progress): Ledger {
  const rest = withoutClaim(ledger, claim);
  return { ...rest, claims: [...rest.claims, claim], progress };
}

export const settledOwnersOf = (ledger: Ledger, claim: Claim): readonly string[] =>
  ledger.settledOwners?.[claimId(claim)] ?? [];

export function withSettledOwners(ledger: Ledger, claim: Claim, owners: readonly string[]): Ledger {
  return { ...ledger, settledOwners: { ...ledger.settledOwners, [claimId(claim)]: owners } };
}

export function withSettled(ledger: Ledger, claim: Claim, now: number): Ledger {
  const before = progressTowards(ledger, claim.version);
  const progress = {
    ...before,
    settledAt: { ...before.settledAt, [claim.plan]: now },
    snapshotTaken: before.snapshotTaken || claim.snapshotOf !== undefined,
  };
  return { ...withoutClaim(ledger, claim), progress };
}

export function withSoaked(ledger: Ledger, version: string, plan: string): Ledger {
  const before = progressTowards(ledger, version);
  return { ...ledger, progress: { ...before, soaked: [...before.soaked, plan] } };
}

type Shape = Readonly<Record<string, string>>;
const OWNER_SHAPE: Shape = {
  kind: 'string',
  namespace: 'string',
  name: 'string',
  readyHere: 'number',
  ready: 'number',
  desired: 'number',
};
const CLAIM_SHAPE: Shape = {
  format: 'number',
  node: 'string',
  uid: 'string',
  plan: 'string',
  hash: 'string',
  version: 'string',
  at: 'number',
  cordon: 'boolean',
  alone: 'boolean',
  owners: 'array',
};
const PROGRESS_SHAPE: Shape = {
  version: 'string',
  settledAt: 'object',
  soaked: 'array',
  unreadyBefore: 'array',
};

function typeName(value: unknown): string {
  if (Array.isArray(value)) return 'array';
  return value === null ? 'null' : typeof value;
}

function hasShape(value: unknown, shape: Shape): boolean {
  return (
    typeName(value) === 'object' &&
    Object.entries(shape).every(
      ([key, type]) => typeName((value as Record<string, unknown>)[key]) === type,
    )
  );
}

function isClaim(value: unknown): value is Claim {
  if (!hasShape(value, CLAIM_SHAPE)) return false;
  const { owners, staticPods = [] } = value as Claim;
  const isListOfNames =
    Array.isArray(staticPods) && staticPods.every((name) => typeof name === 'string');
  return isListOfNames && owners.every((owner) => hasShape(owner, OWNER_SHAPE));
}

function parseJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

/** `lost` is rebuilt from the Nodes. `newer` belongs to a later release and is never overwritten. */
export function parseLedger(text: string | undefined): Ledger | 'lost' | 'newer' {
  const value = parseJson(text);
  if (!hasShape(value, { format: 'number' })) return 'lost';
  const ledger = value as Ledger;
  if (ledger.format > LEDGER_FORMAT) return 'newer';
  const whole =
    Array.isArray(ledger.claims) &&
    ledger.claims.every(isClaim) &&
    Object.values(ledger.settledOwners ?? {}).every(Array.isArray) &&
    (ledger.progress === undefined || hasShape(ledger.progress, PROGRESS_SHAPE));
  return whole ? ledger : 'lost';
}

export function rebuildLedger(nodes: readonly Node[]): Ledger {
  const claims = nodes.flatMap((node) => {
    const claim = node.mirroredClaim && parseJson(node.mirroredClaim);
    return isClaim(claim) && claim.uid === node.uid ? [claim] : [];
  });
  return { ...EMPTY_LEDGER, claims };
}

/** Every reason to hold a node. docs/gate.md has a row for each. */
export const HOLD_IDS = [
  'invalid-target',
  'not-rke2',
  'skipped-minor',
  'etcd-stop',
  'kubelet-skew',
  'ahead-of-servers',
  'image',
  'image-pull',
  'paused',
  'window',
  'cordoned',
  'previous-job',
  'halted',
  'earlier-stage',
  'soak',
  'server-unhealthy',
  'charts',
  'first-node',
  'concurrency',
  'zone',
  'alone',
  'wait-for',
  'budget',
  'budget-forbids',
  'quorum-on-node',
  'unverified',
  'past-target',
  'settings',
  'ledger',
  'api',
] as const;

export type HoldId = (typeof HOLD_IDS)[number];

export interface Hold {
  readonly id: HoldId;
  readonly reason: string;
  /** What would release the node. */
  readonly remedy: string;
}

const NEEDS_A_PERSON: readonly HoldId[] = [
  'invalid-target',
  'not-rke2',
  'skipped-minor',
  'etcd-stop',
  'kubelet-skew',
  'ahead-of-servers',
  'image-pull',
  'halted',
  'quorum-on-node',
  'past-target',
  'ledger',
];

/** Whether the hold is one that time alone will not clear, and that nobody asked for. */
export const needsAPerson = ({ id }: Hold): boolean => NEEDS_A_PERSON.includes(id);

export const describeHold = (subject: string, { reason, remedy }: Hold): string =>
  `Holding ${subject}: ${reason} ${remedy}`;

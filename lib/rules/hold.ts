import { shellWord } from './wording';

/** Every reason to hold a node. docs/gate.md has a row for each. */
export const HOLD_IDS = [
  'second-rollout',
  'settings',
  'invalid-target',
  'not-rke2',
  'skipped-minor',
  'etcd-stop',
  'harmful-release',
  'kubelet-skew',
  'ahead-of-servers',
  'node-name',
  'halted',
  'image',
  'image-pull',
  'refused',
  'host',
  'later-step',
  'paused',
  'window',
  'not-ready',
  'pressure',
  'joining',
  'cordoned',
  'other-actor',
  'previous-job',
  'earlier-stage',
  'soak',
  'approval',
  'server-unhealthy',
  'charts',
  'first-node',
  'concurrency',
  'zone',
  'alone',
  'wait-for',
  'wait-for-pods',
  'storage',
  'drain-blocked',
  'budget',
  'budget-forbids',
  'quorum-on-node',
  'crowded',
  'order',
  'unverified',
  'past-target',
  'ledger',
  'api',
  'gate-fault',
] as const;

export type HoldId = (typeof HOLD_IDS)[number];

export interface ObjectRef {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export interface Command {
  /** Such as "To resume". */
  readonly purpose: string;
  readonly args: readonly string[];
}

/** What would release a node. */
export interface Remedy {
  readonly advice?: string;
  readonly commands?: readonly Command[];
}

export interface Hold extends Remedy {
  readonly id: HoldId;
  /** The object that is in the way. */
  readonly blocker?: ObjectRef;
  readonly reason: string;
  /** Time alone will not clear it, and nobody asked for it. */
  readonly needsPerson?: boolean;
  /** It waits only for nodes that are under way. */
  readonly isRoutine?: boolean;
  /** Nothing in the cluster shows since when, so the gate times it. See `withLastingTrouble`. */
  readonly isUndated?: boolean;
  /** When it ends by itself, if that is known. */
  readonly until?: number;
}

export const nodeRef = ({ name }: { readonly name: string }): ObjectRef => ({ kind: 'Node', name });

export const kubectl = (purpose: string, ...args: readonly string[]): Command => ({
  purpose,
  args: ['kubectl', ...args],
});

export const rke2Rollout = (purpose: string, ...args: readonly string[]): Command => ({
  purpose,
  args: ['rke2-rollout', ...args],
});

/** Somebody asked for this wait, so it says nothing about the rollout's health. */
export const isDeliberate = ({ id, until }: Hold): boolean =>
  until !== undefined || ['paused', 'approval', 'wait-for-pods'].includes(id);

/** Such as "StatefulSet shop/db". */
export const describeRef = ({ kind, namespace, name }: ObjectRef): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** Of several, the one to tell a person. */
export const gravest = (holds: readonly Hold[]): Hold | undefined =>
  holds.find(({ needsPerson }) => needsPerson) ??
  holds.find(({ id }) => id !== 'budget') ??
  holds[0];

export function describeRemedy({ advice, commands = [] }: Remedy): string {
  const typed = commands.map(({ purpose, args }) => `${purpose}: ${args.map(shellWord).join(' ')}`);
  return [advice, typed.join(' ; ')].filter(Boolean).join(' ');
}

export const describeHold = (subject: string, hold: Hold): string =>
  `Holding ${subject}: ${hold.reason} ${describeRemedy(hold)}`;

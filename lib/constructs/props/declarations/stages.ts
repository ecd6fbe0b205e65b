import * as v from 'valibot';
import type { CountOrPercent } from '../../../rules/model';
import { filledList, flag, flagOr } from '../combinators';
import { optional, options, required, shared, type Prop } from '../declare';
import * as value from '../values';
import { drain, type DrainConfig } from './drain';

const GATED_CONCURRENCY = '10%';
const STOCK_CONCURRENCY = 1;
const REMOVED_PROPS = ['maxWaiting'];

export interface StageConfig {
  readonly cordon: boolean;
  readonly drain: false | DrainConfig;
  readonly concurrency: CountOrPercent;
}

const drainOrNot = flagOr(drain);

const stage = shared('StageOptions', {
  cordon: optional(flag, {
    summary: 'Cordon each node while it restarts. A drain always cordons.',
    default: true,
  }),
  drain: optional(drainOrNot, {
    summary:
      "Evict the node's pods first. Containers survive an RKE2 restart, so this is rarely " +
      'needed for a patch release.',
    default: false,
  }),
});

const oneServer = v.literal(1, 'use 1: two servers down at once can cost etcd its quorum');

const checkpoint = shared('CheckpointOptions', {
  soak: optional(value.duration, {
    summary: 'How long the stage must stay healthy, without a break, before the next one starts.',
    defaultText: 'no soak',
  }),
  approval: optional(flag, {
    summary: 'Hold the next stage until `rke2-rollout approve` has been run for this version.',
    default: false,
  }),
});

export const servers = options('ServerOptions', {
  ...stage,
  ...checkpoint,
  concurrency: optional(oneServer, { summary: 'Servers go strictly one at a time.', default: 1 }),
});

const concurrency = optional(value.concurrency, {
  summary:
    'How many nodes may be restarting or settling at once: a count, or a percentage of the ' +
    'stage, rounded up.',
  defaultText: `'${GATED_CONCURRENCY}', or ${STOCK_CONCURRENCY} with \`gate: false\``,
});

export const agents = options('AgentOptions', { ...stage, concurrency }, REMOVED_PROPS);

export function completeAgents(given: v.InferOutput<typeof agents>, gated: boolean): StageConfig {
  const byDefault = gated ? GATED_CONCURRENCY : STOCK_CONCURRENCY;
  return { ...given, concurrency: given.concurrency ?? byDefault };
}

export const windowsNodes = options('WindowsOptions', {
  ...stage,
  concurrency: optional(value.concurrency, {
    summary: concurrency.declaration.summary,
    default: 1,
  }),
});

const poolName = v.pipe(
  value.dnsLabel,
  v.maxLength(58, "use at most 58 characters, since its Plan's name adds '-plan'"),
);

const nodeLabel = options('PoolNodeLabel', {
  key: required(value.labelKey, { summary: "The label's key." }),
  values: required(filledList(value.labelValue), {
    summary: 'An agent with any of these values is in the pool, unless an earlier pool has it.',
  }),
});

const inherited = <Schema extends v.GenericSchema>(schema: Schema, { declaration }: Prop) =>
  optional(schema, { summary: declaration.summary, defaultText: 'that of `agents`' });

export const pool = options(
  'Pool',
  {
    name: required(poolName, { summary: 'Its Plan is named `<name>-plan`.' }),
    nodeLabel: required(nodeLabel, { summary: 'The label that puts an agent in the pool.' }),
    ...checkpoint,
    cordon: inherited(flag, stage.cordon),
    drain: inherited(drainOrNot, stage.drain),
    concurrency: inherited(value.concurrency, concurrency),
  },
  REMOVED_PROPS,
);

type GivenPool = v.InferOutput<typeof pool>;
export type PoolConfig = Omit<GivenPool, keyof StageConfig> & StageConfig;

/** A pool's own `drain` replaces that of `agents` as a whole. */
export function completePool(given: GivenPool, ofAgents: StageConfig): PoolConfig {
  return {
    ...given,
    cordon: given.cordon ?? ofAgents.cordon,
    drain: given.drain ?? ofAgents.drain,
    concurrency: given.concurrency ?? ofAgents.concurrency,
  };
}

export const planNames = options('PlanNames', {
  etcd: optional(value.dnsLabel, { summary: 'For etcd-only servers.', default: 'etcd-plan' }),
  server: optional(value.dnsLabel, {
    summary: 'For control-plane servers.',
    default: 'server-plan',
  }),
  agent: optional(value.dnsLabel, {
    summary: 'For the agents that are in no pool.',
    default: 'agent-plan',
  }),
  windows: optional(value.dnsLabel, { summary: 'For Windows nodes.', default: 'windows-plan' }),
  verify: optional(value.dnsLabel, {
    summary: 'For the Plan that completes once every node has settled.',
    default: 'verify-plan',
  }),
});

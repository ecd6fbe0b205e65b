import * as v from 'valibot';
import { OUR_PREFIX } from '../../../rules/names';
import { either, text, vetted } from '../combinators';
import { optional, options } from '../declare';
import * as value from '../values';

export const podLabels = v.pipe(
  value.labels,
  vetted((labels) => {
    const reserved = Object.keys(labels).find(
      (key) => key.includes('cattle.io/') || key.startsWith(OUR_PREFIX),
    );
    return reserved && `${reserved} belongs to the controller or the gate; use a key of your own`;
  }),
);

const quantity = (pattern: RegExp, fix: string) =>
  either(
    (input) => typeof input === 'number',
    v.pipe(v.number(), v.transform(String), v.regex(pattern, fix)),
    text(pattern, fix),
  );

const amounts = options('ResourceAmounts', {
  cpu: optional(quantity(/^(\d+m|\d+(\.\d{1,3})?)$/, "use cores or millicores, such as '100m'"), {
    summary: 'Such as `100m`.',
  }),
  // Without its unit it would be bytes, and with `m` thousandths of one.
  memory: optional(quantity(/^(0|\d+(\.\d+)?[MG]i?)$/, "use Mi or Gi, such as '256Mi'"), {
    summary: 'Such as `256Mi`.',
  }),
});

const requirements = options('ResourceOptions', {
  requests: optional(amounts, { summary: 'What is left out keeps its default.' }),
  limits: optional(amounts, { summary: 'Likewise.' }),
});

type Amounts = Readonly<Record<'cpu' | 'memory', string>>;
export type Requirements = Readonly<Record<'requests' | 'limits', Amounts>>;

const SCALE: Readonly<Record<string, number>> = {
  m: 1e-3,
  M: 1e6,
  Mi: 2 ** 20,
  G: 1e9,
  Gi: 2 ** 30,
};
const sizeOf = (amount: string): number =>
  parseFloat(amount) * (SCALE[amount.replace(/[\d.]/g, '')] ?? 1);

function requestOverLimit({ requests, limits }: Requirements): string | undefined {
  const over = (['cpu', 'memory'] as const).find(
    (name) => sizeOf(requests[name]) > sizeOf(limits[name]),
  );
  return (
    over && `the ${over} request ${requests[over]} is over the limit ${limits[over]}; set both`
  );
}

function podResources(summary: string, defaults: Requirements) {
  const merged = (part: keyof Requirements, given?: Partial<Amounts>): Amounts => ({
    cpu: given?.cpu ?? defaults[part].cpu,
    memory: given?.memory ?? defaults[part].memory,
  });
  const schema = v.pipe(
    requirements,
    v.transform((given): Requirements => ({
      requests: merged('requests', given.requests),
      limits: merged('limits', given.limits),
    })),
    vetted(requestOverLimit),
  );
  const [requests, limits] = [defaults.requests, defaults.limits].map(
    ({ cpu, memory }) => `${cpu} and ${memory}`,
  );
  return optional(schema, {
    summary,
    default: {},
    defaultText: `requests of ${requests}, limits of ${limits}`,
  });
}

export const resources = options('Resources', {
  controller: podResources('For system-upgrade-controller.', {
    requests: { cpu: '10m', memory: '64Mi' },
    limits: { cpu: '1', memory: '1Gi' },
  }),
  gate: podResources('For the gate.', {
    requests: { cpu: '20m', memory: '128Mi' },
    limits: { cpu: '1', memory: '512Mi' },
  }),
  // With a request, a Job would preempt workloads on a node that is fully booked.
  jobs: podResources(
    "For Jobs, host checks and hooks. By a LimitRange, other Plans' Jobs get them too.",
    {
      requests: { cpu: '0', memory: '0' },
      limits: { cpu: '2', memory: '4Gi' },
    },
  ),
});

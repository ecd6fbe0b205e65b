/** The gate's state, for Prometheus. docs/alerts.md lists the metrics. */
import { createServer } from 'node:http';
import { standingHalt } from '../rules/history/history';
import { isDeliberate } from '../rules/hold';
import { indexBy } from '../rules/lists';
import { METRICS_PORT } from '../rules/names';
import { manifestsHold } from '../rules/rollout/agreement';
import type { Outcome } from '../rules/rollout/reconcile';
import type { Rollout, Stage } from '../rules/rollout/rollout';
import { asRelease } from '../rules/versions/version';
import { quoted } from '../rules/wording';
import type { Chronicle } from './chronicle';

type Labels = Readonly<Record<string, string>>;
type Sample = readonly [value: number, labels?: Labels];

function gauge(name: string, help: string, samples: readonly Sample[]): string {
  const metric = `rke2_upgrade_${name}`;
  const lines = samples.map(([value, labels = {}]) => {
    const pairs = Object.entries(labels).map(([key, text]) => `${key}=${quoted(text)}`);
    return `${metric}{${pairs.join()}} ${value}\n`;
  });
  return `# HELP ${metric} ${help}\n# TYPE ${metric} gauge\n${lines.join('')}`;
}

function nodeSamples({ claims, route }: Rollout, { plan, nodes }: Stage): Sample[] {
  const idle = nodes.filter(({ name }) => !claims.has(name));
  const waiting = idle.filter((node) => route.stepsOf(node).length > 0).length;
  return [
    [waiting, { plan, state: 'waiting' }],
    [nodes.length - idle.length, { plan, state: 'under_way' }],
    [idle.length - waiting, { plan, state: 'done' }],
  ];
}

export class Metrics {
  private outcome?: Outcome;
  private lookedAt = performance.now();
  private progress = { sign: '', at: performance.now() };

  constructor(private readonly chronicle: Pick<Chronicle, 'history' | 'notifier'>) {}

  noteLook(outcome: Outcome): void {
    const { rollout, holds } = outcome;
    this.outcome = outcome;
    this.lookedAt = performance.now();
    const sign = rollout.ledger.claims.map(({ at }) => at).join();
    const isMeantToWait = rollout.claims.size === 0 && [...holds.values()].some(isDeliberate);
    if (sign !== this.progress.sign || isMeantToWait || !this.isInProgress(outcome))
      this.progress = { sign, at: performance.now() };
  }

  /** A node that fails between rollouts begins none, and nor do settings whose Plans wait for another cluster. */
  private isInProgress({ rollout, holds }: Outcome): boolean {
    const last = this.chronicle.history.rollouts.at(-1);
    const isOpen = last !== undefined && last.endedAt === undefined;
    return isOpen || rollout.claims.size > 0 || (holds.size > 0 && !manifestsHold(rollout));
  }

  /** On the pod's own address. Metrics are no reason for the gate to fail. */
  serve(address: string, log: (message: string) => void): void {
    createServer((request, response) => {
      if (request.url !== '/metrics') return response.writeHead(404).end();
      return response.setHeader('content-type', 'text/plain; version=0.0.4').end(this.render());
    })
      .on('error', (error) => log(`No metrics are served: ${error.message}`))
      .listen(METRICS_PORT, address);
  }

  render(): string {
    const { history, notifier } = this.chronicle;
    const halt = standingHalt(history);
    const secondsSince = (at: number): Sample[] => [[Math.round((performance.now() - at) / 1000)]];
    return [
      gauge('halted', 'Whether the rollout needs a person.', [
        halt ? [1, { hold: halt.hold ?? '', cause: halt.message }] : [0],
      ]),
      gauge(
        'blind_seconds',
        'How long the gate has been unable to decide.',
        secondsSince(this.lookedAt),
      ),
      gauge(
        'stalled_seconds',
        'How long no node has begun or settled, though one should.',
        secondsSince(this.progress.at),
      ),
      gauge(
        'webhook_failing',
        'Whether the last post failed.',
        notifier.webhooks.map(({ index, trouble }) => [
          trouble ? 1 : 0,
          { webhook: String(index) },
        ]),
      ),
      ...(this.outcome ? ofRollout(this.outcome, this.isInProgress(this.outcome)) : []),
    ].join('');
  }
}

function ofRollout({ rollout, holds }: Outcome, isInProgress: boolean): string[] {
  const byHold = indexBy([...holds.values()], ({ id }) => [id]);
  const version = asRelease(rollout.route.destination ?? '');
  return [
    gauge('in_progress', 'Whether the rollout of this version is unfinished.', [
      [Number(isInProgress), { version }],
    ]),
    gauge(
      'nodes',
      "Each stage's nodes.",
      rollout.stages.flatMap((stage) => nodeSamples(rollout, stage)),
    ),
    gauge(
      'held_nodes',
      'The nodes that wait, by their hold.',
      [...byHold].map(([hold, { length }]) => [length, { hold }]),
    ),
  ];
}

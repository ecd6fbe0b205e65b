/** For CI, which has no SUC: what it was seen to do with Plans that pin a version and neither cordon nor drain. */
import { createHash } from 'node:crypto';
import type { Client } from './client';
import { sleep } from './processes';

const PLANS = '/apis/upgrade.cattle.io/v1/namespaces/system-upgrade/plans';
const JOBS = '/apis/batch/v1/namespaces/system-upgrade/jobs';

const hashOf = (text: string) => createHash('sha224').update(text).digest('hex');
const doneLabel = (plan) => `plan.upgrade.cattle.io/${plan.metadata.name}`;

function selects({ spec }, { metadata: { labels } }): boolean {
  return spec.nodeSelector.matchExpressions.every(({ key, operator, values }) => {
    const has = values ? values.includes(labels[key]) : key in labels;
    return operator === 'In' || operator === 'Exists' ? has : !has;
  });
}

function jobFor(plan, node: string, { latestVersion, latestHash }) {
  const { upgrade, serviceAccountName, priorityClassName, tolerations } = plan.spec;
  const labels = {
    'upgrade.cattle.io/controller': 'system-upgrade-controller',
    'upgrade.cattle.io/plan': plan.metadata.name,
    'upgrade.cattle.io/node': node,
    'upgrade.cattle.io/version': latestVersion,
    [doneLabel(plan)]: latestHash,
    ...plan.metadata.labels,
  };
  const container = {
    name: 'upgrade',
    image: upgrade.image.includes(':') ? upgrade.image : `${upgrade.image}:${latestVersion}`,
    command: upgrade.command,
    env: [
      { name: 'SYSTEM_UPGRADE_NODE_NAME', value: node },
      { name: 'SYSTEM_UPGRADE_POD_UID', valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } },
      { name: 'SYSTEM_UPGRADE_PLAN_LATEST_VERSION', value: latestVersion },
    ],
  };
  const spec = {
    nodeSelector: { 'kubernetes.io/hostname': node },
    restartPolicy: 'Never',
    serviceAccountName,
    priorityClassName,
    tolerations,
    containers: [container],
  };
  return {
    metadata: { name: `${plan.metadata.name}-on-${node}-${latestHash.slice(0, 8)}`, labels },
    spec: { backoffLimit: 99, template: { metadata: { labels }, spec } },
  };
}

export class ControllerStandIn {
  /** What every channel answers. */
  channelVersion?: string;
  private stopped = false;
  /** By Plan: the resourceVersion for which its Jobs were made. SUC makes none again until that changes. */
  private readonly applied = new Map<string, string>();

  constructor(
    private readonly client: Client,
    private readonly plans: () => any[],
    private readonly nodes: () => any[],
  ) {}

  async run(): Promise<void> {
    const jobs = await this.client.follow(JOBS);
    while (!this.stopped) {
      for (const plan of this.plans()) await this.sync(plan).catch(() => undefined);
      for (const job of jobs.values()) await this.noteCompletion(job).catch(() => undefined);
      await sleep(100);
    }
  }

  stop(): void {
    this.stopped = true;
  }

  private async sync(plan): Promise<void> {
    const { metadata, spec, status = {} } = plan;
    const latestVersion = (spec.version ?? this.channelVersion).replace('+', '-');
    const latestHash = hashOf(latestVersion);
    const applying = this.nodes()
      .filter((node) => selects(plan, node))
      .filter((node) => ![latestHash, 'disabled'].includes(node.metadata.labels[doneLabel(plan)]))
      .map((node) => node.metadata.name)
      .sort((a, b) => Number(status.applying?.includes(b)) - Number(status.applying?.includes(a)))
      .slice(0, spec.concurrency)
      .sort();
    const own = [
      { type: 'Complete', status: applying.length > 0 ? 'False' : 'True' },
      { type: 'LatestResolved', status: 'True', reason: spec.version ? 'Version' : 'Channel' },
    ];
    const others = (status.conditions ?? []).filter(
      ({ type }) => !own.some((one) => one.type === type),
    );
    const next = { latestVersion, latestHash, applying, conditions: [...others, ...own] };

    if (
      this.applied.get(metadata.name) !== metadata.resourceVersion ||
      `${applying}` !== `${status.applying}`
    ) {
      for (const node of applying)
        await this.client.post(JOBS, jobFor(plan, node, next)).catch(() => undefined);
      const { resourceVersion } = metadata;
      await this.client.patch(`${PLANS}/${metadata.name}/status`, {
        metadata: { resourceVersion },
        status: next,
      });
      this.applied.set(metadata.name, resourceVersion);
    }
  }

  private async noteCompletion({ metadata: { labels }, status }): Promise<void> {
    const label = `plan.upgrade.cattle.io/${labels['upgrade.cattle.io/plan']}`;
    const node = this.nodes().find(
      ({ metadata }) => metadata.name === labels['upgrade.cattle.io/node'],
    );
    if (!status.succeeded || node.metadata.labels[label] === labels[label]) return;
    await this.client.patch(`/api/v1/nodes/${node.metadata.name}`, {
      metadata: { labels: { [label]: labels[label] } },
    });
  }
}

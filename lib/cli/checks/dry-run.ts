/** Asks the API server, by a dry run, whether it would admit each kind of pod that the rollout needs. */
import { checkPod } from '../../gate/check-pod';
import { hookPod } from '../../gate/hook-pod';
import type { RawObject } from '../../kube/shapes';
import { describeRemedy } from '../../rules/hold';
import { checkAction } from '../../rules/hosts/check-pods';
import { indexBy } from '../../rules/lists';
import type { Node, Plan, PlanContainer } from '../../rules/model';
import { GATE_NAME, SUC_LABEL } from '../../rules/names';
import { hookAction } from '../../rules/nodes/hooks';
import { refusalRemedy } from '../../rules/nodes/remedies';
import { isWindows } from '../../rules/nodes/roles';
import { targetOf } from '../../rules/rollout/stages';
import { isBehind } from '../../rules/versions/route';
import { asTag, taggedAs } from '../../rules/versions/version';
import { someOf } from '../../rules/wording';
import type { Source } from '../cluster/sources';
import { finding, type Finding } from '../finding';
import type { Subject } from '../subject';

interface PodManifest {
  readonly metadata?: object;
  readonly spec?: { readonly priorityClassName?: string };
}

interface Manifest extends RawObject {
  readonly spec?: {
    readonly template?: PodManifest;
    readonly limits?: readonly { readonly default?: object; readonly defaultRequest?: object }[];
  };
}

interface Trial {
  /** Such as "the Jobs of agent-plan". */
  readonly whose: string;
  readonly namespace: string;
  readonly pod: PodManifest;
}

/** As much of SUC's as a policy is likely to look at. */
function jobPod(
  plan: Plan,
  node: Node,
  version: string,
  manifests: readonly Manifest[],
): PodManifest {
  const { upgrade = {}, prepare, serviceAccountName, priorityClassName, tolerations } = plan.spec;
  // A LimitRange that is only in the files cannot fill these in yet.
  const [defaults] = manifests.find(({ kind }) => kind === 'LimitRange')?.spec?.limits ?? [];
  const container = (name: string, { image = '', command, args }: PlanContainer) => ({
    name,
    image: taggedAs(image, version),
    command,
    args,
    resources: { limits: defaults?.default, requests: defaults?.defaultRequest },
    securityContext:
      name === 'upgrade'
        ? { privileged: true, capabilities: { add: ['CAP_SYS_BOOT'] } }
        : undefined,
    volumeMounts: [{ name: 'host-root', mountPath: '/host' }],
  });
  const labels = {
    ...plan.labels,
    [SUC_LABEL.controller]: 'system-upgrade-controller',
    [SUC_LABEL.plan]: plan.name,
    [SUC_LABEL.node]: node.name.slice(0, 62).replace(/\W$/, ''),
  };
  const spec = {
    hostIPC: true,
    hostPID: true,
    hostNetwork: true,
    restartPolicy: 'Never',
    serviceAccountName,
    priorityClassName,
    tolerations,
    volumes: [{ name: 'host-root', hostPath: { path: '/', type: 'Directory' } }],
    initContainers: prepare && [container('prepare', prepare)],
    containers: [container('upgrade', upgrade)],
  };
  return { metadata: { labels }, spec };
}

function* trialsOf(subject: Subject, manifests: readonly Manifest[]): Iterable<Trial> {
  for (const {
    kind,
    metadata: { name, namespace = 'default' },
    spec,
  } of manifests) {
    const isOurs = kind === 'Deployment' && [GATE_NAME, 'system-upgrade-controller'].includes(name);
    if (isOurs && spec?.template) yield { whose: name, namespace, pod: spec.template };
  }
  for (const plan of subject.plans) {
    const { name, namespace } = plan;
    const [node, version] = [
      subject.nodesOf(plan).find((one) => !isWindows(one)),
      asTag(targetOf(plan) ?? ''),
    ];
    if (!node || !version || plan.mistyped.length > 0) continue;
    const hasWork =
      manifests.length > 0 || subject.nodesOf(plan).some((one) => isBehind(one, version));
    if (!hasWork) continue;
    yield { whose: `the Jobs of ${name}`, namespace, pod: jobPod(plan, node, version, manifests) };

    const rollout = subject.rolloutOf(plan);
    if (!rollout) continue;
    const check = checkAction(rollout, node, version);
    if (check) yield { whose: 'the host checks', namespace, pod: checkPod(check) };
    for (const hook of ['beforeNode', 'afterNode'] as const) {
      const run = hookAction(rollout, hook, {
        node,
        plan,
        podName: hook,
        from: node.kubeletVersion,
        to: version,
        hosts: [node.name],
      });
      if (run) yield { whose: `the ${hook} hook`, namespace, pod: hookPod(run) };
    }
  }
}

/** Without what only exists once the manifests have been applied. */
function asIfApplied({ metadata, spec }: PodManifest, manifests: readonly Manifest[]): object {
  const unlessInFiles = (field: string, kind: string) => {
    const name = (spec as Readonly<Record<string, unknown>> | undefined)?.[field];
    const isInFiles = manifests.some((one) => one.kind === kind && one.metadata.name === name);
    return { [field]: isInFiles ? undefined : name };
  };
  return {
    metadata: { ...metadata, name: 'rke2-upgrade-dry-run', ownerReferences: undefined },
    spec: {
      ...spec,
      ...unlessInFiles('priorityClassName', 'PriorityClass'),
      ...unlessInFiles('serviceAccountName', 'ServiceAccount'),
    },
  };
}

export interface DryRuns {
  readonly findings: readonly Finding[];
  readonly skipped: readonly string[];
}

export async function dryRun(
  subject: Subject,
  source: Source,
  manifests: readonly Manifest[] = [],
): Promise<DryRuns> {
  if (!source.tryPod) return { findings: [], skipped: [] };
  const trials = [...indexBy([...trialsOf(subject, manifests)], ({ whose }) => [whose]).values()];
  const answers = await Promise.all(
    trials.map(async ([{ whose, namespace, pod }]) => ({
      whose,
      answer: await source.tryPod?.(namespace, asIfApplied(pod, manifests)),
    })),
  );
  // Pod Security has a finding of its own, which knows of the labels in the files.
  const refusals = indexBy(answers, ({ answer }) =>
    typeof answer === 'string' && !answer.includes('violates PodSecurity') ? [answer] : [],
  );
  const causes = answers.flatMap(({ answer }) =>
    typeof answer === 'object' ? answer.unavailable : [],
  );
  return {
    findings: [...refusals].map(([refusal, alike]) =>
      finding(
        'pod-refused',
        `The pods of ${someOf(alike.map(({ whose }) => whose))} would be refused.`,
        describeRemedy(refusalRemedy(refusal)),
      ),
    ),
    skipped: [...new Set(causes)].map((cause) => `a dry run of the pods: ${cause}`),
  };
}

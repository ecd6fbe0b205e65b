/** The two ways in which a test sets a rollout going. */
import { PLANS, type Cluster } from './cluster';
import { hasApiServer, type NodeSpec } from './nodes';

export const QUICK_GATE = { settle: '500ms' };

export interface Driver {
  suc: boolean;
  /** `resolvedTo` is what the channel answers, for a driver that has no controller to ask it. */
  begin(cluster: Cluster, props, resolvedTo?: string): Promise<void>;
  isFinished(cluster: Cluster): boolean;
}

export const bySuc: Driver = {
  suc: true,
  begin: (cluster, props) => cluster.install({ gate: QUICK_GATE, ...props }),
  isFinished: (cluster) => cluster.allComplete(),
};

const PODS = '/api/v1/namespaces/system-upgrade/pods';
const PLAN_OF_ROLE = {
  server: 'server-plan',
  'control-plane': 'server-plan',
  etcd: 'etcd-plan',
  agent: 'agent-plan',
};

/** A bare pod with the Plan's own containers. It has no cordon step, and nothing retries it. */
function podFor(plan, node: string, version: string) {
  const field = (name: string, fieldPath: string) => ({
    name: `SYSTEM_UPGRADE_${name}`,
    valueFrom: { fieldRef: { fieldPath } },
  });
  const env = [
    field('NODE_NAME', 'spec.nodeName'),
    field('POD_NAME', 'metadata.name'),
    field('POD_UID', 'metadata.uid'),
    ...Object.entries({
      NAME: plan.metadata.name,
      LATEST_HASH: version,
      LATEST_VERSION: version,
    }).map(([name, value]) => ({ name: `SYSTEM_UPGRADE_PLAN_${name}`, value })),
  ];
  const container = (name: string, { image, command, envs = [] }) => ({
    name,
    image: image.includes(':') ? image : `${image}:${version}`,
    command,
    env: [...env, ...envs],
  });
  const { prepare, upgrade, serviceAccountName } = plan.spec;
  return {
    metadata: {
      generateName: `${plan.metadata.name}-${node}-`,
      labels: { 'upgrade.cattle.io/plan': plan.metadata.name, 'test/version': version },
    },
    spec: {
      nodeName: node,
      restartPolicy: 'Never',
      serviceAccountName,
      initContainers: prepare && [container('prepare', prepare)],
      containers: [container('upgrade', upgrade)],
    },
  };
}

/** Gives the Plans the status that SUC would, and returns a way to start a Plan's pod on a node. */
export async function resolvePlans(cluster: Cluster, release: string) {
  const version = release.replace('+', '-');
  for (const { metadata } of cluster.plans())
    await cluster.client.patch(`${PLANS}/${metadata.name}/status`, {
      status: { latestVersion: version, latestHash: version },
    });
  return (plan: string, node: string) =>
    cluster.client.post(PODS, podFor(cluster.plan(plan), node, version));
}

const podsFor = (cluster: Cluster, plan: string) =>
  [...cluster.kubelets.pods.values()].filter(
    ({ metadata: { labels = {} } }) =>
      labels['upgrade.cattle.io/plan'] === plan &&
      labels['test/version'] === cluster.plan(plan).status?.latestVersion,
  );

/** For CI, which has no SUC: every node's gate is started at once, which asks more of them than SUC would. */
export const directly: Driver = {
  suc: false,
  async begin(cluster, props, resolvedTo) {
    await cluster.install({ gate: QUICK_GATE, ...props });
    const start = await resolvePlans(cluster, props.version ?? resolvedTo);
    const nodes: NodeSpec[] = [...cluster.kubelets.machines.values()].map(({ spec }) => spec);
    if (props.gate !== false) {
      await Promise.all(nodes.map(({ role, name }) => start(PLAN_OF_ROLE[role], name)));
      await start('verify-plan', nodes.findLast(hasApiServer).name);
      return;
    }
    for (const { role, name } of nodes) {
      const { metadata } = await start(PLAN_OF_ROLE[role], name);
      await cluster.until(`the pod on ${name}`, () =>
        /Succeeded|Failed/.test(cluster.kubelets.pods.get(metadata.uid)?.status.phase),
      );
    }
  },
  isFinished: (cluster) =>
    !cluster.plan('verify-plan') ||
    podsFor(cluster, 'verify-plan').some(({ status }) => status.phase === 'Succeeded'),
};

export const finish = (cluster: Cluster, driver = bySuc, timeoutMs?: number) =>
  cluster.until('the rollout to finish', () => driver.isFinished(cluster), timeoutMs);

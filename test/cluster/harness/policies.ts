import type { Cluster } from './cluster';

const everyContainer = (test: string) =>
  `(object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : [])).all(c, ${test})`;

export const DEMANDS = {
  label: "has(object.metadata.labels) && 'team' in object.metadata.labels",
  limits: everyContainer(
    "has(c.resources.limits) && 'memory' in c.resources.limits && 'cpu' in c.resources.limits",
  ),
  digest: everyContainer("c.image.contains('@sha256:')"),
};

/** A real ValidatingAdmissionPolicy for the pods of the rollout's namespace. Returns once it is in force. */
export async function demand(cluster: Cluster, name: string, expression: string): Promise<void> {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'system-upgrade' } },
    resourceRules: [
      { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] },
    ],
  };
  const validations = [
    { expression, message: `every pod needs its ${name}` },
    { expression: `object.metadata.name != 'probe-${name}'`, message: `${name} is in force` },
  ].reverse();
  await cluster.apply([
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'system-upgrade' } },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicy',
      metadata: { name },
      spec: { matchConstraints, validations },
    },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata: { name },
      spec: { policyName: name, validationActions: ['Deny'] },
    },
  ]);
  const overrides = JSON.stringify({
    spec: {
      containers: [
        {
          name: 'a',
          image: `a@sha256:${'0'.repeat(64)}`,
          resources: { limits: { cpu: '1', memory: '1Gi' } },
        },
      ],
    },
  });
  const probe = `kubectl -n system-upgrade run probe-${name} --image a --labels team=a --overrides '${overrides}' --dry-run=server`;
  await cluster.until(`the policy ${name}`, async () =>
    (await cluster.shell(probe)).stderr.includes('is in force'),
  );
}

import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import type { Requirements } from './props/declarations/pods';
import type { ControllerConfig } from './props/schema';

const quantities = ({ cpu, memory }: Requirements['limits']) => ({
  cpu: k8s.Quantity.fromString(cpu),
  memory: k8s.Quantity.fromString(memory),
});

export const resourcesOf = ({ requests, limits }: Requirements): k8s.ResourceRequirements => ({
  requests: quantities(requests),
  limits: quantities(limits),
});

/** SUC drops a Plan's `resources`, so its Jobs get theirs as the namespace's defaults. */
export function limitRangeManifest({
  namespace,
  resources,
}: Pick<ControllerConfig, 'namespace' | 'resources'>): unknown {
  const { requests, limits } = resourcesOf(resources.jobs);
  return k8s.KubeLimitRange.manifest({
    metadata: { name: 'rke2-upgrade-jobs', namespace },
    spec: { limits: [{ type: 'Container', default: limits, defaultRequest: requests }] },
  });
}

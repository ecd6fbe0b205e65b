/** Kubernetes 1.34.0 and 1.34.1 roll every StatefulSet that was made under 1.33 (kubernetes/kubernetes#134773). */
import { isObjectIgnored } from '../budgets/workloads';
import { qualified, type ClusterView } from '../model';
import type { Version } from './version';

export const rollsStatefulSets = (from: Version, to: Version): boolean =>
  from.minor < 34 && to.minor === 34 && to.patch < 2;

/** Those that could lose one member to such a roll, and another to a server's restart. */
export const statefulSetsAtRisk = (view: ClusterView, ignore: readonly string[]): string[] =>
  view
    .controllers('StatefulSet')
    .filter((one) => one.desired > 1 && !one.updatesOnDelete && !isObjectIgnored(ignore, one))
    .map(qualified);

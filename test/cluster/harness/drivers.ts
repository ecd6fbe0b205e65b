import type { Cluster } from './cluster';

export const QUICK_GATE = { settle: '500ms' };

export const begin = (cluster: Cluster, props) => cluster.install({ gate: QUICK_GATE, ...props });

export const finish = (cluster: Cluster, timeoutMs?: number) =>
  cluster.until('the rollout to finish', () => cluster.allComplete(), timeoutMs);

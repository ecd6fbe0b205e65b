import type { Node } from '../model';
import { CONTROL_PLANE_LABEL, ETCD_LABEL, OS_LABEL } from '../names';

export type Role = 'etcd' | 'server' | 'agent' | 'windows';

export const runsApiServer = (node: Node): boolean => CONTROL_PLANE_LABEL in node.labels;
export const runsEtcd = (node: Node): boolean => ETCD_LABEL in node.labels;
export const isServer = (node: Node): boolean => runsApiServer(node) || runsEtcd(node);
export const isWindows = (node: Node): boolean => node.labels[OS_LABEL] === 'windows';

export function roleOf(node: Node): Role {
  if (isWindows(node)) return 'windows';
  if (runsApiServer(node)) return 'server';
  return runsEtcd(node) ? 'etcd' : 'agent';
}

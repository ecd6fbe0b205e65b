import type { ApiObject } from 'cdk8s';
import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { DEFAULT_NAMESPACE } from '../rules/names';
import type { Emitter } from './emit';

export const READ = ['get', 'list', 'watch'];
export const WATCH = ['list', 'watch'];

export function rule(
  apiGroup: string,
  resources: string[],
  verbs: string[],
  resourceNames?: string[],
): k8s.PolicyRule {
  return { apiGroups: [apiGroup], resources, verbs, resourceNames };
}

export interface Grant {
  /** Of the roles and their bindings. Never one of upstream's: a binding's `roleRef` cannot change. */
  readonly name: string;
  readonly namespace: string;
  readonly serviceAccountName: string;
  readonly accountAnnotations?: Record<string, string>;
  readonly inCluster: k8s.PolicyRule[];
  readonly inNamespace: k8s.PolicyRule[];
}

/** A service account and what it may do. */
export interface Access {
  readonly serviceAccount: ApiObject;
  readonly clusterRole: ApiObject;
  readonly clusterRoleBinding: ApiObject;
  readonly role: ApiObject;
  readonly roleBinding: ApiObject;
}

export function emitAccess(
  emitter: Emitter,
  { name, namespace, serviceAccountName, accountAnnotations, inCluster, inNamespace }: Grant,
): Access {
  const clusterName = namespace === DEFAULT_NAMESPACE ? name : `${name}-${namespace}`;
  const subjects = [{ kind: 'ServiceAccount', name: serviceAccountName, namespace }];
  const apiGroup = 'rbac.authorization.k8s.io';
  return {
    serviceAccount: emitter.add(
      'ServiceAccount',
      k8s.KubeServiceAccount.manifest({
        metadata: { name: serviceAccountName, namespace, annotations: accountAnnotations },
      }),
    ),
    clusterRole: emitter.add(
      'ClusterRole',
      k8s.KubeClusterRole.manifest({ metadata: { name: clusterName }, rules: inCluster }),
    ),
    clusterRoleBinding: emitter.add(
      'ClusterRoleBinding',
      k8s.KubeClusterRoleBinding.manifest({
        metadata: { name: clusterName },
        roleRef: { apiGroup, kind: 'ClusterRole', name: clusterName },
        subjects,
      }),
    ),
    role: emitter.add(
      'Role',
      k8s.KubeRole.manifest({ metadata: { name, namespace }, rules: inNamespace }),
    ),
    roleBinding: emitter.add(
      'RoleBinding',
      k8s.KubeRoleBinding.manifest({
        metadata: { name, namespace },
        roleRef: { apiGroup, kind: 'Role', name },
        subjects,
      }),
    ),
  };
}

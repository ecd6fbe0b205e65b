import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { DEFAULT_NAMESPACE } from '../rules/names';
import type { Access } from './access';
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
  readonly elsewhere?: readonly NamespacedRules[];
}

interface NamespacedRules {
  readonly name: string;
  readonly namespace: string;
  readonly rules: k8s.PolicyRule[];
}

const apiGroup = 'rbac.authorization.k8s.io';

function emitRole(
  emitter: Emitter,
  idSuffix: string,
  { name, namespace, rules }: NamespacedRules,
  subjects: k8s.Subject[],
): Pick<Access, 'role' | 'roleBinding'> {
  const metadata = { name, namespace };
  const roleRef = { apiGroup, kind: 'Role', name };
  return {
    role: emitter.add(`Role${idSuffix}`, k8s.KubeRole.manifest({ metadata, rules })),
    roleBinding: emitter.add(
      `RoleBinding${idSuffix}`,
      k8s.KubeRoleBinding.manifest({ metadata, roleRef, subjects }),
    ),
  };
}

/** `idSuffix` tells a scope's second account from its first. */
export function emitAccess(emitter: Emitter, grant: Grant, idSuffix = ''): Access {
  const { name, namespace, serviceAccountName, accountAnnotations, elsewhere = [] } = grant;
  const clusterName = namespace === DEFAULT_NAMESPACE ? name : `${name}-${namespace}`;
  const subjects = [{ kind: 'ServiceAccount', name: serviceAccountName, namespace }];
  const access = {
    serviceAccount: emitter.add(
      `ServiceAccount${idSuffix}`,
      k8s.KubeServiceAccount.manifest({
        metadata: { name: serviceAccountName, namespace, annotations: accountAnnotations },
      }),
    ),
    clusterRole: emitter.add(
      `ClusterRole${idSuffix}`,
      k8s.KubeClusterRole.manifest({ metadata: { name: clusterName }, rules: grant.inCluster }),
    ),
    clusterRoleBinding: emitter.add(
      `ClusterRoleBinding${idSuffix}`,
      k8s.KubeClusterRoleBinding.manifest({
        metadata: { name: clusterName },
        roleRef: { apiGroup, kind: 'ClusterRole', name: clusterName },
        subjects,
      }),
    ),
    ...emitRole(emitter, idSuffix, { name, namespace, rules: grant.inNamespace }, subjects),
  };
  for (const rules of elsewhere)
    emitRole(emitter, `${idSuffix}-${rules.namespace}`, rules, subjects);
  return access;
}

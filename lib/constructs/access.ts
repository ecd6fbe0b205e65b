import type { ApiObject } from 'cdk8s';

/** A service account and what it may do. */
export interface Access {
  readonly serviceAccount: ApiObject;
  readonly clusterRole: ApiObject;
  readonly clusterRoleBinding: ApiObject;
  readonly role: ApiObject;
  readonly roleBinding: ApiObject;
}

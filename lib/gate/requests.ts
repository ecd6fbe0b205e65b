/** The API request for each action. */
import * as resources from '../kube/resources';
import type { Condition, Plan, Pod } from '../rules/model';
import { IMAGE_CHECK_LABEL, NO_PREEMPTION_CLASS } from '../rules/names';
import type { Action } from '../rules/rollout/actions';
import { UNPRIVILEGED } from '../rules/security';

type Of<Type extends Action['type']> = Extract<Action, { type: Type }>;

export interface WriteRequest {
  readonly verb: 'create' | 'merge' | 'delete';
  readonly path: string;
  readonly body: object;
}

const podPath = ({ namespace, name }: Pod): string => `${resources.pods(namespace).path}/${name}`;

function changeNode({ node, labels, annotations, cordoned }: Of<'change-node'>): WriteRequest {
  return {
    verb: 'merge',
    path: `${resources.nodes().path}/${node.name}`,
    body: {
      metadata: { resourceVersion: node.resourceVersion, labels, annotations },
      spec: cordoned === undefined ? undefined : { unschedulable: cordoned || null },
    },
  };
}

function drainPod({ pod, drain, evictionVersion }: Of<'drain-pod'>): WriteRequest {
  const deleteOptions = {
    preconditions: { uid: pod.uid },
    gracePeriodSeconds: drain.gracePeriod === undefined ? undefined : drain.gracePeriod / 1000,
  };
  if (drain.disableEviction) return { verb: 'delete', path: podPath(pod), body: deleteOptions };
  const metadata = { namespace: pod.namespace, name: pod.name };
  return {
    verb: 'create',
    path: `${podPath(pod)}/eviction`,
    body: { apiVersion: evictionVersion, kind: 'Eviction', metadata, deleteOptions },
  };
}

function checkImage({ node, plan, version, pullPolicy }: Of<'check-image'>): WriteRequest {
  const { namespace, name, uid, spec } = plan;
  const container = {
    name: 'check',
    image: `${spec.upgrade?.image}:${version}`,
    imagePullPolicy: pullPolicy,
    command: ['true'],
    securityContext: UNPRIVILEGED,
  };
  const pod = {
    metadata: {
      name: `rke2-upgrade-check-${node.uid}`,
      labels: { [IMAGE_CHECK_LABEL]: version },
      ownerReferences: [{ apiVersion: 'upgrade.cattle.io/v1', kind: 'Plan', name, uid }],
    },
    spec: {
      nodeName: node.name,
      restartPolicy: 'Never',
      // The new version may be the fix for a broken CNI.
      hostNetwork: true,
      automountServiceAccountToken: false,
      serviceAccountName: spec.serviceAccountName,
      priorityClassName: NO_PREEMPTION_CLASS,
      imagePullSecrets: spec.imagePullSecrets,
      tolerations: [{ operator: 'Exists' }],
      containers: [container],
    },
  };
  return { verb: 'create', path: resources.pods(namespace).path, body: pod };
}

function stamped(condition: Condition, plan: Plan, now: number): Condition {
  const time = new Date(now).toISOString().replace(/\.\d+/, '');
  const before = plan.conditions.find(({ type }) => type === condition.type);
  const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
  return { ...condition, lastUpdateTime: time, lastTransitionTime: since ?? time };
}

function setConditions({ plan, conditions }: Of<'set-conditions'>, now: number): WriteRequest {
  const all = [...plan.conditions, ...conditions.map((one) => stamped(one, plan, now))];
  const byType = new Map(all.map((condition) => [condition.type, condition]));
  return {
    verb: 'merge',
    path: `${resources.plans(plan.namespace).path}/${plan.name}/status`,
    body: {
      metadata: { resourceVersion: plan.resourceVersion },
      status: { conditions: [...byType.values()] },
    },
  };
}

export function requestFor(action: Action, now: number): WriteRequest {
  switch (action.type) {
    case 'change-node':
      return changeNode(action);
    case 'drain-pod':
      return drainPod(action);
    case 'check-image':
      return checkImage(action);
    case 'set-conditions':
      return setConditions(action, now);
    case 'delete-pod':
      return {
        verb: 'delete',
        path: podPath(action.pod),
        body: { preconditions: { uid: action.pod.uid } },
      };
    case 'delete-job': {
      const { namespace, name, uid } = action.job;
      const path = `${resources.pathOf('batch/v1', 'jobs', namespace)}/${name}`;
      return {
        verb: 'delete',
        path,
        body: { preconditions: { uid }, propagationPolicy: 'Background' },
      };
    }
  }
}

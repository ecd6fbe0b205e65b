/** The API request for each action. */
import * as resources from '../kube/resources';
import type { Condition, Plan, Pod } from '../rules/model';
import type { Action } from '../rules/rollout/actions';
import { checkPod } from './check-pod';
import { hookPod } from './hook-pod';

type Of<Type extends Action['type']> = Extract<Action, { type: Type }>;

export interface WriteRequest {
  readonly verb: 'create' | 'merge' | 'delete';
  readonly path: string;
  readonly body: object;
}

const podPath = ({ namespace, name }: Pod): string => `${resources.pods(namespace).path}/${name}`;

const createPod = ({ namespace }: Plan, body: object): WriteRequest => ({
  verb: 'create',
  path: resources.pods(namespace).path,
  body,
});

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

function setKuredLock({ daemonSet, lock, value }: Of<'set-kured-lock'>): WriteRequest {
  const { annotation, resourceVersion } = lock;
  return {
    verb: 'merge',
    path: `${resources.pathOf('apps/v1', 'daemonsets', daemonSet.namespace)}/${daemonSet.name}`,
    body: { metadata: { resourceVersion, annotations: { [annotation]: value } } },
  };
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
    case 'check-host':
      return createPod(action.plan, checkPod(action));
    case 'run-hook':
      return createPod(action.plan, hookPod(action));
    case 'set-kured-lock':
      return setKuredLock(action);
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

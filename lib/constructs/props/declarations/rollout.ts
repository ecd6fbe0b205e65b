import type * as v from 'valibot';
import { flag, flagOr, list } from '../combinators';
import { optional, options } from '../declare';
import * as value from '../values';
import { clusterName, monitoring, webhook } from './alerts';
import { completeControllerOptions, controllerOptions } from './controller';
import { etcdSnapshot } from './etcd-snapshot';
import { gate } from './gate';
import { hooks } from './hooks';
import { completeImages } from './images';
import { installation } from './installation';
import { selector } from './selector';
import {
  agents,
  completeAgents,
  completePool,
  planNames,
  pool,
  servers,
  windowsNodes,
} from './stages';
import { windows } from './window';

export const rolloutSchema = options('RollingRke2UpgradeProps', {
  version: optional(value.version, {
    summary: 'The RKE2 release to run, such as `v1.34.10+rke2r1`. Give this or `channel`.',
  }),
  channel: optional(value.channel, {
    summary:
      'A release channel to follow: `stable`, `latest`, `testing`, a minor such as `v1.34`, ' +
      'or a URL.',
  }),
  via: optional(list(value.version), {
    summary:
      'The releases to pass through on the way to `version`, oldest first. Each cluster takes ' +
      'the steps that it needs.',
    default: [],
  }),
  nodeSelector: optional(selector, {
    summary: 'Narrows the whole rollout.',
    defaultText: 'every node',
  }),
  servers: optional(servers, { summary: 'Control-plane and etcd-only servers.', default: {} }),
  agents: optional(agents, {
    summary: 'The agents that are in no pool, and the defaults for pools.',
    default: {},
  }),
  pools: optional(list(pool), {
    summary: 'Groups of agents that go first, in this order.',
    default: [],
  }),
  windowsNodes: optional(flagOr(windowsNodes), {
    summary: 'Upgrade Windows nodes too, as the last stage. This has never run on Windows.',
    default: false,
  }),
  gate: optional(flagOr(gate), {
    summary:
      'Holds each node until the cluster can afford its restart. `false` gives stock Plans ' +
      'with a fixed `delay`.',
    default: true,
  }),
  delay: optional(value.duration, {
    summary: 'The pause after each node, with `gate: false` only.',
    default: '2m',
  }),
  window: optional(windows, {
    summary: 'When nodes may be admitted: one window or several.',
    defaultText: 'at any time',
  }),
  blackoutDates: optional(list(value.blackout), {
    summary:
      'Dates with no admissions, as `2027-12-24` or `2027-12-20..2028-01-02`, in each ' +
      "window's time zone or else UTC.",
    default: [],
  }),
  paused: optional(flag, {
    summary: 'Admit no further node. Those under way finish.',
    default: false,
  }),
  etcdSnapshot: optional(flagOr(etcdSnapshot), {
    summary:
      'Take one etcd snapshot before the first etcd member restarts. A cluster with another ' +
      'datastore goes on without one.',
    default: true,
    defaultText: 'true, unless `gate` is false',
  }),
  hooks: optional(hooks, { summary: 'Containers of yours to run before and after each node.' }),
  notify: optional(list(webhook), {
    summary:
      'Webhooks to tell of the start, each stage, a wait for approval, a halt, a recovery and the end.',
    default: [],
  }),
  clusterName: optional(clusterName, {
    summary: 'What those messages call the cluster.',
    defaultText: "none, or in a fleet its file's name",
  }),
  monitoring: optional(flagOr(monitoring), {
    summary:
      "A PodMonitor for the gate and a PrometheusRule. Both need the Prometheus Operator's CRDs.",
    default: false,
  }),
  controller: optional(flagOr(controllerOptions), {
    summary: '`false` leaves out the controller and its namespace, for a cluster that has them.',
    default: true,
  }),
  crd: optional(flag, {
    summary: 'Emit the Plan CRD.',
    defaultText: 'true, unless `controller` is false',
  }),
  planNames: optional(planNames, { summary: "The Plans' names.", default: {} }),
  serviceAccountName: optional(value.objectName, {
    summary:
      "The Jobs' service account. Without the gate, SUC visits every node again for a new name.",
    default: 'system-upgrade',
  }),
  priorityClassName: optional(value.objectName, {
    summary: "The priority class of an admitted node's Job, which gets it onto a full node.",
    default: 'system-node-critical',
  }),
  ...installation,
});

/** Each prop checked on its own, without the defaults that depend on other props. */
export type CheckedRollout = v.InferOutput<typeof rolloutSchema>;

/** Fills in the defaults that depend on other props. */
export function completeRollout(given: CheckedRollout) {
  const gated = given.gate !== false;
  const followsChannel = given.channel !== undefined;
  const ofAgents = completeAgents(given.agents, gated);
  return {
    ...given,
    agents: ofAgents,
    pools: given.pools.map((one) => completePool(one, ofAgents)),
    etcdSnapshot: gated && given.etcdSnapshot,
    controller: given.controller && completeControllerOptions(given.controller, followsChannel),
    crd: given.crd ?? given.controller !== false,
    images: completeImages(given.images, given.registry),
  };
}

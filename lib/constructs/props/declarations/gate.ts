import * as v from 'valibot';
import { HOST_CHECKS } from '../../../rules/hosts/checks';
import { requirementsOf } from '../../../rules/selector';
import { DEFAULT_SETTLE, DEFAULT_TIMEOUT } from '../../../rules/state/settings';
import { STOPS } from '../../../rules/versions/upgrade-path';
import { list, oneOf, text, vetted } from '../combinators';
import { optional, options, typedAs } from '../declare';
import * as value from '../values';
import { selector } from './selector';
import { waitFor } from './wait-for';

const settleTime = value.durationOver(
  0,
  "use more than 0, such as '30s': pod status is stale just after a kubelet restarts",
);
const workload = text(/^[-a-z0-9]+\/(\*|[-a-z0-9.]+)$/, "use 'namespace/name' or 'namespace/*'");
const stopName = typedAs('string', oneOf(STOPS.map(({ name }) => name)));
const hostCheckName = typedAs('string', oneOf(HOST_CHECKS.map(({ name }) => name)));
const somePods = v.pipe(
  selector,
  vetted((given) =>
    requirementsOf(given).length > 0
      ? undefined
      : 'add matchLabels or matchExpressions: an empty selector would wait for every pod',
  ),
);

export const gate = v.pipe(
  options('GateOptions', {
    settle: optional(settleTime, {
      summary:
        'How long a restarted node and its workloads must stay healthy before it counts as ' +
        'settled.',
      default: DEFAULT_SETTLE,
    }),
    timeout: optional(value.duration, {
      summary: 'An admitted node that has not settled after this long halts the rollout.',
      default: DEFAULT_TIMEOUT,
    }),
    ignore: optional(list(workload), {
      summary:
        'Workloads, PodDisruptionBudgets and storage to overlook, as `namespace/name` or `namespace/*`.',
      default: [],
    }),
    waitFor: optional(list(waitFor), {
      summary: "What must hold before each node: a preset's name, or a test of any resource.",
      default: [],
    }),
    waitForPods: optional(somePods, {
      summary:
        'A node with such pods takes no new work and waits for them to finish, while other nodes ' +
        'go on.',
    }),
    kuredDaemonSet: optional(value.objectName, {
      summary:
        "The name of kured's DaemonSet, whose lock the gate holds while a node is under way.",
      default: 'kured',
    }),
    waiveHostChecks: optional(list(hostCheckName), {
      summary: 'Host checks that you know do not apply, by the name in the refusal.',
      default: [],
    }),
    waiveStops: optional(list(stopName), {
      summary: 'Stops on the upgrade path that you know do not apply, by the name in the refusal.',
      default: [],
    }),
  }),
  vetted(({ settle, timeout }) =>
    timeout > settle
      ? undefined
      : 'make timeout longer than settle, or every node would halt the rollout',
  ),
);

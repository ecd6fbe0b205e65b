import { describeRemedy, type Hold } from '../rules/hold';
import type { Node, Plan } from '../rules/model';
import { shellWord } from '../rules/wording';

/** Every finding, and whether it fails the command. docs/cli.md has a row for each. */
export const SEVERITIES = {
  'no-plans': 'error',
  'invalid-field': 'error',
  'invalid-selector': 'error',
  'invalid-version': 'error',
  'invalid-window': 'error',
  'unexpanded-variable': 'error',
  'no-concurrency': 'error',
  'integer-drain-timeout': 'error',
  'upgrade-image-tag': 'error',
  'different-targets': 'error',
  'prepare-waits-for-nothing': 'error',
  'prepare-waits-for-itself': 'error',
  'prepare-plan-missing': 'error',
  'prepare-cycle': 'error',
  'agents-wait-for-nobody': 'error',
  'needless-drain': 'error',
  'plan-rejected': 'error',
  'master-label': 'warning',
  'selects-no-node': 'error',
  'node-in-no-plan': 'error',
  'node-left-out': 'warning',
  'node-in-two-plans': 'error',
  'server-in-agent-plan': 'error',
  'servers-together': 'error',
  'windows-in-plan': 'error',
  'windows-left-behind': 'warning',
  'taint-not-tolerated': 'error',
  'node-not-ready': 'error',
  'node-cordoned': 'warning',
  'hostname-mismatch': 'error',
  'server-unhealthy': 'error',
  'two-etcd-members': 'warning',
  'node-holds': 'warning',
  'node-blocks': 'error',
  'host-check': 'error',
  'rpm-install': 'warning',
  downgrade: 'error',
  'skipped-minor': 'error',
  'etcd-stop': 'error',
  'harmful-release': 'error',
  'kubelet-skew': 'error',
  'ahead-of-servers': 'error',
  'not-rke2': 'error',
  'removed-api': 'error',
  'removed-api-watched': 'warning',
  'pod-security-policy': 'error',
  'ingress-nginx': 'error',
  'workload-holds': 'warning',
  'workload-blocks': 'error',
  'workload-goes-down': 'warning',
  'drain-cannot-finish': 'error',
  'minor-undrained': 'warning',
  'longhorn-unchecked': 'warning',
  'storage-holds': 'warning',
  'storage-blocks': 'error',
  'chart-holds': 'warning',
  'chart-blocks': 'error',
  'wait-for-holds': 'warning',
  'wait-for-blocks': 'error',
  'rollout-halted': 'error',
  'second-rollout': 'error',
  'gate-state': 'error',
  'no-controller': 'error',
  'second-controller': 'warning',
  'wrong-namespace': 'error',
  'missing-service-account': 'error',
  'pod-security': 'error',
  'pod-refused': 'error',
  'rancher-managed': 'error',
  'cluster-admin-binding': 'warning',
  'channel-unresolved': 'error',
  'channel-failing': 'warning',
  'controller-down': 'warning',
  'gate-down': 'warning',
  'gate-failing': 'warning',
  'gate-fault': 'error',
  'unexpected-target': 'warning',
} as const;

export type FindingId = keyof typeof SEVERITIES;

export interface Finding {
  readonly id: FindingId;
  readonly severity: 'error' | 'warning';
  readonly cause: string;
  readonly fix: string;
  /** A command or a piece of YAML, to be pasted as it is. */
  readonly paste?: string;
  /** The nodes that it concerns, if not the whole of a Plan or cluster. */
  readonly nodes?: readonly string[];
  readonly plan?: string;
}

interface Details {
  readonly paste?: string;
  readonly nodes?: readonly Node[];
  readonly plan?: Plan;
}

export function finding(
  id: FindingId,
  cause: string,
  fix: string,
  { paste, nodes, plan }: Details = {},
): Finding {
  return {
    id,
    severity: SEVERITIES[id],
    cause,
    fix,
    paste,
    nodes: nodes?.map(({ name }) => name),
    plan: plan?.name,
  };
}

/** A reason of the gate's as a finding. A single command becomes the one to paste. */
export function findingFor(
  id: FindingId,
  lead: string,
  hold: Hold,
  nodes?: readonly Node[],
): Finding {
  const [command, second] = hold.commands ?? [];
  const cause = lead + hold.reason;
  if (!command || second) return finding(id, cause, describeRemedy(hold), { nodes });
  const fix = [hold.advice, `${command.purpose}:`].filter(Boolean).join(' ');
  return finding(id, cause, fix, { nodes, paste: command.args.map(shellWord).join(' ') });
}

export const isError = ({ severity }: Finding): boolean => severity === 'error';

export const labelCommand = (nodes: readonly Node[], ...changes: readonly string[]): string =>
  `kubectl label node ${nodes.map(({ name }) => shellWord(name)).join(' ')} ${changes.map(shellWord).join(' ')} --overwrite`;

export const asYaml = ({
  key,
  operator,
  values,
}: {
  key: string;
  operator: string;
  values?: readonly string[];
}): string =>
  `- {key: ${/^[-\w./]+$/.test(key) ? key : JSON.stringify(key)}, operator: ${operator}${values ? `, values: ${JSON.stringify(values)}` : ''}}`;

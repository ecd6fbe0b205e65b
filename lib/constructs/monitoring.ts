/** The scrape and the alerts, as the Prometheus Operator's kinds. */
import { formatDuration } from '../rules/amounts';
import { APP_NAME_LABEL, GATE_NAME } from '../rules/names';
import type { GateConfig, RolloutConfig } from './props/schema';

export const METRICS_PORT_NAME = 'metrics';

type Monitoring = Exclude<RolloutConfig['monitoring'], false>;

const manifest = (kind: string, namespace: string, { labels }: Monitoring, spec: object) => ({
  apiVersion: 'monitoring.coreos.com/v1',
  kind,
  metadata: { name: GATE_NAME, namespace, labels },
  spec,
});

export const podMonitorManifest = (namespace: string, monitoring: Monitoring): unknown =>
  manifest('PodMonitor', namespace, monitoring, {
    selector: { matchLabels: { [APP_NAME_LABEL]: GATE_NAME } },
    podMetricsEndpoints: [{ port: METRICS_PORT_NAME }],
  });

export function prometheusRuleManifest(
  namespace: string,
  monitoring: Monitoring,
  gate: GateConfig,
): unknown {
  const metric = (name: string): string => `rke2_upgrade_${name}{namespace="${namespace}"}`;
  // A node may take gate.timeout before it halts the rollout, and then that alert is the one to fire.
  const stuckMs = 2 * gate.timeout;
  const rules = [
    {
      alert: 'Rke2UpgradeHalted',
      expr: `max by (namespace, hold, cause) (last_over_time(${metric('halted')}[1m])) == 1`,
      labels: { severity: 'critical' },
      annotations: {
        summary: 'The RKE2 rollout needs a person.',
        description: '{{ $labels.cause }}',
      },
    },
    {
      alert: 'Rke2UpgradeStuck',
      expr: `max by (namespace) (${metric('stalled_seconds')}) > ${Math.round(stuckMs / 1000)} unless on (namespace) ${metric('halted')} == 1`,
      labels: { severity: 'warning' },
      annotations: {
        summary: 'The RKE2 rollout is not moving.',
        description: `No node has begun or settled for over ${formatDuration(stuckMs)}. rke2-rollout status says why.`,
      },
    },
    {
      alert: 'Rke2UpgradeGateDown',
      expr: `min by (namespace) (${metric('blind_seconds')}) > 60 or absent(${metric('blind_seconds')})`,
      for: '10m',
      labels: { severity: 'critical' },
      annotations: {
        summary: 'The gate of the RKE2 rollout is not working.',
        description: `No node is admitted or released. See why: kubectl -n ${namespace} logs deployment/${GATE_NAME}`,
      },
    },
    {
      alert: 'Rke2UpgradeWebhookFailing',
      expr: `max by (namespace, webhook) (${metric('webhook_failing')}) == 1`,
      for: '15m',
      labels: { severity: 'warning' },
      annotations: {
        summary: 'A webhook of the RKE2 rollout takes no messages.',
        description: "The gate's log says what is wrong with notify[{{ $labels.webhook }}].",
      },
    },
  ];
  return manifest('PrometheusRule', namespace, monitoring, {
    groups: [{ name: 'rke2-upgrade', rules }],
  });
}

/** The metrics and the rules, under real Prometheus. Its operator is not run: the scrape is written out by hand. */
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { find, inScratch, NEW, synth } from '../../support/synth';
import { withCluster } from '../harness/cluster';
import { begin, QUICK_GATE } from '../harness/drivers';
import { agents, servers } from '../harness/nodes';
import { HOOK_IMAGE } from '../harness/process-run';
import { freePort, programFrom } from '../harness/processes';

const program = (name: string) =>
  join(programFrom('PROMETHEUS_BIN', 'a folder with prometheus and promtool'), name);
const objects = synth({ version: NEW, monitoring: true });
const rules = find(objects, 'PrometheusRule').spec;

function writeJson(folder: string, name: string, content: object): string {
  writeFileSync(join(folder, name), JSON.stringify(content));
  return join(folder, name);
}

/** One sample a minute. */
test.each<[string, Record<string, string>, string[]]>([
  ['a healthy gate', {}, []],
  [
    'a halt',
    { 'halted{hold="halted",cause="x",': '1x90', 'stalled_seconds{': '0+60x90' },
    ['Halted'],
  ],
  ['an hour without progress', { 'stalled_seconds{': '0+60x90' }, ['Stuck']],
  ['less than that', { 'stalled_seconds{': '0+30x90' }, []],
  ['a gate that is gone', { 'blind_seconds{': '0x60 stale' }, ['GateDown']],
  ['a gate that is back within ten minutes', { 'blind_seconds{': '0x80 stale _x5 0x5' }, []],
  ['a gate that cannot decide', { 'blind_seconds{': '0+60x90' }, ['GateDown']],
  ['a dead webhook', { 'webhook_failing{webhook="0",': '1x90' }, ['WebhookFailing']],
])('promtool: %s', (_, series, alerts) =>
  inScratch((folder) => {
    const all = {
      'blind_seconds{': '0x90',
      'halted{': '0x90',
      'stalled_seconds{': '0x90',
      ...series,
    };
    const input_series = Object.entries(all).map(([start, values]) => ({
      series: `rke2_upgrade_${start}namespace="system-upgrade"}`,
      values,
    }));
    const firing = {
      expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
      eval_time: '90m',
      exp_samples: alerts.map((name) => ({ labels: `{alertname="Rke2Upgrade${name}"}`, value: 1 })),
    };
    const tests = writeJson(folder, 'tests.yaml', {
      rule_files: [writeJson(folder, 'rules.yaml', rules)],
      tests: [{ interval: '1m', input_series, promql_expr_test: [firing] }],
    });
    expect(
      execFileSync(program('promtool'), ['test', 'rules', tests], { encoding: 'utf8' }),
    ).toContain('SUCCESS');
  }),
);

test('Prometheus scrapes the gate, and fires on a halt with its cause', () =>
  withCluster(
    { suc: true, nodes: [...servers(1, { version: NEW }), ...agents(2)] },
    async (cluster) => {
      const afterNode = {
        image: HOOK_IMAGE,
        command: ['sh', '-c', 'printf %s \'said "\\no" {{ x }}\'; false'],
      };
      await begin(cluster, { version: NEW, gate: QUICK_GATE, hooks: { afterNode } });
      const { pod, address } = await cluster.until(
        'the gate',
        () => cluster.kubelets.running('gate')[0],
      );
      const { selector, podMetricsEndpoints } = find(objects, 'PodMonitor').spec;
      expect(pod.metadata.labels).toMatchObject(selector.matchLabels);
      const { containerPort } = pod.spec.containers[0].ports.find(
        ({ name }) => name === podMetricsEndpoints[0].port,
      );

      const { folder, processes } = cluster;
      const [target, prometheus] = [`${address}:${containerPort}`, `127.0.0.1:${await freePort()}`];
      const config = writeJson(folder, 'prometheus.yaml', {
        global: { scrape_interval: '1s', evaluation_interval: '1s' },
        rule_files: [writeJson(folder, 'rules.yaml', rules)],
        scrape_configs: [
          {
            job_name: 'gate',
            static_configs: [{ targets: [target], labels: { namespace: 'system-upgrade' } }],
          },
        ],
      });
      const flags = [
        `--config.file=${config}`,
        `--storage.tsdb.path=${folder}/tsdb`,
        `--web.listen-address=${prometheus}`,
      ];
      processes.daemon(program('prometheus'), flags, join(folder, 'prometheus.log'));

      const firing = async () => {
        const answer: any = await fetch(`http://${prometheus}/api/v1/alerts`)
          .then((response) => response.json())
          .catch(() => ({}));
        return answer.data?.alerts.find(({ state }) => state === 'firing');
      };
      const { labels, annotations } = await cluster.until('an alert', firing);
      expect(labels).toMatchObject({ alertname: 'Rke2UpgradeHalted', severity: 'critical' });
      expect(annotations.description).toContain(
        'hook of agent-1 has failed. It last said: "said \\"\\\\no\\" {{ x }}"',
      );

      const input = await (await fetch(`http://${target}/metrics`)).text();
      execFileSync(program('promtool'), ['check', 'metrics'], { input });
      expect(input).toContain('rke2_upgrade_nodes{plan="agent-plan",state="under_way"} 1');

      await cluster.run(
        'kubectl label node agent-2 rke2-upgrade=disabled; rke2-rollout accept agent-1',
      );
      await cluster.until('the alert to end', async () => !(await firing()));
    },
  ));

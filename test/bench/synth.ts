/** One cluster beside an empty cdk8s app, and fleets beside kustomize and Helm. */
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { kubeProgram, programFrom } from '../cluster/harness/processes';
import { seeded } from '../support/random';
import { CLI, NEW } from '../support/synth';
import { compare } from './measure';
import { seconds, times } from './report';

const EMPTY_APP =
  "const { App, Chart } = require('cdk8s'); require('cdk8s-plus-27'); const app = new App(); new Chart(app, 'empty'); app.synth();";
const FLEET_APP =
  "require('cdk8s-rke2-upgrade/fleet').synthFleet({ defaults: process.argv[1], clusters: process.argv[2], outdir: process.argv[3] })";
const KUSTOMIZE_EACH =
  'for cluster in "$1"/*; do "$0" build "$cluster" -o "$cluster.yaml"; done; rm "$1"/*.yaml';
const HELM_EACH = 'for values in "$1"/*; do "$0" template "$2" --values "$values" >"$2.yaml"; done';

/** No two clusters alike, so that reusing the last one's YAML helps no more than it would in earnest. */
function writeFleet(folder: string, size: number): void {
  const random = seeded(size);
  mkdirSync(join(folder, 'clusters'), { recursive: true });
  writeFileSync(join(folder, 'defaults.yaml'), stringify({ version: NEW }));
  for (let index = 0; index < size; index++) {
    writeFileSync(
      join(folder, 'clusters', `site-${index}.yaml`),
      stringify({
        version: `v1.34.${random.between(1, 10)}+rke2r1`,
        registry: `registry.site-${index}.example:5000`,
        agents: { concurrency: `${random.between(5, 50)}%`, drain: random.pick([true, false]) },
        pools: random.pick([
          [],
          [{ name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] }, soak: '1h' }],
        ]),
        window: {
          days: [random.pick(['saturday', 'sunday'])],
          start: '22:00',
          end: '04:00',
          timeZone: random.pick(['Europe/Paris', 'Asia/Tokyo', 'America/Chicago']),
        },
      }),
    );
  }
}

/** One cluster's manifests, with only the version and the registry as values: less work than ours. */
function writeChart(folder: string, cluster: string): void {
  const { version, registry } = parse(readFileSync(cluster, 'utf8'));
  const template = execFileSync(process.execPath, [CLI, 'synth', cluster], { encoding: 'utf8' })
    .replaceAll('{{', '{{ "{{" }}')
    .replaceAll(version, '{{ .Values.version }}')
    .replaceAll(registry, '{{ .Values.registry }}');
  mkdirSync(join(folder, 'templates'), { recursive: true });
  writeFileSync(join(folder, 'templates/all.yaml'), template);
  const chart = { apiVersion: 'v2', name: 'upgrade', version: '1.0.0' };
  writeFileSync(join(folder, 'Chart.yaml'), stringify(chart));
}

async function main(scratch: string): Promise<void> {
  const node = process.execPath;
  const helm = programFrom('HELM_BIN', 'the helm binary');
  const { empty, ours } = await compare(
    { empty: [node, '-e', EMPTY_APP], ours: [node, 'build/apps/minimal.js'] },
    31,
    { CDK8S_OUTDIR: scratch },
  );
  console.log(
    `one cluster: ${Math.round(ours.ms)} ms, an empty app ${Math.round(empty.ms)} ms, ${times(ours.ms / empty.ms)}`,
  );

  for (const size of [100, 1000]) {
    const at = (name = '') => join(scratch, String(size), name);
    writeFleet(at(), size);
    writeChart(at('chart'), at('clusters/site-0.yaml'));
    const results = await compare(
      {
        synthFleet: [node, '-e', FLEET_APP, at('defaults.yaml'), at('clusters'), at('dist')],
        synth: [node, CLI, 'synth', at(), '--outdir', at('dist-of-synth')],
        kustomize: ['sh', '-ec', KUSTOMIZE_EACH, kubeProgram('kustomize'), at('dist')],
        helm: ['sh', '-ec', HELM_EACH, helm, at('clusters'), at('chart')],
      },
      size > 100 ? 1 : 3,
    );
    for (const face of ['synthFleet', 'synth'] as const) {
      const { ms, megabytes } = results[face];
      const others = (['kustomize', 'helm'] as const).map(
        (name) => `${name} ${seconds(results[name].ms)}, ${times(results[name].ms / ms)}`,
      );
      console.log(
        `${size} clusters, ${face}: ${seconds(ms)}, ${megabytes} MB; ${others.join('; ')}`,
      );
    }
  }
}

const scratch = mkdtempSync(join(tmpdir(), 'rke2-upgrade-bench-'));
void main(scratch).finally(() => rmSync(scratch, { recursive: true }));

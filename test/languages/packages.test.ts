/** The packages of `npm run package`, installed outside the checkout, beside the same app in TypeScript. */
import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Chart, Duration } from 'cdk8s';
import { FLUX_PLAN_HEALTH, RollingRke2Upgrade } from '../../lib';
import { inScratch, ROOT } from '../support/synth';

const PACKAGES = join(ROOT, 'build/packages');

function fromTypeScript(): string {
  const app = new App();
  new RollingRke2Upgrade(new Chart(app, 'app'), 'upgrade', {
    version: 'v1.34.10+rke2r1',
    agents: { concurrency: '25%', drain: { timeout: Duration.minutes(10) } },
    pools: [
      {
        name: 'canary',
        nodeLabel: { key: 'tier', values: ['canary'] },
        soak: '1h',
        concurrency: 2,
      },
    ],
    window: { days: ['saturday'], start: '22:00', end: '04:00' },
    gate: { waitFor: ['longhorn'] },
    podLabels: { team: 'platform' },
    windowsNodes: true,
  });
  return app.synthYaml();
}

test.each([
  [
    'python',
    `python3 -m venv env; env/bin/pip -q install ${PACKAGES}/python/*.whl >&2; env/bin/python main.py`,
  ],
  [
    'java',
    `mvn -q -B install:install-file -Dfile=$(ls ${PACKAGES}/java/cdk8s/rke2upgrade/*/*/*[0-9].jar) -DpomFile=$(ls ${PACKAGES}/java/cdk8s/rke2upgrade/*/*/*.pom) >&2
     mvn -q -B dependency:build-classpath -Dmdep.outputFile=classpath >&2; java -cp "$(cat classpath)" Main.java`,
  ],
  ['go', `cp -r ${PACKAGES}/go/rke2upgrade .; go mod tidy; go run .`],
])('%s synthesizes the same bytes, and has the health checks', (language, commands) =>
  inScratch((project) => {
    cpSync(join(__dirname, language), project, { recursive: true });
    const said = execFileSync('sh', ['-ec', commands], { cwd: project, encoding: 'utf8' });
    expect(readFileSync(join(project, 'dist/app.k8s.yaml'), 'utf8')).toBe(fromTypeScript());
    expect(said.trim()).toBe(FLUX_PLAN_HEALTH.current);
  }),
);

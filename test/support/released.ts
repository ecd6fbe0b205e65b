/** The last release, built from this repository's history, for the tests that apply today's manifests over it. */
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './synth';

const COMMIT = 'ec7126e';
const FOLDER = join(ROOT, '.cache', `released-${COMMIT}`);

const BUILD = `
  mkdir -p "$1" && git archive ${COMMIT} lib imports package.json package-lock.json tsconfig.json | tar x -C "$1"
  cd "$1" && npm ci --ignore-scripts && npm run build`;

const SYNTH = `
  const { Testing } = require('cdk8s');
  const chart = Testing.chart();
  new (require('./build/lib').RollingRke2Upgrade)(chart, 'upgrade', JSON.parse(process.argv[1]));
  process.stdout.write(JSON.stringify(Testing.synth(chart)));`;

export function synthReleased(props): any[] {
  if (!existsSync(join(FOLDER, 'build/gate.js')))
    execFileSync('sh', ['-ec', BUILD, 'sh', FOLDER], { cwd: ROOT });
  const args = ['-e', SYNTH, JSON.stringify(props)];
  return JSON.parse(execFileSync(process.execPath, args, { cwd: FOLDER, encoding: 'utf8' }));
}

import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Testing } from 'cdk8s';
import { parseAllDocuments } from 'yaml';
import { RollingRke2Upgrade } from '../../lib';

export const ROOT = join(__dirname, '../..');
export const CLI = join(ROOT, 'build/bundle/cli/main.mjs');
export const OLD = 'v1.34.9+rke2r1';
export const NEW = 'v1.34.10+rke2r1';
export const APPS = ['minimal', 'behind-proxy', 'air-gapped', 'larger-app', 'production', 'stock'];

export function synth(props): any[] {
  const chart = Testing.chart();
  new RollingRke2Upgrade(chart, 'upgrade', props);
  return Testing.synth(chart);
}

export const find = (objects, kind, name?) =>
  objects.find((object) => object.kind === kind && (!name || object.metadata.name === name));

export const parseYaml = (text: string): any[] =>
  parseAllDocuments(text, { version: '1.1' })
    .map((document) => document.toJS())
    .filter(Boolean);

export function inScratch<T>(work: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), 'rke2-upgrade-'));
  try {
    return work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The YAML that a compiled app in apps/ writes. */
export function runApp(name: string): string {
  return inScratch((outdir) => {
    execFileSync(process.execPath, [`build/apps/${name}.js`], {
      cwd: ROOT,
      env: { ...process.env, CDK8S_OUTDIR: outdir },
      stdio: 'pipe',
    });
    return readdirSync(outdir)
      .map((file) => readFileSync(join(outdir, file), 'utf8'))
      .join('---\n');
  });
}

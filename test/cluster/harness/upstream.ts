import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseYaml, ROOT } from '../../support/synth';

/** SUC's release manifests and the Plans in RKE2's docs, which are not in the repository. */
export const UPSTREAM = join(ROOT, '../shared/upstream');

export const upstream = (file: string) => parseYaml(readFileSync(join(UPSTREAM, file), 'utf8'));

/** CI has them, and must not pass without. */
export const withUpstream = existsSync(UPSTREAM) || process.env.CI ? test : test.skip;

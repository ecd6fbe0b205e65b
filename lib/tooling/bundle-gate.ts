import { writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';

/** The gate travels in one environment variable, which Linux limits to 128 KiB. */
const LIMIT_BYTES = 120 * 1024;

const [bundle] = buildSync({
  entryPoints: ['lib/gate/main.ts'],
  bundle: true,
  platform: 'node',
  target: 'node20',
  write: false,
}).outputFiles;
if (!bundle || bundle.contents.length > LIMIT_BYTES)
  throw new Error(`The gate is ${bundle?.contents.length} bytes; the limit is ${LIMIT_BYTES}.`);
writeFileSync('build/gate.js', bundle.contents);

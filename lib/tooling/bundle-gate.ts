import { writeFileSync } from 'node:fs';
import { buildSync } from 'esbuild';

/** Client-side apply copies the gate's ConfigMap, as JSON, into an annotation of at most 256 KiB. */
const LIMIT_BYTES = 250 * 1024;

const [bundle] = buildSync({
  entryPoints: ['lib/gate/main.ts'],
  bundle: true,
  platform: 'node',
  target: 'node20',
  // Names are kept, for the sake of stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  write: false,
}).outputFiles;
if (!bundle) throw new Error('esbuild wrote nothing.');

// kubectl also escapes these three, in six characters each.
const bytes = Buffer.byteLength(JSON.stringify(bundle.text).replace(/[<>&]/g, '\\u0000'));
if (bytes > LIMIT_BYTES)
  throw new Error(`The gate takes ${bytes} bytes; the limit is ${LIMIT_BYTES}.`);
writeFileSync('build/gate.js', bundle.contents);

import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { clusterSchema } from './cluster-schema';
import { readPropDocs } from './prop-docs';
import { propsReference } from './props-reference';

const [root = '.'] = process.argv.slice(2);
const docs = readPropDocs();

for (const [path, text] of Object.entries({
  'docs/props.md': propsReference(docs),
  'lib/fleet/cluster.schema.json': clusterSchema(docs),
})) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), text);
}

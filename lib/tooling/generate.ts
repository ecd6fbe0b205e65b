import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { clusterSchema } from './cluster-schema';
import { readPropDocs } from './prop-docs';
import { propsReference } from './props-reference';
import { propsTypes } from './props-types';

const TYPES = 'lib/constructs/props/types.ts';

async function generate(root = '.'): Promise<void> {
  const docs = readPropDocs();
  const style = await resolveConfig(TYPES);
  const files = {
    [TYPES]: await format(propsTypes(docs), { ...style, filepath: TYPES }),
    'docs/props.md': propsReference(docs),
    'lib/fleet/cluster.schema.json': clusterSchema(),
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
}

void generate(process.argv[2]);

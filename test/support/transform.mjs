import { transformSync } from 'esbuild';

const isModule = (source) => /^(import|export) /m.test(source);

/** TypeScript, and the dependencies that are ES modules, which jest cannot require. */
export default {
  process(source, path) {
    const isOurs = path.endsWith('.ts');
    if (!isOurs && !isModule(source)) return { code: source };
    const loader = isOurs ? 'ts' : 'js';
    return transformSync(source, {
      loader,
      format: 'cjs',
      target: 'node26',
      sourcemap: true,
      sourcefile: path,
    });
  },
};

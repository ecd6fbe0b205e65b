import { Yaml } from 'cdk8s';
import * as fc from 'fast-check';
import { yamlWriter } from '../../../lib/fleet/yaml-writer';

test('whatever it has written before, it writes what cdk8s would', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '#', ': ', 'no', '---') });
  const key = fc.oneof(fc.constantFrom('spec', 'data', 'upgrade'), text);
  const { map } = fc.letrec((tie) => ({
    map: fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.constantFrom(1, '1', null),
      fc.array(text),
      tie('map'),
    ),
  }));
  const write = yamlWriter();
  await fc.assert(
    fc.property(map, (spec) => {
      const object = { kind: 'Plan', metadata: { name: 'a' }, spec, status: {} };
      expect(write(object).join('')).toBe(Yaml.stringify(object));
    }),
    { seed: 1, numRuns: 2000 },
  );
});

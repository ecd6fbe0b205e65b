import { APPS, runApp } from '../../support/synth';

/** The gate's code, the host checks and the CRD have sources of their own, and are the same in every app. */
const abridged = (yaml: string) =>
  yaml
    .replace(/^( {2}main\.js:) .*\n( {4}.*\n|\n)+/m, '$1 (the gate)\n')
    .replace(/read_yaml\(\) \{[^]*?esac\n/g, '(the host checks)\n')
    .replace(/(rke2-upgrade\/code:) \w+/, '$1 (its hash)')
    .replace(/^(kind: CustomResourceDefinition\n[^]*?\nspec:)\n( .*\n)+/m, '$1 (plan-crd.json)\n');

expect.addSnapshotSerializer({ test: (value) => typeof value === 'string', print: String });

test.each(APPS)('the app %s writes its manifests, the same at each run', (app) => {
  const yaml = runApp(app);
  expect(runApp(app)).toBe(yaml);
  expect(abridged(yaml)).toMatchSnapshot();
});

import { APPS, parseYaml, runApp } from '../../support/synth';

test.each(APPS)('the app %s writes its manifests, the same at each run', (app) => {
  const yaml = runApp(app);
  expect(runApp(app)).toBe(yaml);
  // The gate's code and the CRD have sources of their own, and are the same in every app.
  const shortened = parseYaml(yaml).map((object) => {
    if (object.kind === 'CustomResourceDefinition') return { ...object, spec: '(plan-crd.json)' };
    return object.data?.['gate.js'] ? { ...object, data: '(the gate)' } : object;
  });
  expect(shortened.map((object) => JSON.stringify(object)).join('\n')).toMatchSnapshot();
});

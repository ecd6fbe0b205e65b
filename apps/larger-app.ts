import { App, Chart, JsonPatch } from 'cdk8s';
import { Deployment, Namespace } from 'cdk8s-plus-33';
import { RollingRke2Upgrade } from 'cdk8s-rke2-upgrade';

const app = new App();
const chart = new Chart(app, 'larger-app', { namespace: 'platform', labels: { team: 'platform' } });

new Namespace(chart, 'namespace', { metadata: { name: 'platform' } });
new Deployment(chart, 'portal', { containers: [{ image: 'portal:1.0.0' }] });

const upgrade = new RollingRke2Upgrade(chart, 'upgrade', {
  version: 'v1.34.10+rke2r1',
  agents: { drain: true },
});
upgrade.controller?.deployment.addJsonPatch(
  JsonPatch.add('/spec/template/spec/containers/0/resources', {
    requests: { cpu: '10m', memory: '64Mi' },
  }),
);
app.synth();

import { App, Chart } from 'cdk8s';
import { RollingRke2Upgrade } from 'cdk8s-rke2-upgrade';

const app = new App();
const upgrade = new RollingRke2Upgrade(new Chart(app, 'air-gapped'), 'upgrade', {
  version: 'v1.34.10+rke2r1',
  registry: 'registry.corp.example:5000',
  imagePullSecrets: ['registry-login'],
});
app.synth();

console.error(['Images to mirror:', ...upgrade.images].join('\n  '));

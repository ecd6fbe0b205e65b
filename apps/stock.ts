import { App, Chart } from 'cdk8s';
import { RollingRke2Upgrade } from 'cdk8s-rke2-upgrade';

const app = new App();
new RollingRke2Upgrade(new Chart(app, 'stock'), 'upgrade', {
  version: 'v1.34.10+rke2r1',
  gate: false,
  delay: '5m',
});
app.synth();

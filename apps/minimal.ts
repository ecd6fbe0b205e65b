import { App, Chart } from 'cdk8s';
import { RollingRke2Upgrade } from 'cdk8s-rke2-upgrade';

const app = new App();
const chart = new Chart(app, 'minimal');
new RollingRke2Upgrade(chart, 'upgrade', { version: 'v1.34.10+rke2r1' });
app.synth();

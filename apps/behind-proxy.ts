import { readFileSync } from 'node:fs';
import { App, Chart } from 'cdk8s';
import { RollingRke2Upgrade } from 'cdk8s-rke2-upgrade';

const app = new App();
new RollingRke2Upgrade(new Chart(app, 'behind-proxy'), 'upgrade', {
  channel: 'v1.34',
  proxy: {
    // The URL has a password, so it lives in a Secret.
    httpsProxy: { secretName: 'proxy', key: 'url' },
    noProxy: ['.corp.example'],
    serviceCidr: '172.20.0.0/16',
  },
  caBundle: readFileSync('apps/example-ca.pem', 'utf8'),
});
app.synth();

import { App, Chart } from 'cdk8s';
import { RollingRke2Upgrade } from 'cdk8s-rke2-upgrade';

const app = new App();
new RollingRke2Upgrade(new Chart(app, 'production'), 'upgrade', {
  version: 'v1.34.10+rke2r1',
  paused: false,
  etcdSnapshot: { retention: 10 },
  servers: { soak: '30m', approval: true },
  pools: [
    { name: 'canary', nodeLabel: { key: 'tier', values: ['canary'] }, soak: '1h' },
    {
      name: 'storage',
      nodeLabel: { key: 'tier', values: ['storage'] },
      concurrency: 1,
      drain: false,
    },
  ],
  agents: { concurrency: '20%', drain: { timeout: '10m' } },
  window: [
    { days: ['saturday'], start: '22:00', end: '04:00', timeZone: 'Europe/Paris' },
    { days: ['tuesday', 'wednesday'], start: '05:00', end: '07:00', timeZone: 'Europe/Paris' },
  ],
  blackoutDates: ['2027-11-26', '2027-12-20..2028-01-02'],
  gate: { settle: '1m', waitForPods: { matchLabels: { kind: 'batch' } }, ignore: ['ci/*'] },
  hooks: { afterNode: { image: 'registry.example.com/platform/smoke-test:1.4', timeout: '2m' } },
  clusterName: 'production',
  notify: [{ url: { secretName: 'slack', key: 'url' }, format: 'slack' }],
  monitoring: true,
});
app.synth();

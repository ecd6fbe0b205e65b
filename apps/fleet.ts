import { synthFleet } from 'cdk8s-rke2-upgrade/fleet';

synthFleet({ defaults: 'apps/fleet/defaults.yaml', clusters: 'apps/fleet/clusters' });

/** What an admin would have put on a host before starting RKE2. */
import { stringify } from 'yaml';
import type { NodeSpec } from '../../cluster/harness/nodes';
import { REGISTRY_PORT } from './registry';

export interface HostSpec extends NodeSpec {
  address: string;
  podCidr: string;
  gateway: string;
  /** The server that it joins. The first has none. */
  joins?: string;
  /** More for a server's config.yaml. */
  serverConfig?: object;
}

export const unitOf = ({ role }: NodeSpec) => (role === 'agent' ? 'rke2-agent' : 'rke2-server');

const SERVER = {
  // The pod network is the bridge below, and no packaged chart runs.
  cni: 'none',
  disable: [
    'rke2-coredns',
    'rke2-ingress-nginx',
    'rke2-metrics-server',
    'rke2-snapshot-controller',
    'rke2-snapshot-controller-crd',
    'rke2-snapshot-validation-webhook',
  ],
  'disable-cloud-controller': true,
  // That probe starts kubectl, and once a second on every server takes most of a core.
  'control-plane-probe-configuration': ['kube-apiserver-readiness-period-seconds=10'],
};

const BY_ROLE = {
  etcd: {
    'disable-apiserver': true,
    'disable-controller-manager': true,
    'disable-scheduler': true,
  },
  'control-plane': { 'disable-etcd': true },
};

const rke2Config = ({ role, address, joins, serverConfig }: HostSpec) => ({
  token: 'rke2-upgrade-tests',
  server: joins && `https://${joins}:9345`,
  'node-ip': address,
  'disable-default-registry-endpoint': true,
  // The disk is the machine's, and how full it is says nothing about the node.
  'kubelet-arg': ['image-gc-high-threshold=100'],
  ...(role !== 'agent' && { ...SERVER, ...BY_ROLE[role], ...serverConfig }),
});

const podNetwork = ({ podCidr }: HostSpec) => ({
  cniVersion: '0.4.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: 'cni0',
      isDefaultGateway: true,
      ipMasq: true,
      ipam: { type: 'host-local', subnet: podCidr, dataDir: '/run/cni' },
    },
  ],
});

export const hostFiles = (spec: HostSpec): Record<string, string> => ({
  'etc/hosts': `127.0.0.1 localhost\n${spec.address} ${spec.name}\n`,
  'etc/hostname': `${spec.name}\n`,
  'etc/machine-id': '',
  'etc/resolv.conf': `nameserver ${spec.gateway}\n`,
  'etc/cni/net.d/pods.conflist': JSON.stringify(podNetwork(spec)),
  'etc/rancher/rke2/config.yaml': stringify(rke2Config(spec)),
  'etc/rancher/rke2/registries.yaml': stringify({
    mirrors: { 'docker.io': { endpoint: [`http://${spec.gateway}:${REGISTRY_PORT}`] } },
  }),
  // Without CAP_SYS_RESOURCE, containerd may not lower a container's OOM score.
  'etc/containerd/oom.toml':
    "version = 3\n[plugins.'io.containerd.cri.v1.runtime']\nrestrict_oom_score_adj = true\n",
  '../lib/rancher/rke2/agent/etc/containerd/config-v3.toml.tmpl':
    'imports = ["/etc/containerd/oom.toml"]\n{{ template "base" . }}\n',
  // systemd starts nothing but RKE2: its early boot would set up the machine's kernel.
  'etc/systemd/system/node.target': '[Unit]\nDefaultDependencies=no\n',
  'etc/systemd/system/rke2-.service.d/tests.conf':
    '[Unit]\nDefaultDependencies=no\n[Service]\nStandardOutput=append:/var/log/rke2.log\n',
});

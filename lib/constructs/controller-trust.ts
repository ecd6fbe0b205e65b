/** What the controller trusts when it reads a channel. Its image has no certificates at all. */
import { createHash } from 'node:crypto';
import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import { CA_BUNDLE_FOLDER } from '../rules/names';
import type { ControllerConfig } from './props/schema';

/** Client-side apply copies an object into an annotation of at most 256 KiB, so a large bundle is split. */
const PART_BYTES = 128 * 1024;
/** Go's own directories, which `SSL_CERT_DIR` would otherwise replace. */
const SYSTEM_DIRECTORIES = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
/** With the folders that the distributions' links point into. */
const HOST_DIRECTORIES = [
  '/etc/ssl',
  '/etc/pki',
  '/etc/ca-certificates',
  '/var/lib/ca-certificates',
];

export interface PodParts {
  readonly env: k8s.EnvVar[];
  readonly volumes: k8s.Volume[];
  readonly mounts: k8s.VolumeMount[];
}

export interface Trust extends PodParts {
  readonly configMaps: readonly unknown[];
  /** Go reads certificates once, so a new bundle has to change the pod. */
  readonly podAnnotations?: Record<string, string>;
}

function split(certificates: readonly string[]): string[] {
  const parts: string[] = [];
  for (const certificate of certificates) {
    const last = parts.at(-1);
    if (last !== undefined && last.length + certificate.length <= PART_BYTES)
      parts[parts.length - 1] = last + certificate;
    else parts.push(certificate);
  }
  return parts;
}

/** `caBundle` as ConfigMaps, and what mounts them. */
export function bundleTrust({
  namespace,
  caBundle,
}: Pick<ControllerConfig, 'namespace' | 'caBundle'>): Omit<Trust, 'env'> {
  if (!caBundle) return { configMaps: [], volumes: [], mounts: [] };
  const parts = split(caBundle).map((pem, index) => ({
    name: `rke2-upgrade-ca-${index + 1}`,
    pem,
  }));
  const sources = parts.map(({ name }) => ({ configMap: { name } }));
  return {
    configMaps: parts.map(({ name, pem }): unknown =>
      k8s.KubeConfigMap.manifest({ metadata: { name, namespace }, data: { [`${name}.pem`]: pem } }),
    ),
    volumes: [{ name: 'ca-bundle', projected: { sources } }],
    mounts: [{ name: 'ca-bundle', mountPath: CA_BUNDLE_FOLDER, readOnly: true }],
    podAnnotations: {
      'rke2-upgrade/ca-bundle': createHash('sha256').update(caBundle.join('')).digest('hex'),
    },
  };
}

export function controllerTrust(config: ControllerConfig): Trust {
  const host = (config.hostCertificates ? HOST_DIRECTORIES : []).map((path) => ({
    path,
    name: path.slice(1).replaceAll('/', '-'),
  }));
  const volumes = host.map(({ name, path }) => ({
    name,
    hostPath: { path, type: 'DirectoryOrCreate' },
  }));
  const mounts = host.map(({ name, path }) => ({ name, mountPath: path, readOnly: true }));
  const bundle = bundleTrust(config);
  const directories = [CA_BUNDLE_FOLDER, ...SYSTEM_DIRECTORIES].join(':');
  return {
    ...bundle,
    env: config.caBundle ? [{ name: 'SSL_CERT_DIR', value: directories }] : [],
    volumes: [...volumes, ...bundle.volumes],
    mounts: [...mounts, ...bundle.mounts],
  };
}

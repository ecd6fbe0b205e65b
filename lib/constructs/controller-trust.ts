/** What the controller trusts when it reads a channel. Its image has no certificates at all. */
import { createHash } from 'node:crypto';
import * as k8s from 'cdk8s-plus-27/lib/imports/k8s';
import type { ControllerConfig } from './props/schema';

/** Client-side apply copies an object into an annotation of at most 256 KiB, so a large bundle is split. */
const PART_BYTES = 128 * 1024;
const BUNDLE_DIRECTORY = '/run/ca-bundle';
/** Go's own directories, which `SSL_CERT_DIR` would otherwise replace. */
const SYSTEM_DIRECTORIES = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
/** With the folders that the distributions' links point into. */
const HOST_DIRECTORIES = [
  '/etc/ssl',
  '/etc/pki',
  '/etc/ca-certificates',
  '/var/lib/ca-certificates',
];

export interface Trust {
  readonly configMaps: readonly unknown[];
  readonly env: k8s.EnvVar[];
  readonly volumes: k8s.Volume[];
  readonly mounts: k8s.VolumeMount[];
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

export function controllerTrust({
  namespace,
  caBundle,
  hostCertificates,
}: ControllerConfig): Trust {
  const host = (hostCertificates ? HOST_DIRECTORIES : []).map((path) => ({
    path,
    name: path.slice(1).replaceAll('/', '-'),
  }));
  const volumes = host.map(({ name, path }) => ({
    name,
    hostPath: { path, type: 'DirectoryOrCreate' },
  }));
  const mounts = host.map(({ name, path }) => ({ name, mountPath: path, readOnly: true }));
  if (!caBundle) return { configMaps: [], env: [], volumes, mounts };

  const parts = split(caBundle).map((pem, index) => ({
    name: `rke2-upgrade-ca-${index + 1}`,
    pem,
  }));
  return {
    configMaps: parts.map(({ name, pem }): unknown =>
      k8s.KubeConfigMap.manifest({ metadata: { name, namespace }, data: { [`${name}.pem`]: pem } }),
    ),
    env: [{ name: 'SSL_CERT_DIR', value: [BUNDLE_DIRECTORY, ...SYSTEM_DIRECTORIES].join(':') }],
    volumes: [
      ...volumes,
      {
        name: 'ca-bundle',
        projected: { sources: parts.map(({ name }) => ({ configMap: { name } })) },
      },
    ],
    mounts: [...mounts, { name: 'ca-bundle', mountPath: BUNDLE_DIRECTORY, readOnly: true }],
    podAnnotations: {
      'rke2-upgrade/ca-bundle': createHash('sha256').update(caBundle.join('')).digest('hex'),
    },
  };
}

import type { ControllerConfig } from './props/schema';
import type { Images } from './props/types';

const DEFAULT_IMAGES: Required<Images> = {
  controller: 'rancher/system-upgrade-controller:v0.20.1',
  // The last tag that was published. Never derive it from the RKE2 version.
  kubectl: 'rancher/kubectl:v1.36.2',
  upgrade: 'rancher/rke2-upgrade',
  gate: 'library/node:26-alpine',
};

export const DEFAULT_PULL_POLICY = 'IfNotPresent';

export function imageOf(
  role: keyof Images,
  { images, registry }: Pick<ControllerConfig, 'images' | 'registry'>,
): string {
  return (
    images?.[role] ?? (registry ? `${registry}/${DEFAULT_IMAGES[role]}` : DEFAULT_IMAGES[role])
  );
}

export const pullSecretsOf = ({
  imagePullSecrets,
}: Pick<ControllerConfig, 'imagePullSecrets'>): { name: string }[] | undefined =>
  imagePullSecrets?.map((name) => ({ name }));

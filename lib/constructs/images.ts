import type { ImageRole } from './props/declarations/images';
import type { ControllerConfig } from './props/schema';

export const imageOf = (role: ImageRole, { images }: Pick<ControllerConfig, 'images'>): string =>
  images[role];

export const pullSecretsOf = ({
  imagePullSecrets,
}: Pick<ControllerConfig, 'imagePullSecrets'>): { name: string }[] | undefined =>
  imagePullSecrets?.map((name) => ({ name }));

import { imageAt, type ImageRole, type ReleaseRole } from './props/declarations/images';
import type { ControllerConfig } from './props/schema';

type Images = Pick<ControllerConfig, 'images'>;

export const imageOf = (role: ImageRole, { images }: Images): string => images[role];

/** With no tag unless it is pinned, since SUC adds the Plan's version. */
export function releaseImageOf(
  role: ReleaseRole,
  { images }: Images,
  version: string | undefined,
): string | undefined {
  const given = images[role];
  return given && imageAt(given, version);
}

export const pullSecretsOf = ({
  imagePullSecrets,
}: Pick<ControllerConfig, 'imagePullSecrets'>): { name: string }[] | undefined =>
  imagePullSecrets?.map((name) => ({ name }));

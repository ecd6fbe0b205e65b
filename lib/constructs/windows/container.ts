import type { PlanSpec } from '../../../imports/upgrade.cattle.io';
import { EMBEDDED } from '../embedded';
import { releaseImageOf } from '../images';
import type { RolloutConfig } from '../props/schema';

/** SUC makes it a HostProcess container. The scripts travel as variables, which no command line has to quote. */
export function windowsUpgrade(
  config: RolloutConfig,
  version = config.version,
): PlanSpec['upgrade'] {
  return {
    image: releaseImageOf('windowsUpgrade', config, version) ?? '',
    command: [
      'powershell.exe',
      '-NoProfile',
      '-NonInteractive',
      '-Command',
      'Invoke-Expression $env:RKE2_UPGRADE_JOB_SCRIPT',
    ],
    envs: [
      { name: 'RKE2_UPGRADE_JOB_SCRIPT', value: EMBEDDED.windowsJob },
      { name: 'RKE2_UPGRADE_SWAP_SCRIPT', value: EMBEDDED.windowsSwap },
    ],
  };
}

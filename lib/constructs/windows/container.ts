import { readFileSync } from 'node:fs';
import type { PlanSpec } from '../../../imports/upgrade.cattle.io';
import { imageOf } from '../images';
import type { RolloutConfig } from '../props/schema';

const script = (name: string): string =>
  readFileSync(require.resolve(`cdk8s-rke2-upgrade/windows/${name}`), 'utf8');

/** SUC makes it a HostProcess container. The scripts travel as variables, which no command line has to quote. */
export function windowsUpgrade(config: RolloutConfig): PlanSpec['upgrade'] {
  return {
    image: imageOf('windowsUpgrade', config),
    command: [
      'powershell.exe',
      '-NoProfile',
      '-NonInteractive',
      '-Command',
      'Invoke-Expression $env:RKE2_UPGRADE_JOB_SCRIPT',
    ],
    envs: [
      { name: 'RKE2_UPGRADE_JOB_SCRIPT', value: script('job.ps1') },
      { name: 'RKE2_UPGRADE_SWAP_SCRIPT', value: script('swap.ps1') },
    ],
  };
}

import { STEP_PLAN_PREFIX } from '../rules/names';
import type { StepSettings } from '../rules/state/settings';
import { release } from '../rules/versions/upgrade-path';

/** A step's Plans are named after its minor, so that a corrected step leaves none behind. */
export function stepsOf(via: readonly string[], hasWindows: boolean): StepSettings[] {
  return via.map((version, index) => {
    const { major, minor } = release(version);
    const earlier = via.slice(0, index).filter((step) => release(step).minor === minor).length;
    const name = `${STEP_PLAN_PREFIX}${major}-${minor}${earlier > 0 ? `-${earlier + 1}` : ''}`;
    return {
      version,
      plan: `${name}-plan`,
      windowsPlan: hasWindows ? `${name}-windows-plan` : undefined,
    };
  });
}

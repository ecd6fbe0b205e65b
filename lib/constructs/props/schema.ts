/** Props once checked, with every default filled in and durations in milliseconds. */
import type { completeController } from './declarations/controller';
import type { completeRollout } from './declarations/rollout';

export type RolloutConfig = ReturnType<typeof completeRollout>;
export type ControllerConfig = ReturnType<typeof completeController>;
export type GateConfig = Exclude<RolloutConfig['gate'], false>;
export type { DrainConfig } from './declarations/drain';
export type { StageConfig } from './declarations/stages';

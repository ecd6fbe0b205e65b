export { SystemUpgradeController } from './constructs/controller';
export { ARGO_CD_PLAN_HEALTH, FLUX_PLAN_HEALTH, PlanHealth } from './constructs/health-checks';
export { PlanCrd } from './constructs/plan-crd';
export { InvalidPropsError, type Fault } from './constructs/props/faults';
export type * from './constructs/props/types';
export type { Access } from './constructs/access';
export { RollingRke2Upgrade } from './constructs/rolling-rke2-upgrade';
export type { Day } from './rules/schedule/window';

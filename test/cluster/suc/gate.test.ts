import { gateScenarios } from '../gate-scenarios';
import { bySuc } from '../harness/drivers';

gateScenarios(bySuc);

import { gateScenarios } from '../gate-scenarios';
import { directly } from '../harness/drivers';

gateScenarios(directly);

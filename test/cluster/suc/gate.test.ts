import { gateScenarios } from '../gate-scenarios';

gateScenarios({ suc: true });

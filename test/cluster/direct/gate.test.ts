import { gateScenarios } from '../gate-scenarios';

gateScenarios({ standIn: true });

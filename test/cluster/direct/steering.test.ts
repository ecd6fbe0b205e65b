import { steeringScenarios } from '../steering-scenarios';

steeringScenarios({ standIn: true });

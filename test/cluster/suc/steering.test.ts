import { steeringScenarios } from '../steering-scenarios';

steeringScenarios({ suc: true });

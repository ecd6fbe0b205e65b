import { policyScenarios } from '../policy-scenarios';

policyScenarios({ standIn: true });

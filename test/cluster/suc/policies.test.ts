import { policyScenarios } from '../policy-scenarios';

policyScenarios({ suc: true });

import { notifyScenarios } from '../notify-scenarios';

notifyScenarios({ suc: true });

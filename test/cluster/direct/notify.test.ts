import { notifyScenarios } from '../notify-scenarios';

notifyScenarios({ standIn: true });

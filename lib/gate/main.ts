import { setTimeout as sleep } from 'node:timers/promises';
import { Api } from '../kube/api';
import { inClusterTransport, ownNamespace } from '../kube/in-cluster';
import { Gate } from './gate';

/** With no API server, the last write would wait for its timeout. */
const LONGEST_STOP_MS = 12_000;

const gate = new Gate(new Api(inClusterTransport()), ownNamespace());

// Process 1 of a container ignores a signal that it has no handler for.
process.on('SIGTERM', () => {
  void Promise.race([gate.stop(), sleep(LONGEST_STOP_MS)]).then(() => process.exit(0));
});

void gate.run();

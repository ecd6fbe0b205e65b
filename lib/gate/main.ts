import { Api } from '../kube/api';
import { inClusterTransport, ownNamespace } from '../kube/in-cluster';
import { Gate } from './gate';

// Process 1 of a container ignores a signal that it has no handler for. There is nothing to save.
process.on('SIGTERM', () => process.exit(0));

void new Gate(new Api(inClusterTransport()), ownNamespace()).run();

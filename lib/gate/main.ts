import { Api } from '../kube/api';
import { inClusterTransport, ownNamespace } from '../kube/in-cluster';
import { Gate } from './gate';

function fromSuc(name: string): string {
  const value = process.env[`SYSTEM_UPGRADE_${name}`];
  if (!value)
    throw new Error(
      `SYSTEM_UPGRADE_${name} is not set: the gate runs as a Plan's prepare container.`,
    );
  return value;
}

// Exit 0 restarts a node, so no accident may end in it.
process.exitCode = 1;
// Process 1 of a container ignores a signal that it has no handler for.
process.on('SIGTERM', () => process.exit(1));

const task = {
  node: fromSuc('NODE_NAME'),
  plan: fromSuc('PLAN_NAME'),
  hash: fromSuc('PLAN_LATEST_HASH'),
  version: fromSuc('PLAN_LATEST_VERSION'),
  pod: fromSuc('POD_NAME'),
  podUid: fromSuc('POD_UID'),
  namespace: ownNamespace(),
};

void new Gate(new Api(inClusterTransport()), task)
  .run()
  .then((outcome) => process.exit(outcome === 'proceed' ? 0 : 1));

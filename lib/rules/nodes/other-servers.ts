/** When a server's trouble holds another node. */
import { nodeRef, type Hold } from '../hold';
import type { Node } from '../model';
import type { Rollout } from '../rollout/rollout';
import { progressTowards } from '../state/ledger';
import { standing } from '../versions/version';
import { hasLastingTrouble, standInTrouble } from './node-health';
import { remedyFor } from './remedies';
import { isServer } from './roles';
import { componentTroubles } from './static-pods';

const unhealthyServerHold = (rollout: Rollout, server: Node, trouble: string): Hold => ({
  id: 'server-unhealthy',
  blocker: nodeRef(server),
  reason: `the server ${server.name} ${trouble}.`,
  ...remedyFor(rollout, server),
  // A server under way has its own time limit.
  needsPerson: !rollout.claims.has(server.name) && hasLastingTrouble(rollout, server),
});

/** Opted-out servers count too: they vote in etcd all the same. */
export function otherServersHold(rollout: Rollout, node: Node): Hold | undefined {
  if (!isServer(node)) return undefined;
  for (const other of rollout.view.nodes().filter((one) => one !== node && isServer(one))) {
    const trouble = standInTrouble(rollout, other, node);
    if (trouble) return unhealthyServerHold(rollout, other, trouble);
  }
  return undefined;
}

/** Holds the agents: a release may break a server's static pods only after that server has settled. */
export function brokenServerHold(rollout: Rollout, version: string): Hold | undefined {
  const { settledAt, doubted = [] } = progressTowards(rollout.ledger, version);
  const hasSettled = (server: Node): boolean => {
    const plan = rollout.stageOf.get(server.name)?.plan ?? '';
    const wasAccepted = doubted.includes(plan);
    const hasRelease = standing(server.kubeletVersion, version) === 'at';
    return hasRelease && Object.hasOwn(settledAt, plan) && !wasAccepted;
  };
  // A dead host says nothing about the release, and an agent's restart costs etcd no vote.
  const servers = rollout.view.nodes().filter((node) => isServer(node) && node.ready);
  for (const server of servers.filter(hasSettled)) {
    const [broken] = componentTroubles(rollout, server);
    if (broken) return unhealthyServerHold(rollout, server, broken.trouble);
  }
  return undefined;
}

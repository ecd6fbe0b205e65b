import { isInstanceManager, isObjectIgnored } from '../budgets/workloads';
import type { Hold } from '../hold';
import { indexBy } from '../lists';
import {
  qualified,
  type LonghornReplica,
  type LonghornVolume,
  type Pod,
  type QueryAnswer,
} from '../model';
import { hostTrouble } from '../nodes/node-health';
import type { Rollout } from '../rollout/rollout';
import type { Store, StoreTrouble } from './store';

export const objectsIn = <T>(answer: QueryAnswer<T>): readonly T[] =>
  answer.kind === 'objects' ? answer.objects : [];

interface Replicated {
  readonly volume: LonghornVolume;
  readonly replicas: readonly LonghornReplica[];
}

function volumesOf({ view, settings }: Rollout): Replicated[] {
  const volumes = objectsIn(view.longhornVolumes());
  const placed = volumes.length > 0 ? objectsIn(view.longhornReplicas()) : [];
  const byVolume = indexBy(placed, ({ namespace, volume, node }) =>
    node ? [qualified({ namespace, name: volume })] : [],
  );
  return volumes
    .filter((volume) => !isObjectIgnored(settings.ignore, volume))
    .map((volume) => ({ volume, replicas: byVolume.get(qualified(volume)) ?? [] }));
}

/** A replica is a process in its instance manager's pod, so a status from before that pod is of one that has died. */
function isServing(replica: LonghornReplica, managers: readonly Pod[]): boolean {
  const { hasData, isRunning, instanceManager, writtenAt = Infinity } = replica;
  if (!hasData || !isRunning) return false;
  if (instanceManager === undefined) return true;
  const pod = managers.find(({ name }) => name === instanceManager);
  return pod !== undefined && pod.ready && pod.createdAt <= writtenAt;
}

function troubleOf({ volume, replicas }: Replicated, down: readonly LonghornReplica[]) {
  const { state, robustness, wantedReplicas, degradedAt } = volume;
  // Only an attached volume has a health.
  if (state !== 'attached') return undefined;
  const downOn = down.map(({ node }) => node);
  const advice = 'Waiting for Longhorn to rebuild it.';
  if (robustness !== 'healthy') {
    const since = robustness === 'degraded' && degradedAt > 0 ? degradedAt : undefined;
    return { what: `is ${robustness}`, advice, since, downOn } satisfies StoreTrouble;
  }
  const serving = replicas.length - down.length;
  if (down.length === 0 || serving >= Math.max(1, wantedReplicas)) return undefined;
  const what = `says that it is healthy, but its replica on ${downOn[0]} is not serving`;
  return { what, advice, downOn } satisfies StoreTrouble;
}

/** One that a drain is moving is detached for a moment, and still in use. */
const isInUse = ({ state, attachedTo, isAwaited }: LonghornVolume): boolean =>
  state !== 'detached' || attachedTo !== undefined || isAwaited;

export function longhornStores(rollout: Rollout): Store[] {
  const { view } = rollout;
  const managers = new Map<string, Pod[]>();
  const isUp = (replica: LonghornReplica): boolean => {
    const { node } = replica;
    const here = managers.getOrInsertComputed(node, () =>
      view.podsOn(node).filter(isInstanceManager),
    );
    const host = view.node(node);
    return host !== undefined && !hostTrouble(rollout, host) && isServing(replica, here);
  };
  return volumesOf(rollout)
    .filter(({ volume }) => isInUse(volume))
    .map(({ volume, replicas }) => {
      const { namespace, name, attachedTo } = volume;
      const nodes = [...replicas.map(({ node }) => node), ...(attachedTo ? [attachedTo] : [])];
      const down = replicas.filter((replica) => !isUp(replica));
      return {
        subject: { kind: 'Volume', namespace, name },
        nodes: new Set(nodes),
        trouble: troubleOf({ volume, replicas }, down),
      };
    });
}

/** By node name, a volume whose only good replica is there. */
export function lastReplicas(rollout: Rollout): Map<string, LonghornVolume> {
  const last = new Map<string, LonghornVolume>();
  for (const { volume, replicas } of volumesOf(rollout)) {
    const [node, second] = new Set(replicas.filter((one) => one.hasData).map((one) => one.node));
    // An attached volume that wants more is being rebuilt, and holds the node as degraded.
    const isRebuilding = volume.state === 'attached' && volume.wantedReplicas > 1;
    if (node && !second && !isRebuilding) last.set(node, volume);
  }
  return last;
}

/** By default, Longhorn never lets go of the PDB on a node that has a volume's last replica. */
export function lastReplicaHold(volume: LonghornVolume): Hold {
  const { namespace, name } = volume;
  return {
    id: 'drain-blocked',
    blocker: { kind: 'Volume', namespace, name },
    reason: `its drain could never finish: it has the last replica of the Longhorn volume ${name}.`,
    advice: `Add a replica, or turn the drain off. If Longhorn's node-drain-policy allows the drain, add '${qualified(volume)}' to gate.ignore.`,
    needsPerson: true,
  };
}

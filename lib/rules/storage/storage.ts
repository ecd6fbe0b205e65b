/** Storage as a budget. Longhorn and Rook are found without being named. */
import type { Hold } from '../hold';
import { indexBy } from '../lists';
import { qualified, type Node } from '../model';
import type { TakenAway } from '../nodes/other-actors';
import type { OpenClaim, Rollout } from '../rollout/rollout';
import { longhornStores } from './longhorn';
import { cephStores } from './rook';
import type { Store } from './store';

type Claims = Rollout['claims'];

const nameOf = ({ subject }: Store): string =>
  `${subject.kind === 'Volume' ? 'the Longhorn volume' : subject.kind} ${qualified(subject)}`;

/** Its drain or its restart may be why a store is unhealthy. */
function isTouched(open?: OpenClaim): boolean {
  if (!open) return false;
  const { step, hadJob = false, drainFrom } = open.claim;
  return hadJob || step === 'upgrade' || drainFrom !== undefined;
}

export class Storage {
  private readonly byNode: ReadonlyMap<string, readonly Store[]>;
  private readonly troubled: readonly Store[];

  constructor(
    private readonly rollout: Rollout,
    version: string,
  ) {
    const stores = [...longhornStores(rollout), ...cephStores(rollout, version)];
    this.byNode = indexBy(stores, ({ nodes }) => [...nodes]);
    this.troubled = stores.filter(({ trouble }) => trouble);
  }

  hold(node: Node, claims: Claims, takenAway: TakenAway): Hold | undefined {
    const own = this.byNode.get(node.name) ?? [];
    return (
      this.unreadableHold() ??
      own.map((store) => sharingHold(store, node, claims, takenAway)).find(Boolean) ??
      this.troubleHold(this.obstacleTo(node, own, claims))
    );
  }

  /** Why a rollout cannot be called finished. */
  anyHold(): Hold | undefined {
    return this.unreadableHold() ?? this.troubleHold(this.troubled[0]);
  }

  private obstacleTo(node: Node, own: readonly Store[], claims: Claims): Store | undefined {
    if (isTouched(claims.get(node.name)))
      return own.find(({ trouble }) => trouble?.downOn?.some((name) => name !== node.name));
    // Trouble that no node under way explains may spread, so it holds the nodes that share nothing with it too.
    const isUnexplained = ({ nodes, trouble }: Store): boolean =>
      !trouble?.isOnlyStale && ![...nodes].some((name) => isTouched(claims.get(name)));
    return own.find(({ trouble }) => trouble) ?? this.troubled.find(isUnexplained);
  }

  private troubleHold(store: Store | undefined): Hold | undefined {
    if (!store?.trouble) return undefined;
    const { now, settings } = this.rollout;
    const { what, advice, since = now } = store.trouble;
    return {
      id: 'storage',
      blocker: store.subject,
      reason: `${nameOf(store)} ${what}.`,
      advice: `${advice} To go anyway, add '${qualified(store.subject)}' to gate.ignore.`,
      needsPerson: now - since > settings.timeoutMs,
    };
  }

  private unreadableHold(): Hold | undefined {
    const { view } = this.rollout;
    const volumes = view.longhornVolumes();
    const replicas = volumes.kind === 'objects' ? [view.longhornReplicas()] : [];
    const answers = [volumes, ...replicas, view.cephClusters()];
    const unread = answers.find((answer) => answer.kind === 'unreadable');
    return (
      unread && {
        id: 'api',
        reason: `the state of Longhorn or Rook cannot be read (${unread.why}).`,
        advice: 'Trying again.',
      }
    );
  }
}

function sharingHold(
  store: Store,
  node: Node,
  claims: Claims,
  takenAway: TakenAway,
): Hold | undefined {
  const away = [...store.nodes].find(
    (name) => name !== node.name && (claims.has(name) || takenAway.has(name)),
  );
  if (!away) return undefined;
  return {
    id: 'storage',
    blocker: store.subject,
    reason: `it shares ${nameOf(store)} with ${away}, which ${takenAway.get(away)?.why ?? 'is under way'}.`,
    advice: 'Waiting for that node.',
    isRoutine: !takenAway.has(away),
  };
}

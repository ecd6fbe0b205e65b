/** kured reboots a node only while it holds a lock on its own DaemonSet. The gate holds that lock while a node is under way. */
import * as v from 'valibot';
import { isObjectIgnored } from '../budgets/workloads';
import { kubectl, type Hold } from '../hold';
import { qualified, type Controller, type KuredLock } from '../model';
import type { Agenda } from '../rollout/actions';
import type { Rollout } from '../rollout/rollout';
import type { Absence } from './other-actors';
import { isLongAway } from './node-health';

/** No node can have this name. kured on one that did would take the lock for its own. */
const OUR_ID = 'rke2-upgrade/gate';
/** So that a gate which is uninstalled does not stop reboots for ever. It is renewed at half of this. */
const OUR_TTL_MS = 3_600_000;
const NANOSECONDS_IN_MS = 1e6;

const holder = v.looseObject({
  nodeID: v.string(),
  created: v.optional(v.string(), '1970-01-01T00:00:00Z'),
  TTL: v.optional(v.number(), 0),
});
type Holder = v.InferOutput<typeof holder>;

/** With a concurrency of 1 the lock is one holder, and otherwise a list of them. */
const holders = v.pipe(
  v.string(),
  v.parseJson(),
  v.union([
    v.pipe(
      v.object({ locks: v.nullable(v.array(holder)) }),
      v.transform(({ locks }) => locks ?? []),
    ),
    v.pipe(
      holder,
      v.transform((one) => [one]),
    ),
  ]),
);

interface Kured {
  readonly daemonSet: Controller;
  readonly lock: KuredLock;
  readonly ours: readonly Holder[];
  /** Nodes, or a person who has stopped kured with a name such as `manual`. */
  readonly others: readonly Holder[];
}

function allKured({ view, settings, now }: Rollout): Kured[] {
  const isInForce = ({ created, TTL }: Holder): boolean =>
    TTL === 0 || now - Date.parse(created) < TTL / NANOSECONDS_IN_MS;
  return view.controllers('DaemonSet').flatMap((daemonSet) => {
    const { kuredLock: lock } = daemonSet;
    if (!lock) return [];
    const read = v.safeParse(holders, lock.value ?? '{"locks":[]}');
    // kured cannot take a lock that it cannot read.
    if (!read.success) return [];
    const inForce = read.output.filter(isInForce);
    const ours = inForce.filter(({ nodeID }) => nodeID === OUR_ID);
    if (isObjectIgnored(settings.ignore, daemonSet) && ours.length === 0) return [];
    return { daemonSet, lock, ours, others: inForce.filter((one) => !ours.includes(one)) };
  });
}

export function kuredReboots(rollout: Rollout): [string, Absence][] {
  return allKured(rollout).flatMap(({ daemonSet: { namespace, name }, lock, others }) =>
    others.map(({ nodeID, created }): [string, Absence] => [
      nodeID,
      {
        by: 'kured',
        why: "holds kured's lock, for a reboot",
        since: Date.parse(created) || undefined,
        command: kubectl(
          'Only if that lock is left over',
          ...['-n', namespace, 'annotate', 'daemonset', name, `${lock.annotation}-`],
        ),
      },
    ]),
  );
}

const hasFreeSlot = ({ lock, ours, others }: Kured): boolean =>
  ours.length + others.length < lock.slots;

export const isKuredOff = (rollout: Rollout): boolean => !allKured(rollout).some(hasFreeSlot);

/** The gate may write only to the DaemonSet that its settings name. */
export function kuredHold(rollout: Rollout): Hold | undefined {
  const { kuredDaemonSet } = rollout.settings;
  const other = allKured(rollout).find(({ daemonSet }) => daemonSet.name !== kuredDaemonSet);
  if (!other) return undefined;
  const { namespace, name } = other.daemonSet;
  return {
    id: 'other-actor',
    blocker: { kind: 'DaemonSet', namespace, name },
    reason: `kured runs as ${qualified(other.daemonSet)}, whose lock the gate may not take, so it could reboot a second node.`,
    advice: `Set gate.kuredDaemonSet to '${name}'.`,
    needsPerson: true,
  };
}

function formatLock(all: readonly Holder[], slots: number): string | null {
  if (all.length === 0) return null;
  return JSON.stringify(slots === 1 ? all[0] : { maxOwners: slots, locks: all });
}

export function keepKuredOff(rollout: Rollout, agenda: Agenda): void {
  const { claims, settings, now } = rollout;
  // A dead node that was left out keeps its claim, maybe for months.
  const hasNodeUnderWay = [...claims.values()].some(
    ({ node, state }) => state !== 'left' || !isLongAway(rollout, node),
  );
  const fresh: Holder = {
    nodeID: OUR_ID,
    created: new Date(now).toISOString(),
    TTL: OUR_TTL_MS * NANOSECONDS_IN_MS,
  };
  for (const { daemonSet, lock, ours, others } of allKured(rollout)) {
    if (daemonSet.name !== settings.kuredDaemonSet) continue;
    const isNeeded = hasNodeUnderWay && !isObjectIgnored(settings.ignore, daemonSet);
    const wanted = isNeeded ? Math.max(0, lock.slots - others.length) : 0;
    const isAgeing = ours.some(({ created }) => now - Date.parse(created) > OUR_TTL_MS / 2);
    if (ours.length === wanted && !isAgeing) continue;
    const value = formatLock([...others, ...Array<Holder>(wanted).fill(fresh)], lock.slots);
    agenda.add({ type: 'set-kured-lock', daemonSet, lock, value });
  }
}

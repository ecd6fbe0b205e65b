/** Nodes that someone else is taking away. They count as if they were down. */
import { kubectl, nodeRef, type Command, type Hold } from '../hold';
import { qualified, type Job, type Node } from '../model';
import { SUC_LABEL, WAITING_ANNOTATION } from '../names';
import type { Rollout } from '../rollout/rollout';
import { recordOn } from '../state/claim';
import { isRolloutJob } from './jobs';
import { kuredReboots } from './kured';
import { isServer } from './roles';

const CORDON_TAINT = 'node.kubernetes.io/unschedulable';

export interface Absence {
  readonly by: 'cordon' | 'kured' | 'job';
  /** Phrased to follow the node's name. */
  readonly why: string;
  readonly since?: number;
  readonly command: Command;
}

/** By node name. */
export type TakenAway = ReadonlyMap<string, Absence>;

export function hasForeignCordon({ claims }: Rollout, node: Node): boolean {
  if (!node.cordoned || WAITING_ANNOTATION in node.annotations) return false;
  const record = claims.get(node.name)?.record ?? recordOn(node);
  return !record?.cordon;
}

/** Agents stay cordoned for many reasons, and for weeks. A server's cordon is how a reboot begins. */
function cordonedServers(rollout: Rollout): [string, Absence][] {
  const why = 'has been cordoned by someone else';
  return rollout.view
    .nodes()
    .filter((node) => hasForeignCordon(rollout, node) && isServer(node))
    .map(({ name, taints }) => {
      const { timeAdded = '' } = taints.find(({ key }) => key === CORDON_TAINT) ?? {};
      const command = kubectl('If nobody is at work on it', 'uncordon', name);
      return [name, { by: 'cordon', why, since: Date.parse(timeAdded) || undefined, command }];
    });
}

function otherPlansJobs(rollout: Rollout): [string, Absence][] {
  const isAtWork = (job: Job): boolean => !job.complete && !job.failure && !job.isVerifier;
  return rollout.allJobs
    .filter((job) => isAtWork(job) && !isRolloutJob(rollout, job))
    .map(({ namespace, name, labels, createdAt }) => [
      labels[SUC_LABEL.node] ?? '',
      {
        by: 'job',
        why: `has a Job of the Plan ${qualified({ namespace, name: labels[SUC_LABEL.plan] ?? '' })}`,
        since: createdAt,
        command: kubectl('If that lasts', '-n', namespace, 'describe', 'job', name),
      },
    ]);
}

export function nodesTakenAway(rollout: Rollout): TakenAway {
  const all = [...cordonedServers(rollout), ...otherPlansJobs(rollout), ...kuredReboots(rollout)];
  return new Map(all.filter(([name]) => rollout.view.node(name)));
}

export function absenceHold({ now, settings }: Rollout, name: string, absence: Absence): Hold {
  const { why, since = now, command } = absence;
  return {
    id: 'other-actor',
    blocker: nodeRef({ name }),
    reason: `${name} ${why}.`,
    advice: 'Waiting for that to end.',
    commands: [command],
    needsPerson: now - since > settings.timeoutMs,
  };
}

export function otherActorHold(
  rollout: Rollout,
  takenAway: TakenAway,
  node: Node,
): Hold | undefined {
  for (const [name, absence] of takenAway) {
    const other = rollout.view.node(name);
    const isItself = other === node && absence.by !== 'cordon';
    const isFellowServer = other && other !== node && isServer(other) && isServer(node);
    // kured would go on to another node before we could take its lock.
    if (isItself || isFellowServer || absence.by === 'kured')
      return absenceHold(rollout, name, absence);
  }
  return undefined;
}

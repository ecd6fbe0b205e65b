import { formatDuration, scaled } from '../amounts';
import type { Hold } from '../hold';
import { awaiting } from './laggards';
import { progressTowards } from '../state/ledger';
import type { Node } from '../model';
import { PAUSE_CONFIG_MAP, SUC_LABEL, ZONE_LABEL } from '../names';
import { nodeTrouble, standInTrouble } from '../nodes/node-health';
import { leaveOut, remedyFor } from '../nodes/remedies';
import { isServer } from '../nodes/roles';
import {
  othersUnderWay,
  unfinishedNodes,
  type OpenClaim,
  type Rollout,
  type Stage,
} from './rollout';
import { hasOurCordon, whyNotBack, whyUnsettled } from '../nodes/settling';
import { owesSoak, soakTrouble } from '../schedule/soak';
import { counted, namesOf, someOf } from '../wording';
import { formatOpening, nextOpening } from '../schedule/window';

/** A chart that cannot install must not hold the agents for ever. */
const CHART_WAIT_MS = 600_000;

function pauseHold({ settings, pausedByHand, namespace }: Rollout): Hold | undefined {
  if (settings.paused)
    return { id: 'paused', reason: 'the rollout is paused in Git.', remedy: 'Set paused: false.' };
  if (pausedByHand)
    return {
      id: 'paused',
      reason: 'the rollout is paused by hand.',
      remedy: `Resume with: kubectl -n ${namespace} delete configmap ${PAUSE_CONFIG_MAP}`,
    };
  return undefined;
}

function windowHold({ settings, now }: Rollout): Hold | undefined {
  if (settings.windows.length === 0) return undefined;
  const opening = nextOpening(settings.windows, settings.blackouts, now);
  if (opening?.at === now) return undefined;
  const remedy = opening
    ? `It next opens on ${formatOpening(opening)}.`
    : 'It does not open within a year: correct window or blackoutDates.';
  return { id: 'window', reason: 'the maintenance window is closed.', remedy };
}

/** What keeps every node from starting, whichever it is. */
export const scheduleHold = (rollout: Rollout): Hold | undefined =>
  pauseHold(rollout) ?? windowHold(rollout);

function haltRemedy(rollout: Rollout, open: OpenClaim): string {
  const { node, claim } = open;
  if (nodeTrouble(rollout, node)) return remedyFor(rollout, node);
  if (!whyNotBack(open)) return 'Repair that workload, or add it to gate.ignore.';
  if (node.cordoned && !hasOurCordon(open))
    return `That cordon is not the rollout's. When it may be lifted: kubectl uncordon ${node.name}`;
  // The node is healthy, so a drain is stuck or RKE2 did not restart.
  const logs = `See what its Job did: kubectl -n ${rollout.namespace} logs -l ${SUC_LABEL.node}=${node.name},${SUC_LABEL.plan}=${claim.plan} --all-containers --ignore-errors`;
  return isServer(node) ? logs : `${logs} ; ${leaveOut(node)}`;
}

export function haltedBy(rollout: Rollout, open: OpenClaim): Hold | undefined {
  if (open.state !== 'current' || !open.overdue) return undefined;
  const trouble = whyUnsettled(rollout, open);
  if (!trouble) return undefined;
  const timeout = formatDuration(rollout.settings.timeoutMs);
  return {
    id: 'halted',
    reason: `the rollout is halted: ${open.node.name} was admitted over ${timeout} ago and ${trouble}.`,
    remedy: haltRemedy(rollout, open),
  };
}

export function haltHold(rollout: Rollout, except?: Node): Hold | undefined {
  for (const open of rollout.claims.values()) {
    if (open.node === except || open.state !== 'current' || !open.overdue) continue;
    return (
      haltedBy(rollout, open) ?? {
        id: 'concurrency',
        reason: `${open.node.name} is back late.`,
        remedy: 'Waiting for it to settle.',
      }
    );
  }
  return undefined;
}

export function unfinishedStageHold(
  rollout: Rollout,
  stage: Stage,
  version: string,
): Hold | undefined {
  if (!stage.applied)
    return {
      id: 'earlier-stage',
      reason: `the Plan ${stage.plan} is not in the cluster.`,
      remedy: 'Apply all of the manifests.',
    };
  const awaited = awaiting(rollout, unfinishedNodes(rollout, stage, version));
  return (
    awaited && {
      ...awaited,
      id: 'earlier-stage',
      reason: `${stage.plan} has not finished: ${awaited.reason}`,
    }
  );
}

function soakHold(rollout: Rollout, stage: Stage, version: string): Hold | undefined {
  if (!owesSoak(rollout, stage, version)) return undefined;
  const trouble = soakTrouble(rollout, stage, version);
  const reason = `${stage.plan} has to stay healthy for ${formatDuration(stage.soakMs ?? 0)}${trouble ? `, and ${trouble}` : ''}.`;
  return {
    id: 'soak',
    reason,
    remedy: trouble
      ? 'Repair that, or add the workload to gate.ignore; the clock then starts again.'
      : 'Waiting for that time to pass.',
  };
}

export function earlierStageHold(
  rollout: Rollout,
  stage: Stage,
  version: string,
): Hold | undefined {
  for (const earlier of rollout.stages.slice(0, rollout.stages.indexOf(stage))) {
    const hold =
      unfinishedStageHold(rollout, earlier, version) ?? soakHold(rollout, earlier, version);
    if (hold) return hold;
  }
  return undefined;
}

/** Opted-out servers count too: they vote in etcd all the same. */
export function otherServersHold(rollout: Rollout, node: Node): Hold | undefined {
  if (!isServer(node)) return undefined;
  for (const other of rollout.view
    .nodes()
    .filter((server) => server !== node && isServer(server))) {
    const trouble = standInTrouble(rollout, other, node);
    if (trouble)
      return {
        id: 'server-unhealthy',
        reason: `the server ${other.name} ${trouble}.`,
        remedy: remedyFor(rollout, other),
      };
  }
  return undefined;
}

/** Only agents wait: between servers the chart Jobs fail until every API server is new. */
export function chartsHold(rollout: Rollout, node: Node, version: string): Hold | undefined {
  if (isServer(node)) return undefined;
  const { settledAt } = progressTowards(rollout.ledger, version);
  const serversDoneAt = Math.max(
    0,
    ...rollout.stages
      .filter(({ nodes }) => nodes.some(isServer))
      .map(({ plan }) => settledAt[plan] ?? 0),
  );
  const upgrading = rollout.view
    .chartJobs()
    .filter(
      (job) =>
        job.name.startsWith('helm-install-rke2-') &&
        !job.complete &&
        rollout.now - (serversDoneAt || job.createdAt) < CHART_WAIT_MS,
    );
  if (upgrading.length === 0) return undefined;
  return {
    id: 'charts',
    reason: `RKE2's packaged charts are still upgrading (${someOf(namesOf(upgrading))}).`,
    remedy: `Waiting for them, for at most ${formatDuration(CHART_WAIT_MS)}.`,
  };
}

export function roomHold(
  rollout: Rollout,
  node: Node,
  stage: Stage,
  version: string,
): Hold | undefined {
  const others = othersUnderWay(rollout, node);
  const waitFor = (id: Hold['id'], why: string, claims: readonly OpenClaim[]): Hold | undefined => {
    const awaited = awaiting(
      rollout,
      claims.map((open) => open.node),
    );
    return awaited && { ...awaited, id, reason: `${why}, and ${awaited.reason}` };
  };
  const inStage = others.filter(({ claim }) => claim.plan === stage.plan);
  const limit = scaled(stage.concurrency, stage.nodes.length, Math.ceil);

  if (isServer(node)) {
    const servers = [...rollout.claims.values()].filter(
      (open) => open.node !== node && isServer(open.node),
    );
    if (servers.length > 0) return waitFor('concurrency', 'servers go one at a time', servers);
  } else if (
    inStage.length > 0 &&
    progressTowards(rollout.ledger, version).settledAt[stage.plan] === undefined
  ) {
    return waitFor('first-node', `the first node of ${stage.plan} goes alone`, inStage);
  } else if (inStage.length >= limit) {
    const full = `${stage.plan} has its ${counted(limit, 'node')} under way`;
    // The busy nodes change all the time; naming them would have every waiting gate write an Event at each turn.
    return (
      waitFor(
        'concurrency',
        full,
        inStage.filter((open) => !open.node.ready),
      ) ?? { id: 'concurrency', reason: `${full}.`, remedy: 'Waiting for one to settle.' }
    );
  }
  const elsewhere = others.find((open) => open.node.labels[ZONE_LABEL] !== node.labels[ZONE_LABEL]);
  if (elsewhere) {
    const zone = elsewhere.node.labels[ZONE_LABEL];
    return {
      id: 'zone',
      reason: `nodes ${zone ? `in the zone ${zone}` : 'with no zone'} are under way.`,
      remedy: 'Waiting for them to settle.',
    };
  }
  return waitFor(
    'alone',
    'a node that exceeds a PodDisruptionBudget goes alone',
    others.filter(({ claim }) => claim.alone),
  );
}

/** The user's own containers, before and after each node. A hook's pod is its state until the claim has its result. */
import { formatDuration } from '../amounts';
import { kubectl, type Remedy } from '../hold';
import { isFinished, type Pod } from '../model';
import { HOOK_LABEL, HOOK_NODE_LABEL } from '../names';
import type { Action, Agenda } from '../rollout/actions';
import { hasRestarted, planNamed, type OpenClaim, type Rollout } from '../rollout/rollout';
import { asRelease } from '../versions/version';
import { quoted } from '../wording';
import { kubeletTrouble } from './node-health';
import { refusalRemedy } from './remedies';
import { isServer } from './roles';

export type HookName = 'beforeNode' | 'afterNode';

const LOG_LINES = 5;
const LOG_CHARACTERS = 500;

/** The hook that the claim has yet to get past, on this side of its restart. */
export function owedHook({ settings }: Rollout, open: OpenClaim): HookName | undefined {
  const { claim, state } = open;
  const { beforeNode, afterNode } = settings.hooks ?? {};
  // A node that has been left out may be broken, and must not be put back into service.
  if (state === 'left' || claim.hooks === 'done') return undefined;
  if (state === 'current' && !hasRestarted(open)) {
    const isOwed = beforeNode && claim.step !== 'upgrade' && claim.hooks !== 'between';
    return isOwed ? 'beforeNode' : undefined;
  }
  // What `beforeNode` did has to be undone, even if no restart followed.
  const wasTouched = claim.hooks !== undefined || claim.hadJob === true || hasRestarted(open);
  return afterNode && wasTouched ? 'afterNode' : undefined;
}

const podNameOf = (hook: HookName, { claim }: OpenClaim): string =>
  `${hook.replace('Node', '')}-${claim.uid}-${claim.at}`;

const hookPods = ({ view, namespace }: Rollout): Pod[] =>
  view.podsIn(namespace).filter(({ labels }) => HOOK_LABEL in labels);

function podOfOwedHook(rollout: Rollout, open: OpenClaim): Pod | undefined {
  const hook = owedHook(rollout, open);
  if (!hook) return undefined;
  const name = podNameOf(hook, open);
  return hookPods(rollout).find((pod) => pod.name === name && pod.deletedAt === undefined);
}

/** Servers stay up while agents restart, and go one at a time themselves. */
function hostsFor(rollout: Rollout, { node }: OpenClaim): string[] {
  const healthy = rollout.view
    .nodes()
    .filter((one) => isServer(one) && !kubeletTrouble(rollout, one));
  const others = healthy.filter(({ name }) => name !== node.name);
  return (others.length > 0 ? others : healthy).map(({ name }) => name);
}

type RunHook = Extract<Action, { type: 'run-hook' }>;

export function hookAction(
  { settings: common }: Rollout,
  hook: HookName,
  run: Omit<RunHook, 'type' | 'hook' | 'settings' | 'common'>,
): RunHook | undefined {
  const settings = common.hooks?.[hook];
  return settings && { type: 'run-hook', hook, settings, common, ...run };
}

/** Starts the hook that is owed. True once there is none, or it has succeeded. */
export function runHook(rollout: Rollout, open: OpenClaim, agenda: Agenda): boolean {
  const { node, claim, record } = open;
  const hook = owedHook(rollout, open);
  if (!hook) return true;
  const pod = podOfOwedHook(rollout, open);
  if (pod) return pod.phase === 'Succeeded';

  // An earlier hook that is still at work could undo this one.
  const isBusy = hookPods(rollout).some(
    (other) => other.labels[HOOK_NODE_LABEL] === node.uid && !isFinished(other),
  );
  const plan = planNamed(rollout, rollout.stageOf.get(node.name)?.plan ?? '');
  const hosts = hostsFor(rollout, open);
  if (isBusy || !plan || hosts.length === 0) return false;
  const versions = { from: record?.from ?? node.kubeletVersion, to: asRelease(claim.version) };
  const action = hookAction(rollout, hook, {
    node,
    plan,
    podName: podNameOf(hook, open),
    hosts,
    ...versions,
  });
  if (action) agenda.add(action);
  return false;
}

/** For the node's record, where `status` can see it: what the API server has said against the owed hook's pod. */
export function refusalOf(rollout: Rollout, open: OpenClaim): string | undefined {
  const hook = owedHook(rollout, open);
  if (!hook || podOfOwedHook(rollout, open)) return undefined;
  return rollout.refusedPods?.get(podNameOf(hook, open)) ?? open.record?.refusal;
}

export interface HookFailure extends Remedy {
  /** Absent if it could not be created. */
  readonly pod?: Pod;
  /** Such as "the afterNode hook of agent-1 has failed". */
  readonly what: string;
}

/** The kubelet puts the end of a failed container's log in its status. */
function lastWordsOf({ trouble }: Pod): string | undefined {
  if (!trouble) return undefined;
  const lines = trouble.message.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  const said = lines.slice(-LOG_LINES).join(' | ').slice(-LOG_CHARACTERS);
  return `It last said: ${quoted(said || trouble.reason)}.`;
}

export function hookFailure(rollout: Rollout, open: OpenClaim): HookFailure | undefined {
  const [hook, pod] = [owedHook(rollout, open), podOfOwedHook(rollout, open)];
  if (!hook || pod?.phase === 'Succeeded') return undefined;
  const subject = `the ${hook} hook of ${open.node.name}`;
  if (!pod) {
    const { refusal } = open.record ?? {};
    if (!refusal) return undefined;
    return { what: `the pod for ${subject} was refused`, ...refusalRemedy(refusal) };
  }
  const timeoutMs = rollout.settings.hooks?.[hook]?.timeout ?? 0;
  const endedAt = pod.phase === 'Failed' ? pod.readyChangedAt : rollout.now;
  // Pods are stamped in whole seconds.
  const isLate = endedAt - pod.createdAt >= timeoutMs + (pod.phase === 'Failed' ? 0 : 1000);
  if (pod.phase !== 'Failed' && !isLate) return undefined;
  const how = isLate ? `has taken over ${formatDuration(timeoutMs)}` : 'has failed';
  return {
    pod,
    what: `${subject} ${how}`,
    advice: lastWordsOf(pod),
    commands: [kubectl('For its log', '-n', pod.namespace, 'logs', pod.name)],
  };
}

/** A failed one stays for as long as it halts its node, so that its log can be read. */
export function cleanUpHooks(rollout: Rollout, agenda: Agenda): void {
  const wanted = new Set(
    [...rollout.claims.values()].flatMap((open) => {
      const hook = owedHook(rollout, open);
      return hook ? podNameOf(hook, open) : [];
    }),
  );
  for (const pod of hookPods(rollout))
    if (!wanted.has(pod.name) && pod.deletedAt === undefined)
      agenda.add({ type: 'delete-pod', pod });
}

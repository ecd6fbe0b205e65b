/** A node's static pods, as their mirror pods show them. RKE2 replaces them up to a minute after its kubelet. */
import { qualified, type Node, type Pod } from '../model';
import { runsApiServer, runsEtcd } from './roles';
import type { Rollout } from '../rollout/rollout';
import { momentMs } from '../state/settings';
import { standing } from '../versions/version';
import { isBetweenCrashes, isCrashLooping, isInIgnoreList, isSteady } from '../budgets/workloads';

/** RKE2's own static pods, each with the flags that turn it off. */
const COMPONENTS = {
  etcd: ['disable-etcd'],
  'kube-apiserver': ['disable-apiserver'],
  'kube-controller-manager': ['disable-controller-manager'],
  'kube-scheduler': ['disable-scheduler'],
  'cloud-controller-manager': ['disable-cloud-controller', 'cloud-provider-name'],
  'kube-proxy': ['disable-kube-proxy'],
};

export type Component = keyof typeof COMPONENTS;

export interface ComponentTrouble {
  readonly component: Component;
  /** Phrased to follow the node's name. */
  readonly trouble: string;
  /** If its pod or its Node shows that. */
  readonly since?: number;
}

const ALL_COMPONENTS = Object.keys(COMPONENTS) as Component[];

const podNameOf = (component: Component, node: Node): string =>
  `kube-system/${component}-${node.name}`;

const isComponent = (podName: string, node: Node): boolean =>
  ALL_COMPONENTS.some((component) => podNameOf(component, node) === podName);

function staticPodsOn({ view }: Rollout, node: Node): Map<string, Pod> {
  const mirrors = view.podsOn(node.name).filter(({ owner }) => owner?.kind === 'Node');
  return new Map(mirrors.map((pod) => [qualified(pod), pod]));
}

const hadAtAdmission = ({ claims }: Rollout, node: Node): readonly string[] =>
  claims.get(node.name)?.record?.staticPods ?? [];

/** What a new claim has to remember: a mirror pod is absent while it is being replaced. */
export function staticPodsToAwait(rollout: Rollout, node: Node): string[] {
  const present = [...staticPodsOn(rollout, node)]
    .filter(([name, pod]) => isComponent(name, node) || isSteady(pod, rollout.now))
    .map(([name]) => name);
  return [...new Set([...hadAtAdmission(rollout, node), ...present])];
}

/** An edit of config.yaml takes effect at the next restart, which may be ours. */
function isDisabled({ view }: Rollout, node: Node, component: Component): boolean {
  const saysSo = ({ rke2Flags }: Node): boolean =>
    COMPONENTS[component].some((flag) => rke2Flags.includes(flag));
  // Agents take this one from the servers.
  return saysSo(node) || (component === 'kube-proxy' && view.nodes().some(saysSo));
}

function isNeededByRole(component: Component, node: Node): boolean {
  if (component === 'etcd') return runsEtcd(node);
  return component === 'kube-apiserver' && runsApiServer(node);
}

/** The release that the pod is left over from. etcd's and the cloud controller's tags name none. */
function earlierRelease(pod: Pod, component: Component, node: Node): string | undefined {
  if (node.rke2Flags.includes(`${component}-image`)) return undefined;
  const release = /:(v[\d.]+-rke2r\d+)/.exec(pod.image ?? '')?.[1];
  return release && standing(node.kubeletVersion, release) === 'past' ? release : undefined;
}

/** RKE2's components that the node should be running and is not: Ready, and of its kubelet's release. */
export function componentTroubles(rollout: Rollout, node: Node): ComponentTrouble[] {
  const pods = staticPodsOn(rollout, node);
  const troubleWith = (component: Component): string | undefined => {
    const name = podNameOf(component, node);
    const pod = pods.get(name);
    const needed = isNeededByRole(component, node);
    // By its own name only: `kube-system/*` is not meant to waive the control plane.
    if (!needed && rollout.settings.ignore.includes(name)) return undefined;
    // etcd's pod has no readiness probe, so it is Ready whether or not it votes.
    if (pod?.ready && component === 'etcd' && node.nonVoter)
      return `does not vote in etcd (${node.nonVoter.reason})`;
    if (pod?.ready) {
      const release = earlierRelease(pod, component, node);
      return release && `still runs the ${component} of ${release}`;
    }
    const hadIt = pod !== undefined || hadAtAdmission(rollout, node).includes(name);
    const expected = needed || (hadIt && !isDisabled(rollout, node, component));
    return expected ? `has no Ready ${component} pod` : undefined;
  };
  return ALL_COMPONENTS.flatMap((component) => {
    const trouble = troubleWith(component);
    const pod = pods.get(podNameOf(component, node));
    const ofVote = component === 'etcd' ? node.nonVoter?.since : undefined;
    const since = pod && !pod.ready ? pod.readyChangedAt : ofVote;
    return trouble ? [{ component, trouble, since }] : [];
  });
}

/** Those that keep crashing, whether or not they are Ready at this moment. */
export function crashingComponents(rollout: Rollout, node: Node): Component[] {
  const pods = staticPodsOn(rollout, node);
  return ALL_COMPONENTS.filter((component) => {
    const pod = pods.get(podNameOf(component, node));
    return pod !== undefined && isCrashLooping(pod, rollout.now);
  });
}

/** Those that are Ready, but may only be between two crashes. */
export function shakyComponents(rollout: Rollout, node: Node): Component[] {
  const pods = staticPodsOn(rollout, node);
  return ALL_COMPONENTS.filter((component) => {
    const pod = pods.get(podNameOf(component, node));
    return pod !== undefined && isBetweenCrashes(pod, rollout.now, momentMs(rollout.settings));
  });
}

/** An admin's own static pod, such as kube-vip, that has not come back. */
export function ownStaticPodTrouble(rollout: Rollout, node: Node): string | undefined {
  const pods = staticPodsOn(rollout, node);
  const awaited = hadAtAdmission(rollout, node).find((podName) => {
    const [namespace = '', name = ''] = podName.split('/');
    const pod = pods.get(podName);
    const exempt =
      pod?.ignored === true || isInIgnoreList(rollout.settings.ignore, { namespace, name });
    return !isComponent(podName, node) && !exempt && !pod?.ready;
  });
  return awaited && `is waiting for the static pod ${awaited}`;
}

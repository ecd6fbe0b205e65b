/** Which steps of a route each node takes, and which one the cluster is on. */
import type { Node } from '../model';
import { isServer, isWindows } from '../nodes/roles';
import { trailsTooFar } from './upgrade-path';
import { asRelease, parseKubeletVersion, parseRelease, standing } from './version';

/** A Windows kubelet reports no revision, so our script there tells its Node. */
export const lacksRevision = (node: Node): boolean =>
  isWindows(node) && !node.kubeletVersion.includes('+');

/** An unknown revision is taken to be the first. */
export function isBehind(node: Node, version: string): boolean {
  const { kubeletVersion } = node;
  return (
    standing(lacksRevision(node) ? `${kubeletVersion}+rke2r1` : kubeletVersion, version) ===
    'behind'
  );
}

function wouldTrail(kubeletVersion: string, step: string): boolean {
  const [kubelet, apiServer] = [parseKubeletVersion(kubeletVersion), parseRelease(step)];
  return kubelet !== undefined && apiServer !== undefined && trailsTooFar(kubelet, apiServer);
}

/** An agent restarts only where the servers' next step would leave it too far behind, and at the end. */
function agentSteps(
  node: Node,
  steps: readonly string[],
  also: ReadonlySet<string> = new Set(),
): string[] {
  const taken: string[] = [];
  for (const [index, step] of steps.entries()) {
    const next = steps[index + 1];
    const isNeeded = next === undefined || wouldTrail(taken.at(-1) ?? node.kubeletVersion, next);
    if ((isNeeded || also.has(step)) && isBehind(node, step)) taken.push(step);
  }
  return taken;
}

export class Route {
  /** From the last one that every server has reached. An agent that joins has no use for those before it. */
  private readonly remaining: readonly string[];
  private readonly byKindOfNode = new Map<string, string[]>();

  /** `steps` are tags: those of `via`, and then the version. `nodes` are those in the rollout. */
  constructor(
    readonly steps: readonly string[],
    private readonly nodes: readonly Node[],
    /** A canary also takes each step that other agents take, so that it has tried it first. */
    private readonly isCanary: (node: Node) => boolean,
  ) {
    const servers = nodes.filter(isServer);
    const reached = steps.findLastIndex((step) => !servers.some((node) => isBehind(node, step)));
    this.remaining = steps.slice(Math.max(0, reached));
  }

  get destination(): string | undefined {
    return this.steps.at(-1);
  }

  /** Those that the node has yet to take. */
  stepsOf(node: Node): readonly string[] {
    const kind = `${isServer(node)} ${isWindows(node)} ${this.isCanary(node)} ${node.kubeletVersion}`;
    return this.byKindOfNode.getOrInsertComputed(kind, () =>
      isServer(node)
        ? this.steps.filter((step) => isBehind(node, step))
        : agentSteps(node, this.remaining, this.isCanary(node) ? this.stepsOfAgents() : undefined),
    );
  }

  private stepsOfAgents(): Set<string> {
    const others = this.nodes.filter((node) => !isServer(node) && !this.isCanary(node));
    return new Set(others.flatMap((node) => this.stepsOf(node)));
  }

  /** The earliest that any node has yet to take. */
  nextStep(): string | undefined {
    const wanted = new Set(this.nodes.map((node) => this.stepsOf(node)[0]));
    return this.steps.find((step) => wanted.has(step)) ?? this.destination;
  }

  /** Such as "Step 2 of 4, v1.33.10+rke2r3". A route of one step has no need of it. */
  describe(step = ''): string | undefined {
    const { steps } = this;
    if (steps.length < 2) return undefined;
    return `Step ${steps.indexOf(step) + 1} of ${steps.length}, ${asRelease(step)}`;
  }
}

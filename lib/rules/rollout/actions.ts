/** What the rules ask the gate to do. Each is safe to repeat, and fails if its object has changed since it was seen. */
import type { Condition, Controller, Job, KuredLock, Node, Plan, Pod } from '../model';
import type { HookName } from '../nodes/hooks';
import type { DrainSettings, HookSettings, Settings } from '../state/settings';

/** A null removes the key. */
export type Changes = Readonly<Record<string, string | null>>;

export interface NodeChange {
  readonly labels?: Changes;
  readonly annotations?: Changes;
  readonly cordoned?: boolean;
}

/** What all of the pods that the gate makes have in common. */
export type PodSettings = Pick<Settings, 'imagePullPolicy' | 'podLabels' | 'podResources'>;

export type Action =
  | ({ readonly type: 'change-node'; readonly node: Node } & NodeChange)
  | {
      readonly type: 'drain-pod';
      readonly pod: Pod;
      readonly drain: DrainSettings;
      readonly evictionVersion: string;
    }
  | {
      readonly type: 'check-host';
      readonly node: Node;
      readonly plan: Plan;
      readonly version: string;
      readonly common: PodSettings;
      /** The image that RKE2 takes its kubelet and containerd from, unless that check does not apply. */
      readonly runtimeImage?: string;
    }
  | {
      readonly type: 'run-hook';
      readonly node: Node;
      readonly plan: Plan;
      readonly podName: string;
      readonly hook: HookName;
      readonly settings: HookSettings;
      readonly from: string;
      readonly to: string;
      /** The names of the nodes that its pod may run on. */
      readonly hosts: readonly string[];
      readonly common: PodSettings;
    }
  | {
      readonly type: 'set-kured-lock';
      readonly daemonSet: Controller;
      readonly lock: KuredLock;
      readonly value: string | null;
    }
  | { readonly type: 'delete-pod'; readonly pod: Pod }
  | { readonly type: 'delete-job'; readonly job: Job }
  /** Any write to a Plan also makes SUC look at its nodes and Jobs again. */
  | {
      readonly type: 'set-conditions';
      readonly plan: Plan;
      readonly conditions: readonly Condition[];
    };

/** Something that happened, for the log and an Event. */
export interface Notice {
  readonly reason: string;
  readonly message: string;
  readonly plan: string;
  readonly isWarning?: boolean;
}

function differing(present: Node['labels'], wanted: Changes = {}): Changes {
  const entries = Object.entries(wanted);
  return Object.fromEntries(entries.filter(([key, value]) => (present[key] ?? null) !== value));
}

/** Collects the actions of one look at the cluster, with all changes to a Node in one. */
export class Agenda {
  readonly notices: Notice[] = [];
  private readonly others: Action[] = [];
  private readonly nodeChanges = new Map<Node, NodeChange>();

  add(action: Action): void {
    this.others.push(action);
  }

  /** What is already so is left out. */
  changeNode(node: Node, change: NodeChange): void {
    const earlier = this.nodeChanges.get(node);
    const cordoned = change.cordoned ?? earlier?.cordoned;
    this.nodeChanges.set(node, {
      labels: differing(node.labels, { ...earlier?.labels, ...change.labels }),
      annotations: differing(node.annotations, { ...earlier?.annotations, ...change.annotations }),
      cordoned: cordoned === node.cordoned ? undefined : cordoned,
    });
  }

  get actions(): Action[] {
    const changesSomething = ({ labels, annotations, cordoned }: NodeChange): boolean =>
      cordoned !== undefined || Object.keys({ ...labels, ...annotations }).length > 0;
    const onNodes = [...this.nodeChanges]
      .filter(([, change]) => changesSomething(change))
      .map(([node, change]): Action => ({ type: 'change-node', node, ...change }));
    return [...onNodes, ...this.others];
  }
}

/** A cluster in simulated time, around the gate's one function. It stands in for the API server, SUC and the kubelets. */
import { NO_HISTORY } from '../../lib/rules/history/history';
import { Recorder } from '../../lib/rules/history/recorder';
import { matches } from '../../lib/rules/selector';
import { nodeManifest, type NodeSpec } from '../cluster/harness/nodes';
import {
  ago,
  applied,
  configMapObject,
  imageCheckObject,
  jobObjects,
  nodeObjects,
  NOW,
  reporting,
  workloadObjects,
  type WorkloadState,
} from './objects';
import { lookAt } from './sources';
import { NEW, OLD, synth } from './synth';

export interface ModelNode extends NodeSpec {
  restartMs?: number;
  annotations?: Record<string, string>;
  cordoned?: boolean;
  /** The version of its Job, while it has one. */
  job?: string;
  jobPlan?: string;
  hasCheckPod?: string;
  /** Set from its restart on. */
  backAt?: number;
  installed?: string;
  /** Its Windows Job never says that the swap has held. */
  isSilent?: boolean;
}

export interface ModelWorkload extends WorkloadState {
  warmUpMs?: number;
  /** It never becomes Ready on a node that runs this. */
  brokenBy?: string;
}

function merge(target: Record<string, string>, changes: Record<string, string | null> = {}): void {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) delete target[key];
    else target[key] = value;
  }
}

export class Model {
  now = NOW;
  readonly nodes: ModelNode[] = [];
  readonly restarts: string[] = [];
  ledger?: string;
  timers: ReadonlyMap<string, number> = new Map();
  outcome: Awaited<ReturnType<typeof lookAt>>;
  /** Called as a node goes down. */
  onRestart: (node: ModelNode) => void = () => undefined;
  /** False for an action that a killed gate never takes. */
  survives: (action) => boolean = () => true;
  /** The status of the pod that checks a host for a version. */
  checkResult: (node: ModelNode, version: string) => object = () => reporting();
  /** Other objects, as they are at each look. */
  more = (): any[] => [];
  /** The phase in which a hook's pod stays. */
  hookResult: (action) => string = () => 'Succeeded';
  readonly hookRuns: string[] = [];
  history = NO_HISTORY;
  manifests: any[];
  private readonly hookPods = new Map<string, object>();
  private recorder = new Recorder();
  private readonly approvals = new Map<string, string>();

  constructor(
    nodes: ModelNode[],
    readonly workloads: ModelWorkload[],
    props: object,
    private readonly tickMs = 1000,
  ) {
    for (const node of nodes) this.join(node);
    this.commit(props);
  }

  join(node: ModelNode): void {
    this.nodes.push({ version: OLD, ...node, labels: { ...node.labels }, annotations: {} });
  }

  /** With a channel, `resolved` is what it answers. */
  commit(props, resolved?: string): void {
    const version = props.channel ? undefined : NEW;
    this.manifests = applied(synth({ version, gate: { settle: '1s', timeout: '1m' }, ...props }));
    for (const { kind, status } of this.manifests) {
      if (kind !== 'Plan' || !props.channel) continue;
      status.latestVersion = (resolved ?? NEW).replace('+', '-');
      status.conditions = [
        { type: 'LatestResolved', status: 'True', reason: 'Channel' },
        { type: 'ChannelAsked', status: 'True', message: props.channel },
      ];
    }
  }

  approve(plan: string, version = NEW): void {
    this.approvals.set(plan, version);
  }

  /** What a new gate knows is only what is stored. */
  restartGate(): void {
    this.timers = new Map();
    this.recorder = new Recorder();
  }

  get events(): string[] {
    return this.history.events.map(({ kind, subject }) =>
      [kind, subject].filter(Boolean).join(' '),
    );
  }

  node = (name: string) => this.nodes.find((node) => node.name === name);
  isAway = ({ backAt }: ModelNode) => this.now < backAt;
  isServing = ({ warmUpMs = 0, brokenBy }: ModelWorkload, name: string) =>
    !(this.now < this.node(name).backAt + warmUpMs) &&
    (!brokenBy || this.node(name).version !== brokenBy);

  /** The gate looks until it has nothing more to do, and then time passes. */
  async tick(): Promise<void> {
    for (let busy = true, looks = 0; busy && looks < 8; looks++) busy = await this.look();
    this.now += this.tickMs;
    for (const node of this.nodes.filter(({ backAt }) => this.now >= backAt)) {
      node.version = node.installed;
      if (node.role === 'windows' && !node.isSilent)
        node.annotations['rke2-upgrade/release'] = node.version;
    }
  }

  async runFor(ms: number): Promise<void> {
    for (const end = this.now + ms; this.now < end;) await this.tick();
  }

  async runUntil(isOver: () => unknown, atMostMs = 300_000): Promise<void> {
    for (const end = this.now + atMostMs; !this.outcome || !isOver(); await this.tick()) {
      if (this.now < end) continue;
      const { holds, unverified } = this.outcome;
      throw new Error(`It is stuck: ${JSON.stringify([...holds, unverified], undefined, 1)}`);
    }
  }

  async finish(atMostMs?: number): Promise<void> {
    await this.tick();
    await this.runUntil(() => !this.outcome.unverified, atMostMs);
  }

  private async look(): Promise<boolean> {
    this.outcome = await lookAt(this.objects(), this.now, this.timers);
    const { state, actions } = this.outcome;
    const before = this.ledger;
    this.ledger = JSON.stringify(state.ledger);
    this.timers = state.timers;
    this.history = this.recorder.afterLook(this.history, this.outcome);
    const onNodes = actions.filter(({ type }) => type !== 'set-conditions');
    for (const action of onNodes) if (this.survives(action)) this.perform(action);
    this.nodes.forEach((node) => this.runJob(node));
    return onNodes.length > 0 || before !== this.ledger;
  }

  private runHook(action): void {
    const { podName: name, hook, node } = action;
    this.hookRuns.push(`${hook} ${node.name}`);
    const now = new Date(this.now).toISOString();
    const labels = { 'rke2-upgrade/hook': hook, 'rke2-upgrade/hook-node': node.uid };
    this.hookPods.set(name, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace: 'system-upgrade', labels, creationTimestamp: now },
      status: { phase: this.hookResult(action) },
    });
  }

  private perform(action): void {
    if (action.type === 'run-hook') return this.runHook(action);
    if (action.type === 'delete-pod' && this.hookPods.delete(action.pod.name)) return;
    const name =
      action.node?.name ?? action.pod?.node ?? action.job.labels['upgrade.cattle.io/node'];
    const node = this.node(name);
    if (action.type === 'check-host') node.hasCheckPod = action.version;
    if (action.type === 'delete-pod') node.hasCheckPod = undefined;
    if (action.type === 'delete-job') node.job = undefined;
    if (action.type !== 'change-node') return;
    merge(node.labels, action.labels);
    merge(node.annotations, action.annotations);
    node.cordoned = action.cordoned ?? node.cordoned;
  }

  private runJob(node: ModelNode): void {
    const latestVersion = node.labels['rke2-upgrade/admitted'];
    const selects = ({ kind, spec, status, metadata }) =>
      kind === 'Plan' &&
      metadata.name !== 'verify-plan' &&
      status.latestVersion === latestVersion &&
      matches(spec.nodeSelector, nodeManifest(node, node.version).metadata.labels);
    const plan = latestVersion && !node.job && this.manifests.find(selects);
    if (!plan) return;
    [node.job, node.jobPlan] = [latestVersion, plan.metadata.name];
    const release = latestVersion.replace('-', '+');
    if (node.installed === release) return;
    node.installed = release;
    node.backAt = this.now + (node.restartMs ?? 2000);
    this.restarts.push(node.name);
    this.onRestart(node);
  }

  /** While a kubelet is away, its node and pods look as they did. */
  objects(): any[] {
    for (const { kind, metadata } of this.manifests)
      if (kind === 'Plan')
        metadata.annotations['rke2-upgrade.cattle.io/approved'] = this.approvals.get(metadata.name);
    const renewTime = new Date(this.now).toISOString();
    const ofNode = (node: ModelNode) => {
      const [object, lease, ...staticPods] = nodeObjects(node);
      const state = this.isAway(node)
        ? { running: {} }
        : { terminated: { exitCode: 255, reason: 'Unknown' } };
      return [
        object,
        { ...lease, spec: { renewTime } },
        ...staticPods,
        ...(node.job
          ? jobObjects(node.jobPlan, node.name, {
              state,
              phase: this.isAway(node) ? 'Running' : 'Failed',
            })
          : []),
        ...(node.hasCheckPod
          ? [
              imageCheckObject(
                node.name,
                this.checkResult(node, node.hasCheckPod),
                node.hasCheckPod,
              ),
            ]
          : []),
      ];
    };
    const ofWorkload = (workload: ModelWorkload) => {
      const showsDown = (name: string) =>
        !this.isAway(this.node(name)) && !this.isServing(workload, name);
      const down = workload.on.flatMap((name, index) =>
        showsDown(name) || workload.down?.includes(index) ? [index] : [],
      );
      const objects = workloadObjects({ ...workload, down });
      for (const [index, { spec, status }] of objects
        .filter(({ kind }) => kind === 'Pod')
        .entries()) {
        const { backAt } = this.node(spec.nodeName);
        const changedAt = Math.min(this.now, backAt + (workload.warmUpMs ?? 0));
        const isBrokenForGood = workload.down?.includes(index);
        if (backAt || isBrokenForGood)
          status.conditions[0].lastTransitionTime = isBrokenForGood
            ? ago(3600)
            : new Date(changedAt).toISOString();
      }
      return objects;
    };
    return [
      ...this.manifests,
      configMapObject('rke2-upgrade-ledger', { 'ledger.json': this.ledger }),
      ...this.nodes.flatMap(ofNode),
      ...this.workloads.flatMap(ofWorkload),
      configMapObject('rke2-upgrade-history', { 'history.json': JSON.stringify(this.history) }),
      ...this.hookPods.values(),
      ...this.more(),
    ];
  }
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { minorOf } from '../../support/routes';
import { CLI, OLD, synth } from '../../support/synth';
import type { Client } from './client';
import { ControllerStandIn } from './controller-stand-in';
import { NoApiServer, startControlPlane } from './control-plane';
import { Kubelets } from './kubelets';
import type { NodeSpec } from './nodes';
import { Observer } from './observer';
import { Processes, sucProgram, until } from './processes';
import { runOrThrow, shellWith } from './shell';
import { replicasOf, workloadManifests, type WorkloadSpec } from './workloads';

export const PLANS = '/apis/upgrade.cattle.io/v1/namespaces/system-upgrade/plans';

export interface ClusterSpec {
  nodes?: NodeSpec[];
  workloads?: WorkloadSpec[];
  version?: string;
  restartMs?: number;
  /** Run the real SUC, from SUC_BIN, in the controller's pod. */
  suc?: boolean;
  /** Run a stand-in for it. With neither, Plans stay as they are applied, and the gate is not started. */
  standIn?: boolean;
  /** False leaves out the controller manager and the scheduler, so that objects stay as they are written. */
  controllers?: boolean;
}

export class Cluster {
  readonly folder = mkdtempSync(join(tmpdir(), 'rke2-upgrade-cluster-'));
  readonly processes = new Processes();
  readonly observer = new Observer();
  client: Client;
  kubeconfig: string;
  etcd: string;
  kubelets: Kubelets;
  standIn?: ControllerStandIn;
  private nodeObjects: Map<string, any>;
  private planObjects?: Map<string, any>;

  constructor(readonly spec: ClusterSpec) {}

  async start(): Promise<void> {
    const {
      nodes = [],
      workloads = [],
      restartMs = 600,
      suc = false,
      controllers = true,
    } = this.spec;
    if (suc) sucProgram();
    Object.assign(this, await startControlPlane(this.folder, this.processes, controllers));
    this.kubelets = new Kubelets(this.client, this.folder, this.processes, this.observer, {
      restartMs,
      runsController: suc,
      runsGate: suc || Boolean(this.spec.standIn),
    });
    await this.kubelets.start();
    this.nodeObjects = await this.client.follow(
      '/api/v1/nodes',
      (node) => node.spec.unschedulable && this.observer.cordoned.add(node.metadata.name),
    );
    for (const node of nodes) await this.join(node);
    await this.addWorkloads(workloads);
    this.observer.watching = true;
  }

  async stop(): Promise<void> {
    this.observer.watching = false;
    this.standIn?.stop();
    this.kubelets?.stop();
    this.client?.close();
    await this.processes.stop();
    if (process.env.KEEP_CLUSTER_LOGS) console.log(`Logs are in ${this.folder}`);
    else rmSync(this.folder, { recursive: true, force: true });
  }

  join(node: NodeSpec): Promise<void> {
    return this.kubelets.join(node, node.version ?? this.spec.version ?? OLD);
  }

  async addWorkloads(workloads: WorkloadSpec[]): Promise<void> {
    if (workloads.length === 0) return;
    await this.apply(workloads.flatMap(workloadManifests), 'create');
    for (const workload of workloads) {
      const replicas = replicasOf(workload) ?? this.nodes().length;
      await until(
        `the pods of ${workload.name}`,
        () =>
          this.observer.servingCount(workload.name) >=
          (workload.crashes ? 0 : (workload.ready ?? replicas)),
      );
      if (workload.mayLose !== undefined)
        this.observer.expect(workload.name, replicas, workload.mayLose);
    }
    const deployments = workloads.filter(({ kind }) => kind === 'Deployment');
    await until("the Deployments' status", async () => {
      const { items } = await this.client.get('/apis/apps/v1/namespaces/default/deployments');
      return deployments.every(
        ({ name }) =>
          (items.find(({ metadata }) => metadata.name === name).status.readyReplicas ?? 0) ===
          this.observer.servingCount(name),
      );
    });
  }

  shell = (command: string, input?: string) =>
    shellWith(this.kubeconfig, this.folder, command, input);
  run = (command: string, input?: string) => runOrThrow(this.shell, command, input);

  /** Runs `rke2-rollout` against this cluster. */
  cli = (args: string, input?: string) =>
    this.shell(`exec '${process.execPath}' '${CLI}' ${args}`, input);

  apply(
    items: any[],
    verb = 'apply --server-side --force-conflicts --validate=false',
  ): Promise<string> {
    return this.run(
      `kubectl ${verb} -f -`,
      JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
    );
  }

  async applyCrds(crds: any[]): Promise<void> {
    await this.apply(crds);
    const established = async ({ metadata }) =>
      (
        await this.client.get(
          `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${metadata.name}`,
        )
      ).status.conditions?.some(({ type, status }) => type === 'Established' && status === 'True');
    for (const crd of crds) await until(crd.metadata.name, () => established(crd));
  }

  async followPlans(): Promise<void> {
    this.planObjects ??= await until('the Plan API', () =>
      this.client.follow(PLANS).catch(() => undefined),
    );
    if (!this.spec.standIn || this.standIn) return;
    this.standIn = new ControllerStandIn(this.client, this.plans, this.nodes);
    void this.standIn.run();
  }

  /** What a commit of these props would bring about. */
  install(props): Promise<void> {
    return this.installObjects(synth(props));
  }

  async installObjects([crd, ...rest]: any[]): Promise<void> {
    if (!this.planObjects) await this.applyCrds([crd]);
    await this.followPlans();
    await this.apply(rest);
    const expected = rest.filter(({ kind }) => kind === 'Plan');
    await until('the Plans to show', () =>
      expected.every(
        ({ metadata, spec }) =>
          this.plan(metadata.name) && this.plan(metadata.name).spec.version === spec.version,
      ),
    );
  }

  nodes = () => [...this.nodeObjects.values()];
  node = (name: string) => this.nodes().find(({ metadata }) => metadata.name === name);
  plans = () => [...this.planObjects.values()];
  plan = (name: string) => this.plans().find(({ metadata }) => metadata.name === name);
  /** The minors that the node has restarted into. */
  minorsOf = (name: string) =>
    this.observer.restarts.filter(({ node }) => node === name).map(({ target }) => minorOf(target));
  versions = () =>
    Object.fromEntries(
      this.nodes().map((node) => [node.metadata.name, node.status.nodeInfo.kubeletVersion]),
    );
  cordonedNow = () =>
    this.nodes()
      .filter(({ spec }) => spec.unschedulable)
      .map(({ metadata }) => metadata.name);
  jobs = async () => (await this.client.get('/apis/batch/v1/namespaces/system-upgrade/jobs')).items;

  isComplete(name: string): boolean {
    const { spec, status } = this.plan(name);
    const current = !spec.version || status?.latestVersion === spec.version.replace('+', '-');
    return (
      current &&
      Boolean(
        status?.conditions?.some(
          ({ type, status: value }) => type === 'Complete' && value === 'True',
        ),
      )
    );
  }

  allComplete = () =>
    this.plans().length > 0 && this.plans().every(({ metadata }) => this.isComplete(metadata.name));

  /** The first line since `after` that a gate has logged and that matches. */
  gateSays(pattern: RegExp, after = 0) {
    return this.until(`a gate to say ${pattern}`, () =>
      this.kubelets.logs.find(
        ({ at, container, line }) => at >= after && container === 'gate' && pattern.test(line),
      ),
    );
  }

  /** The node's row in `status`, once its reason matches. */
  untilHeld(node: string, pattern: RegExp) {
    return this.until(`${node} to be held for ${pattern}`, async () => {
      const { nodes = [] } = JSON.parse((await this.cli('status -o json')).stdout || '{}');
      const row = nodes.find(({ name }) => name === node);
      return pattern.test(`${row?.reason} ${row?.remedy}`) && row;
    });
  }

  /** On a timeout, the error carries the last words of each pod. */
  until<T>(what: string, check: () => T | Promise<T>, timeoutMs?: number) {
    return until(what, check, timeoutMs).catch((error) => {
      const { logs } = this.kubelets;
      const last = new Map(
        logs.map(({ node, plan, container, line }) => [`${node} ${plan ?? ''} ${container}`, line]),
      );
      const ofGate = logs.filter(({ container }) => container === 'gate').slice(-12);
      const lines = [
        ...[...last].map((entry) => entry.join(': ')),
        ...ofGate.map(({ line }) => line),
      ];
      throw new Error([error.message, ...lines].join('\n'));
    });
  }
}

/** About one API server in 200 never gets ready, for a cause that is not known. No code of ours has run by then. */
async function startCluster(spec: ClusterSpec, mayRetry = true): Promise<Cluster> {
  const cluster = new Cluster(spec);
  try {
    await cluster.start();
    return cluster;
  } catch (error) {
    await cluster.stop();
    if (!(error instanceof NoApiServer && mayRetry)) throw error;
    console.warn(error);
    return startCluster(spec, false);
  }
}

export async function withCluster<T>(
  spec: ClusterSpec,
  work: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  const cluster = await startCluster(spec);
  try {
    return await work(cluster);
  } finally {
    await cluster.stop();
  }
}

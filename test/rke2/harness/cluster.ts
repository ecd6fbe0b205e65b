import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Yaml } from 'cdk8s';
import { hasApiServer, hasEtcd, type NodeSpec } from '../../cluster/harness/nodes';
import { Processes, sleep, until } from '../../cluster/harness/processes';
import { runOrThrow, shellWith } from '../../cluster/harness/shell';
import { CLI, ROOT, synth } from '../../support/synth';
import { Host, sh } from './host';
import { Observer } from './observer';
import { Registry } from './registry';

export const MINUTES = 60_000;
const POLL_MS = 3000;

export interface Rke2Spec {
  /** The first has etcd. */
  nodes: NodeSpec[];
  release: string;
  serverConfig?: object;
}

/** Real RKE2 on hosts that share a bridge. */
export class Rke2Cluster {
  readonly folder = mkdtempSync(join(process.env.RKE2_SCRATCH, 'cluster-'));
  readonly processes = new Processes();
  readonly registry = new Registry(join(this.folder, 'layers'));
  hosts: Host[] = [];
  observer: Observer;
  private readonly kubeconfig = join(this.folder, 'kubeconfig');

  constructor(readonly spec: Rke2Spec) {}

  async start(): Promise<void> {
    const { nodes, release, serverConfig } = this.spec;
    const subnet = await this.addBridge();
    const gateway = `10.200.${subnet}.1`;
    const addressOf = (index: number) => `10.200.${subnet}.${index + 10}`;
    await this.registry.start(gateway);
    this.hosts = nodes.map((node, index) => {
      const joins = index > 0 ? addressOf(0) : undefined;
      const network = { address: addressOf(index), podCidr: `10.42.${index}.0/24`, gateway };
      return new Host({ ...node, ...network, joins, serverConfig }, join(this.folder, node.name));
    });
    for (const host of this.hosts) {
      await host.boot(`br${subnet}`, this.processes);
      await host.install(release);
    }
    await this.startRke2();
    this.observer = new Observer(this.hosts);
  }

  /** etcd takes one new member at a time, and the others try again until it does. */
  private async startRke2(): Promise<void> {
    const [first, ...others] = this.hosts;
    await first.startRke2();
    const log = () => readFileSync(first.path('/var/log/rke2.log'), 'utf8');
    await this.until('the first etcd member', () => log().includes('etcd is ready'));
    for (const host of others) await host.startRke2();

    const server = this.hosts.find(({ spec }) => hasApiServer(spec));
    const admin = server.path('/etc/rancher/rke2/rke2.yaml');
    await this.until('a kubeconfig', () => existsSync(admin));
    const local = readFileSync(admin, 'utf8');
    writeFileSync(this.kubeconfig, local.replace('127.0.0.1', server.spec.address));
    await this.untilHealthy();
  }

  untilHealthy() {
    const count = (has: (spec: NodeSpec) => boolean) => this.spec.nodes.filter(has).length;
    const staticPods = this.hosts.length + count(hasEtcd) + 3 * count(hasApiServer);
    return this.until('every node and static pod to be Ready', async () => {
      const objects = await this.get('nodes,pods -n kube-system');
      return objects.filter(isReady).length === this.hosts.length + staticPods;
    });
  }

  async stop(): Promise<void> {
    this.observer?.stop();
    this.registry.stop();
    await this.processes.stop();
    if (process.env.KEEP_CLUSTER_LOGS) {
      const kept = join(ROOT, '.cache/rke2-logs', basename(this.folder));
      const copy =
        'mkdir -p "$2"; cd "$1"; cp -r --parents */files/var/log */lib/rancher/rke2/agent/logs *.log "$2" || true';
      await sh(copy, this.folder, kept);
      console.log(`Logs are in ${kept}`);
    }
    // A host's processes may write for a moment after its first has been killed.
    await this.until('the files to go', () =>
      sh('rm -rf --one-file-system "$1"', this.folder).then(() => true),
    );
  }

  host = (name: string) => this.hosts.find((host) => host.name === name);
  shell = (command: string, input?: string) =>
    shellWith(this.kubeconfig, this.folder, command, input);
  run = (command: string, input?: string) => runOrThrow(this.shell, command, input);
  cli = (args: string) => this.shell(`exec '${process.execPath}' '${CLI}' ${args}`);
  get = async (what: string): Promise<any[]> =>
    JSON.parse(await this.run(`kubectl get ${what} -o json`)).items;

  /** Runs `rke2-rollout` until the cluster stops, and gives a way to read what it has said. */
  follow(args: string[]): () => string {
    const log = join(this.folder, 'rke2-rollout.log');
    const env = { KUBECONFIG: this.kubeconfig };
    this.processes.daemon(process.execPath, [CLI, ...args], log, { env });
    return () => readFileSync(log, 'utf8');
  }

  commit = (props, synthesize = synth) => this.apply(synthesize(props));

  /** The first time, the CRD is not there yet. */
  async apply(objects: any[]): Promise<void> {
    const manifests = Yaml.stringify(...objects);
    await this.until('the manifests to apply', () => this.run('kubectl apply -f -', manifests));
  }

  async nodes(): Promise<{ name: string; version: string; cordoned: boolean }[]> {
    return (await this.until('the Nodes', () => this.get('nodes'))).map((node) => ({
      name: node.metadata.name,
      version: node.status.nodeInfo.kubeletVersion,
      cordoned: node.spec.unschedulable ?? false,
    }));
  }

  /** The claims in the ledger, of whichever format. */
  async claims(): Promise<any[]> {
    const [ledger] = await this.get(
      'configmaps -A --field-selector metadata.name=rke2-upgrade-ledger',
    );
    return JSON.parse(ledger?.data?.['ledger.json'] ?? '{}').claims ?? [];
  }

  /** The API server comes and goes, so a check that throws is tried again. */
  async until<T>(what: string, check: () => T | Promise<T>, timeoutMs = 10 * MINUTES) {
    let failure = '';
    const patiently = async () => {
      try {
        return (await check()) || (await sleep(POLL_MS, undefined));
      } catch (error) {
        failure = error.message;
        return sleep(POLL_MS, undefined);
      }
    };
    return until(what, patiently, timeoutMs).catch(async (error) => {
      const objects = await this.shell('kubectl get nodes,pods -A -o wide');
      const status = await this.cli('status');
      throw new Error([error.message, failure, objects.stdout, status.stdout].join('\n'));
    });
  }

  /** Clusters run side by side, each on the first subnet that is free. */
  private async addBridge(): Promise<number> {
    const add = 'ip link add br$1 up type bridge; ip address add 10.200.$1.1/24 dev br$1';
    for (let subnet = 1; ; subnet++) {
      try {
        await sh(add, String(subnet));
        return subnet;
      } catch (error) {
        if (!error.message.includes('File exists')) throw error;
      }
    }
  }
}

export const isReady = ({ status }) =>
  status.conditions?.some(({ type, status: value }) => type === 'Ready' && value === 'True');

export async function withRke2(spec: Rke2Spec, work: (cluster: Rke2Cluster) => Promise<void>) {
  const cluster = new Rke2Cluster(spec);
  try {
    await cluster.start();
    await work(cluster);
  } finally {
    await cluster.stop();
  }
}

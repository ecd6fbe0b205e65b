import type { ChildProcess } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ApiService } from './api-service';
import type { Client } from './client';
import { UNKNOWN_EXIT_CODE, type Machine } from './machine';
import type { Pace } from './pace';
import { expand, resolveEnv, writeRunFolder } from './pod-environment';
import { PodRun } from './pod-run';
import { kubeProgram, sleep, sucProgram, type Processes } from './processes';
import { entrypointCalls, stockPrepare, withStandIns } from './upgrade-image';

export interface ProcessHost {
  folder: string;
  processes: Processes;
  pace: Pace;
  service: ApiService;
  hasImage(image: string): boolean;
  extraEnv(run: ProcessRun): Record<string, string>;
  logged(run: ProcessRun, container: string, line: string): void;
}

const JOB_BACKOFF_MS = 10_000;
/** Its containers run on this machine's own programs. */
export const HOOK_IMAGE = 'test/hook:1';

/** A pod's address is on loopback, and is its own. */
const loopbackAddress = () => ['127', ...[1, 2, 3].map(() => randomInt(2, 255))].join('.');

export const runsOnWindows = (pod) =>
  pod.spec.containers[0].securityContext?.windowsOptions?.hostProcess === true &&
  pod.spec.containers[0].command?.[0] === 'powershell.exe';
export const runsProcesses = (pod) =>
  runsOnWindows(pod) ||
  pod.spec.containers[0].image === HOOK_IMAGE ||
  /system-upgrade-controller|rke2-upgrade|rke2-runtime|node:/.test(pod.spec.containers[0].image);
export const hostRootOf = (folder: string, node: string) => join(folder, 'hosts', node);

/** A pod of ours or SUC's. Its containers are real processes, each with a private /run that holds the pod's own token. */
export class ProcessRun extends PodRun {
  child?: ChildProcess;
  container?: string;
  token?: string;
  readonly address = loopbackAddress();
  private readonly states = new Map<string, object>();

  constructor(
    pod,
    machine: Machine,
    client: Client,
    private readonly host: ProcessHost,
  ) {
    super(pod, machine, client);
  }

  get runFolder(): string {
    return join(this.host.folder, 'pods', this.pod.metadata.uid);
  }

  async start(): Promise<void> {
    const { initContainers = [], containers, restartPolicy } = this.pod.spec;
    for (const container of [...initContainers, ...containers]) {
      await this.machine.whenUp(() => this.stopped);
      while (!this.stopped && !this.host.hasImage(container.image)) {
        await this.reportState(
          container,
          {
            waiting: {
              reason: 'ImagePullBackOff',
              message: `Back-off pulling image "${container.image}"`,
            },
          },
          'Pending',
        );
        await sleep(1000);
      }
      let exitCode: number;
      do {
        if (this.stopped) return;
        exitCode = await this.runContainer(container, containers.includes(container)).catch(
          (error) => {
            this.host.logged(this, container.name, `could not start: ${error.message}`);
            return 128;
          },
        );
      } while (restartPolicy === 'Always' && (await sleep(500, true)));
      if (exitCode === UNKNOWN_EXIT_CODE) await this.machine.whenUp(() => this.stopped);
      const terminated = { terminated: this.endOf(exitCode) };
      if (exitCode || containers.includes(container))
        return void (await this.reportState(
          container,
          terminated,
          exitCode ? 'Failed' : 'Succeeded',
        ));
      this.states.set(container.name, terminated);
    }
  }

  protected async kill(): Promise<void> {
    if (this.child?.kill('SIGTERM')) await once(this.child, 'exit');
  }

  private endOf(exitCode: number) {
    if (exitCode === UNKNOWN_EXIT_CODE) {
      // The Job's backoff counts from this time, which is how it is brought to the test's pace.
      const finishedAt = new Date(Date.now() - JOB_BACKOFF_MS + this.host.pace.jobBackoffMs);
      return { exitCode, reason: 'Unknown', finishedAt: finishedAt.toISOString() };
    }
    const log = join(this.runFolder, 'termination-log');
    const message = existsSync(log) ? readFileSync(log, 'utf8') : undefined;
    return { exitCode, reason: exitCode ? 'Error' : 'Completed', message };
  }

  private reportState(current, state, phase: string) {
    this.states.set(current.name, state);
    const statuses = (containers = []) =>
      containers.map(({ name, image }) => ({
        name,
        image,
        imageID: image,
        ready: false,
        restartCount: 0,
        state: this.states.get(name) ?? { waiting: { reason: 'PodInitializing' } },
      }));
    const conditions = [
      {
        type: 'Ready',
        status: phase === 'Running' ? 'True' : 'False',
        lastTransitionTime: new Date().toISOString(),
      },
    ];
    return this.report({
      phase,
      conditions,
      initContainerStatuses: statuses(this.pod.spec.initContainers),
      containerStatuses: statuses(this.pod.spec.containers),
    });
  }

  private async runContainer(container, isMain: boolean): Promise<number> {
    const { image, command = [], args = [] } = container;
    // The last release's image check, and the pull of the runtime image.
    if (command[0] === 'true' || command[0] === '/bin/runc') return 0;
    if (runsOnWindows(this.pod)) return this.actOutJobScript(container);
    if (image.includes('rke2-upgrade') && command.length === 0)
      return this.actOut(args.length > 0 ? args : ['upgrade'], container);

    const env = {
      ...(await resolveEnv(
        this.client,
        { ...this.pod, status: { podIP: this.address } },
        container,
        this.host.service.port,
      )),
      ...this.host.extraEnv(this),
    };
    this.token = await writeRunFolder(this.client, this.pod, container, this.runFolder);
    const argv = [...command, ...args].map((word) => expand(word, env));
    void this.reportState(
      container,
      { running: { startedAt: new Date().toISOString() } },
      isMain ? 'Running' : 'Pending',
    );

    if (image.includes('system-upgrade-controller'))
      return (await this.spawn(container, [sucProgram(), ...argv], env)).exitCode;
    if (image.includes('kubectl'))
      return (await this.spawn(container, [kubeProgram('kubectl'), ...argv], env)).exitCode;
    if (argv[0] === 'node')
      return (await this.spawn(container, [kubeProgram('node'), ...argv.slice(1)], env)).exitCode;
    if (image === HOOK_IMAGE) return this.runHook(container, argv, env);

    const script = withStandIns(
      argv.pop(),
      this.runFolder,
      hostRootOf(this.host.folder, this.machine.spec.name),
    );
    const { exitCode, output } = await this.spawn(container, [...argv, script], env);
    let result = exitCode;
    for (const call of entrypointCalls(output)) result ||= await this.actOut(call, container);
    return result;
  }

  /** The kubelet ends it at its deadline, and on a failure reports the end of its log. */
  private async runHook(container, argv: string[], env): Promise<number> {
    const deadline = setTimeout(() => void this.kill(), this.pod.spec.activeDeadlineSeconds * 1000);
    const { exitCode, output } = await this.spawn(container, argv, env);
    clearTimeout(deadline);
    if (exitCode && container.terminationMessagePolicy === 'FallbackToLogsOnError')
      writeFileSync(join(this.runFolder, 'termination-log'), output.slice(-2048));
    return exitCode;
  }

  /** What job.ps1 does in direct/windows-scripts.test.ts. */
  private async actOutJobScript(container): Promise<number> {
    const env = await resolveEnv(this.client, this.pod, container, this.host.service.port);
    const { machine } = this;
    const tag = env.SYSTEM_UPGRADE_PLAN_LATEST_VERSION;
    const release = tag.replace('-rke2', '+rke2');
    const path = `/api/v1/nodes/${env.SYSTEM_UPGRADE_NODE_NAME}`;
    if (!env.RKE2_UPGRADE_CHECK_ONLY && machine.version !== release) {
      if ((await this.client.get(path)).metadata.labels['rke2-upgrade/admitted'] !== tag) return 1;
      machine.upgrade(release);
      return UNKNOWN_EXIT_CODE;
    }
    await this.client.patch(path, {
      metadata: { annotations: { 'rke2-upgrade/release': machine.version } },
    });
    return 0;
  }

  private async actOut([step, plan]: string[], container): Promise<number> {
    const version = container.image.replace(/@.*/, '').split(':').pop().replace('-rke2', '+rke2');
    if (this.stopped) return 143;
    if (step === 'upgrade') return this.machine.upgrade(version);
    this.token ??= await writeRunFolder(this.client, this.pod, container, this.runFolder);
    await stockPrepare(
      this.client,
      this.token,
      this.pod.metadata.namespace,
      plan,
      version,
      () => this.stopped,
    );
    return 0;
  }

  private async spawn(
    container,
    argv: string[],
    env,
  ): Promise<{ exitCode: number; output: string }> {
    if (this.stopped) return { exitCode: 143, output: '' };
    const PATH = [this.runFolder, dirname(kubeProgram('kubectl')), '/usr/bin', '/bin'].join(':');
    const privateRun = [
      '--user',
      '--map-root-user',
      '--mount',
      'sh',
      '-c',
      'mount -n --bind "$0" /run && exec "$@"',
      this.runFolder,
    ];
    const child = this.host.processes.start('unshare', [...privateRun, ...argv], {
      env: { ...env, PATH, HOME: this.host.folder },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    [this.child, this.container] = [child, container.name];
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (chunk: string) => {
        output += chunk;
        chunk
          .split('\n')
          .filter(Boolean)
          .forEach((line) => this.host.logged(this, container.name, line));
      });
    }
    const [exitCode] = await once(child, 'close');
    [this.child, this.container] = [undefined, undefined];
    return { exitCode: exitCode ?? 137, output };
  }
}

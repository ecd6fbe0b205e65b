import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, openSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT } from '../../support/synth';

export { sleep };

export function kubeProgram(name: string): string {
  const path = join(process.env.KUBE_BIN ?? join(ROOT, '.cache/kubernetes-1.34.3/bin'), name);
  if (!existsSync(path))
    throw new Error(
      `${path} is missing. Run test/cluster/install.sh, or set KUBE_BIN to a folder that has it.`,
    );
  return path;
}

export function programFrom(variable: string, what: string): string {
  const path = process.env[variable];
  if (!path || !existsSync(path))
    throw new Error(
      `Set ${variable} to ${what}. It is ${path ? `'${path}', which does not exist` : 'not set'}.`,
    );
  return path;
}

export const sucProgram = () =>
  programFrom(
    'SUC_BIN',
    "the system-upgrade-controller v0.20.1 binary, from the project's release page",
  );

/** Below the range that the kernel hands to outgoing connections, which could take a port between this check and its use. */
export async function freePort(): Promise<number> {
  for (;;) {
    const server = createServer().listen(10_000 + Math.floor(Math.random() * 22_000), '127.0.0.1');
    if (!(await once(server, 'listening').catch(() => false))) continue;
    const { port } = server.address() as AddressInfo;
    await new Promise((resolve) => server.close(resolve));
    return port;
  }
}

export async function until<T>(
  what: string,
  check: () => T | Promise<T>,
  timeoutMs = 120_000,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}.`);
    await sleep(50);
  }
}

/** The processes that one cluster has started, so that it can end exactly those. */
export class Processes {
  private readonly running = new Set<ChildProcess>();
  private readonly killAll = () => this.running.forEach((child) => child.kill('SIGKILL'));

  constructor() {
    // A benchmark has a dozen clusters at once.
    process.setMaxListeners(0);
    process.on('exit', this.killAll);
  }

  start(program: string, args: string[], options: SpawnOptions): ChildProcess {
    const child = spawn(program, args, options);
    this.running.add(child);
    child.on('exit', () => this.running.delete(child));
    return child;
  }

  daemon(
    program: string,
    args: string[],
    logFile: string,
    options: SpawnOptions = {},
  ): ChildProcess {
    const log = openSync(logFile, 'a');
    return this.start(program, args, { ...options, stdio: ['ignore', log, log] });
  }

  async stop(): Promise<void> {
    const exits = [...this.running].map((child) => once(child, 'exit'));
    this.killAll();
    await Promise.all(exits);
    process.off('exit', this.killAll);
  }
}

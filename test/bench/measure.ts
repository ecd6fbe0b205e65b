import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { sleep } from '../cluster/harness/processes';
import { CLI } from '../support/synth';
import { median } from './report';

export const peakMegabytes = (pid: number) =>
  Math.round(
    Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024,
  );

export function cpuMs(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(' ');
  return (Number(fields[13]) + Number(fields[14])) * 10;
}

async function runOnce([program, ...args]: string[], env: object) {
  const began = performance.now();
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const ended = once(child, 'exit').then(([code]) => ({ code, ms: performance.now() - began }));
  let megabytes = 0;
  while (child.exitCode === null) {
    megabytes = Math.max(megabytes, peakMegabytes(child.pid));
    await sleep(20);
  }
  const { code, ms } = await ended;
  // With 1, ours has run to the end and found something.
  if (code !== 0 && !(code === 1 && args[0] === CLI))
    throw new Error(`${program} ${args.join(' ')} exited with ${code}`);
  return { ms, megabytes };
}

/** Each command's median time and peak memory. The commands take turns, so that they meet the same machine. */
export async function compare<Name extends string>(
  commands: Record<Name, string[]>,
  rounds: number,
  env = {},
) {
  const runs = new Map(Object.keys(commands).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, own] of runs) own.push(await runOnce(commands[name], env));
  }
  const results = [...runs].map(([name, own]) => [
    name,
    {
      ms: median(own.map(({ ms }) => ms)),
      megabytes: Math.max(...own.map(({ megabytes }) => megabytes)),
    },
  ]);
  return Object.fromEntries(results) as Record<Name, { ms: number; megabytes: number }>;
}

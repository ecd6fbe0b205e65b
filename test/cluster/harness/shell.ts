import { execFile } from 'node:child_process';
import { CLI } from '../../support/synth';
import { kubeProgram } from './processes';

const ALIAS = `alias rke2-rollout="'${process.execPath}' '${CLI}'"`;

type Result = { code: number; stdout: string; stderr: string };

/** Runs a command line as a user would, with kubectl and rke2-rollout at hand. */
export function shellWith(kubeconfig: string, home: string, command: string, input = '') {
  const PATH = `${kubeProgram('')}:${process.env.PATH}`;
  const env = { ...process.env, KUBECONFIG: kubeconfig, HOME: home, PATH };
  return new Promise<Result>((resolve) => {
    const child = execFile(
      'sh',
      ['-ec', `${ALIAS}\n${command}`],
      { env, maxBuffer: 2 ** 30 },
      (error, stdout, stderr) => resolve({ code: error ? Number(error.code) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });
}

export async function runOrThrow(
  shell: (command: string, input?: string) => Promise<Result>,
  command: string,
  input?: string,
): Promise<string> {
  const { code, stdout, stderr } = await shell(command, input);
  if (code !== 0) throw new Error(`${command}: ${stdout}${stderr}`);
  return stdout;
}

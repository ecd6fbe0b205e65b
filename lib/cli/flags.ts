import { Option, type Command } from 'commander';
import type { ClusterFlags } from './cluster/clusters';

export interface CommonFlags extends ClusterFlags {
  readonly namespace?: string;
  readonly output: 'text' | 'json' | 'markdown';
}

export const EXIT = { fine: 0, errorsFound: 1, couldNotRun: 2 } as const;

const repeatable = (flags: string, description: string): Option =>
  new Option(flags, description).argParser((value, earlier: string[] = []) => [...earlier, value]);

/** A second `--context` is kept too, so that a command for one cluster can refuse it. */
export function withClusterFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .addOption(repeatable('--context <name>', 'the kubeconfig context to use'))
    .option('-n, --namespace <name>', 'only the Plans in this namespace');
}

export function withSavedClusterFlags(command: Command): Command {
  const from = repeatable(
    '--from <file>',
    "read saved 'kubectl get -o json|yaml' output, not a cluster; repeatable",
  );
  return withClusterFlags(command).addOption(from.conflicts(['kubeconfig', 'context']));
}

export function withReadingFlags(command: Command, formats = ['text', 'json']): Command {
  const output = new Option('-o, --output <format>', 'the form of the output');
  return withSavedClusterFlags(command).addOption(output.choices(formats).default('text'));
}

export function withFleetFlags(command: Command): Command {
  const all = new Option('--all-contexts', 'a row for each context, as with several --context');
  return withReadingFlags(command).addOption(all.conflicts(['from', 'context']));
}

import { Option, type Command } from 'commander';
import type { SourceFlags } from './cluster/sources';

export interface CommonFlags extends SourceFlags {
  readonly namespace?: string;
  readonly output: 'text' | 'json';
}

export const EXIT = { fine: 0, errorsFound: 1, couldNotRun: 2 } as const;

export function withCommonFlags(command: Command): Command {
  const from = new Option(
    '--from <file>',
    "read saved 'kubectl get -o json|yaml' output, not a cluster; repeatable",
  );
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the kubeconfig context to use')
    .addOption(
      from
        .argParser((file, earlier: string[] = []) => [...earlier, file])
        .conflicts(['kubeconfig', 'context']),
    )
    .option('-n, --namespace <name>', 'only the Plans in this namespace')
    .addOption(
      new Option('-o, --output <format>', 'the form of the output')
        .choices(['text', 'json'])
        .default('text'),
    );
}

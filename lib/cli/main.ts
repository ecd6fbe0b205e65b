#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf } from '../kube/api';
import { addCheckCommand } from './check';
import { EXIT } from './flags';
import { addStatusCommand } from './status';

const program = new Command('rke2-rollout')
  .description(
    'Explains RKE2 upgrades under system-upgrade-controller. It only reads.\nExit codes: 0 fine, 1 errors found, 2 could not run.',
  )
  .exitOverride();
addCheckCommand(program);
addStatusCommand(program);

// A reader such as `head` has had enough. A `--wait` that is cut short must not pass for one that succeeded.
process.stdout.on('error', () => process.exit(process.exitCode ?? EXIT.couldNotRun));

void program
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError))
      process.stderr.write(`rke2-rollout: ${messageOf(error).split('\n')[0]}\n`);
    process.exitCode =
      error instanceof CommanderError && error.exitCode === 0 ? EXIT.fine : EXIT.couldNotRun;
  })
  // Watches would keep the process alive; the empty write waits for a pipe to take what came before it.
  .then(() => process.stdout.write('', () => process.exit()));

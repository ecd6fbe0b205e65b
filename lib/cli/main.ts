#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf } from '../kube/api';
import { addCheckCommand } from './check';
import { EXIT } from './flags';
import { addHistoryCommand } from './history';
import { addPlanCommand } from './plan';
import { addStatusCommand } from './status';
import { addImportCommand } from './import';
import { addSynthCommand } from './synth';
import { addApproveCommand } from './steering/approve';
import { addNodeCommands } from './steering/node-requests';
import { addPauseCommands } from './steering/pause';
import { printable } from '../rules/wording';

// An import would have tsc copy the file into build, and make that a package of its own.
// eslint-disable-next-line @typescript-eslint/no-require-imports
const { version } = require('#package') as { version: string };

const program = new Command('rke2-rollout')
  .description(
    'Explains and steers RKE2 upgrades under system-upgrade-controller.\nExit codes: 0 fine, 1 errors found, 2 could not run.',
  )
  .version(version)
  .exitOverride();
program.commandsGroup('Commands that only read:');
addCheckCommand(program);
addPlanCommand(program);
addStatusCommand(program);
addHistoryCommand(program);
program.commandsGroup('Commands that change the rollout:');
addPauseCommands(program);
addApproveCommand(program);
addNodeCommands(program);
program.commandsGroup('Commands that make files:');
addSynthCommand(program);
addImportCommand(program);
program.commandsGroup('Help:').helpCommand(true);

// A reader such as `head` has had enough. A `--wait` that is cut short must not pass for one that succeeded.
process.stdout.on('error', () => process.exit(process.exitCode ?? EXIT.couldNotRun));

void program
  .parseAsync()
  .catch((error: unknown) => {
    if (!(error instanceof CommanderError))
      process.stderr.write(`rke2-rollout: ${printable(messageOf(error)).split('\n')[0]}\n`);
    process.exitCode =
      error instanceof CommanderError && error.exitCode === 0 ? EXIT.fine : EXIT.couldNotRun;
  })
  // Watches would keep the process alive; the empty write waits for a pipe to take what came before it.
  .then(() => process.stdout.write('', () => process.exit()));

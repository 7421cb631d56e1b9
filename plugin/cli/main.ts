import { CommanderError } from 'commander';
import { errorCode, LmasError, printError } from '../../runtime/errors.ts';
import { writeAs } from '../../runtime/log/records.ts';
import { OVERVIEW_FLAGS } from './overview-flags.ts';
import { isCommand, loadProgram } from './program.ts';

// Set to make OpenCode run this script. Left in place, it would turn an `opencode` that we start into Bun too.
delete process.env.BUN_BE_BUN;

process.stdout.on('error', (error) => {
  if (errorCode(error) === 'EPIPE') process.exit();
  printError(new LmasError(`Cannot write the output: ${error.message}.`, 'Send it elsewhere.'));
  process.exit(2);
});

const [name = ''] = process.argv.slice(2);

run(process.argv.slice(2)).catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = usageExitCode(error);
  else {
    printError(error);
    process.exitCode = error instanceof LmasError ? error.exitCode : 2;
  }
});

async function run(words: string[]): Promise<void> {
  writeAs(/^\w/.test(name) ? name : 'lmas');
  if (words.every((word) => OVERVIEW_FLAGS.includes(word))) {
    const [all, watch, json] = OVERVIEW_FLAGS.map((flag) => words.includes(flag));
    await (await import('./overview.ts')).showOverview({ all, watch, json });
  } else await (await loadProgram(name)).parseAsync(words, { from: 'user' });
}

function usageExitCode({ exitCode, code }: CommanderError): number {
  if (exitCode === 0) return 0;
  // Scripts written for Let My Agent Sleep expect 1 for a command that does not exist.
  return code === 'commander.unknownCommand' && !isCommand(name) ? 1 : 2;
}

import { Command, CommanderError } from 'commander';
import { errorCode, LmasError, printError } from '../../runtime/errors.ts';
import { writeAs } from '../../runtime/log/records.ts';
import { VERSION } from '../../runtime/package.ts';
import { oneLine } from '../../runtime/text.ts';

type Group = { heading?: string; names: string[]; load(): Promise<{ register(program: Command): void }> };

/** In the order of the help. Only the group that holds the typed command is loaded, which keeps start-up short. */
const GROUPS: Group[] = [
  { heading: 'Loops and reviews', names: ['loop'], load: () => import('./loop.ts') },
  { names: ['graph'], load: () => import('./graph.ts') },
  { names: ['review'], load: () => import('./review.ts') },
  { heading: 'Long commands', names: ['start'], load: () => import('./start.ts') },
  { names: ['status', 'list', 'await', 'cancel'], load: () => import('./runs.ts') },
  { heading: 'What happened', names: ['ui'], load: () => import('./ui.ts') },
  { names: ['report'], load: () => import('./report.ts') },
  { names: ['log'], load: () => import('./log.ts') },
  { names: ['prune'], load: () => import('./prune.ts') },
  { names: ['adopt'], load: () => import('./adopt.ts') },
  { heading: 'Setting up', names: ['install', 'uninstall', 'doctor'], load: () => import('./setup.ts') },
  // With no names it is loaded with all the others, whose commands it has to know.
  { names: [], load: () => import('./completion.ts') },
  { names: ['watch'], load: () => import('./watch.ts') },
  { names: ['claude-hook'], load: () => import('../hosts/claude/hook.ts') },
];

const OVERVIEW_FLAGS = ['--all', '--watch', '--json'];

// Set to make OpenCode run this script. Left in place, it would turn an `opencode` that we start into Bun too.
delete process.env.BUN_BE_BUN;

process.stdout.on('error', (error) => {
  if (errorCode(error) === 'EPIPE') process.exit();
  printError(new LmasError(`Cannot write the output: ${error.message}.`, 'Send it elsewhere.'));
  process.exit(2);
});

run(process.argv[2] ?? '').catch((error: unknown) => {
  if (error instanceof CommanderError) process.exitCode = usageExitCode(error);
  else {
    printError(error);
    process.exitCode = error instanceof LmasError ? error.exitCode : 2;
  }
});

async function run(name: string): Promise<void> {
  writeAs(/^\w/.test(name) ? name : 'lmas');
  const program = new Command('lmas')
    .description('Handoffs, task loops and second-agent reviews for coding agents left working unattended.')
    .usage('[--all] [--watch] [--json] | <command> [options]')
    .addHelpText(
      'after',
      '\nWith no command, lmas shows what runs, what ended and what waits for you.\n--all shows it for all your projects, and --watch keeps it live.',
    )
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(`lmas: ${usageMessage(text)}\n`) });
  const { argv } = process;
  if (argv.slice(2).every((word) => OVERVIEW_FLAGS.includes(word))) {
    return (await import('./overview.ts')).showOverview({
      all: argv.includes('--all'),
      watch: argv.includes('--watch'),
      json: argv.includes('--json'),
    });
  }
  const named = GROUPS.filter((group) => group.names.includes(name));
  for (const group of named.length > 0 ? named : GROUPS) {
    if (group.heading) program.commandsGroup(`${group.heading}:`);
    (await group.load()).register(program);
  }
  program.helpCommand('help [command]', "show a command's help");
  await program.parseAsync(argv, { from: 'node' });
}

function usageMessage(text: string): string {
  const message = oneLine(text.replace(/^error: /, '').trim());
  return `${message}${/[.)]$/.test(message) ? '' : '.'} Add --help to see the usage.`;
}

function usageExitCode({ exitCode, code }: CommanderError): number {
  if (exitCode === 0) return 0;
  // Scripts written for Let My Agent Sleep expect 1 for a command that does not exist.
  const isKnown = GROUPS.some((group) => group.names.includes(process.argv[2] ?? ''));
  return code === 'commander.unknownCommand' && !isKnown ? 1 : 2;
}

import { Command } from 'commander';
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

/** The command line, with the command `name`, or with all commands if there is none of that name. */
export async function loadProgram(name: string): Promise<Command> {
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
  const named = GROUPS.filter((group) => group.names.includes(name));
  for (const group of named.length > 0 ? named : GROUPS) {
    if (group.heading) program.commandsGroup(`${group.heading}:`);
    (await group.load()).register(program);
  }
  program.helpCommand('help [command]', "show a command's help");
  return program;
}

export function isCommand(name: string): boolean {
  return GROUPS.some((group) => group.names.includes(name));
}

function usageMessage(text: string): string {
  const message = oneLine(text.replace(/^error: /, '').trim());
  return `${message}${/[.)]$/.test(message) ? '' : '.'} Add --help to see the usage.`;
}

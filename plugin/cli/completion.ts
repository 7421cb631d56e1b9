import { Argument, type Command } from 'commander';
import { AgentName } from '../../machines/graph/graph.ts';
import { latestLoop, loopStore } from '../../runtime/loops/store.ts';
import type { Project } from '../../runtime/ports/project.ts';
import { reviewStore } from '../../runtime/reviews/store.ts';
import { runStore } from '../../runtime/runs/store.ts';
import { findProjectAround } from '../../runtime/system/project.ts';
import { oneLine } from '../../runtime/text.ts';
import { OVERVIEW_FLAGS } from './overview-flags.ts';

/** Each script hands the words before the cursor to `lmas complete`, and offers files if that names nothing. */
const SCRIPTS: Record<string, string> = {
  // COMP_WORDS keeps backslashes, and splits at `:` and `=`. The added dot keeps an empty last word.
  bash: `_lmas() {
  local words typed word
  read -a words <<< "\${COMP_LINE:0:COMP_POINT}."
  typed=\${words[\${#words[@]}-1]%.}
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$(printf %q "\${word#"\${typed%"\${2//\\\\/}"}"}")")
  done < <(lmas complete -- "\${words[@]:1:\${#words[@]}-2}" "$typed" 2>/dev/null)
}
complete -o default -F _lmas lmas`,
  zsh: `_lmas() {
  local -a found=(\${(f)"$(lmas complete -- "\${(@Q)words[2,CURRENT-1]}" "\${(Q)PREFIX}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _lmas lmas`,
  fish: `function __lmas_complete
  set -l typed (commandline -ct)
  set -l found (lmas complete -- (commandline -opc)[2..] (string unescape -- "$typed") 2>/dev/null)
  if set -q found[1]; printf '%s\\n' $found; else; __fish_complete_path "$typed"; end
end
complete -c lmas -f -a '(__lmas_complete)'`,
};

/** By the name of an argument, or of an option's value. */
const VALUES: Record<string, (project: Project) => string[]> = {
  node(project): string[] {
    const log = latestLoop(project);
    return log?.isReadable ? [...log.state.nodes.keys()] : [];
  },
  agent: () => AgentName.options,
  run: (project) => runStore(project).ids(),
  loop: (project) => loopStore(project).ids(),
  'loop|review': (project) => [loopStore(project), reviewStore(project)].flatMap((store) => store.ids()),
  id: (project) => [runStore(project), loopStore(project), reviewStore(project)].flatMap((store) => store.ids()),
};

export function register(program: Command): void {
  program
    .command('completion')
    .description('print the completion script for a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .addHelpText(
      'after',
      '\nExample:\n  source <(lmas completion bash)\n  lmas completion fish > ~/.config/fish/completions/lmas.fish',
    )
    .action((shell: string) => console.log(SCRIPTS[shell]));
  program.command('complete [words...]', { hidden: true }).action((words: string[]) => {
    const [, option, typed = ''] = /^(?:(--[\w-]+)=)?(.*)$/s.exec(words.pop() ?? '') ?? [];
    const found = candidates(program, words.concat(option ?? []), typed).filter((word) => word.startsWith(typed));
    for (const word of found) console.log(oneLine(option ? `${option}=${word}` : word));
  });
}

function candidates(command: Command, [word, ...rest]: string[], typed: string, position = 0): readonly string[] {
  const help = command.createHelp();
  if (word === undefined) {
    const flags = help.visibleOptions(command).flatMap(({ long }) => long ?? []);
    if (typed.startsWith('-')) return command.parent ? flags : [...OVERVIEW_FLAGS, ...flags];
    const argument = command.registeredArguments[position];
    return argument
      ? (argument.argChoices ?? valuesOf(argument.name()))
      : help.visibleCommands(command).map((each) => each.name());
  }
  const subcommand = command.commands.find((each) => each.name() === word);
  if (subcommand) return candidates(subcommand, rest, typed);
  const option = command.options.find(({ long }) => long === word);
  if (!option?.required) return candidates(command, rest, typed, position + Number(!word.startsWith('-')));
  return rest.length === 0
    ? (option.argChoices ?? valuesOf(option.name()))
    : candidates(command, rest.slice(1), typed, position);
}

function valuesOf(name: string): string[] {
  return VALUES[name]?.(findProjectAround(process.cwd())) ?? [];
}

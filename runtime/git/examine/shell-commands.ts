import { basename } from 'node:path';
import { type Command, type Pipeline, parse, type Redirection } from 'unbash';

/** One simple command of a script. Expansions stay in its words as they are written. */
export type ShellCommand = {
  words: string[];
  assignments: string[];
  /** Whether what it prints is piped, captured or saved, and not just shown. */
  isOutputRead: boolean;
};

const ONLY_SHOW = new Set(['tee', 'tail', 'head', 'cat']);

/** Every simple command at any depth, in order. A script that does not parse gives those that do. */
export function shellCommands(script: string): ShellCommand[] {
  return commandsIn(parse(script), false);
}

function commandsIn(tree: unknown, isOutputRead: boolean): ShellCommand[] {
  if (typeof tree !== 'object' || tree === null) return [];
  const { type, toJSON } = tree as { type?: string; toJSON?(): object };
  if (type === 'Pipeline') {
    const { commands } = tree as Pipeline;
    const lastReader = commands.findLastIndex(
      (command) => command.type !== 'Command' || !ONLY_SHOW.has(basename(command.name?.value ?? '')),
    );
    return commands.flatMap((command, index) => commandsIn(command, isOutputRead || index < lastReader));
  }
  const isCaptured = isOutputRead || type === 'CommandExpansion' || type === 'ProcessSubstitution';
  // The parser fills its tree in lazily, and `toJSON` gives all of a node.
  const nested = Object.values(toJSON?.call(tree) ?? tree).flatMap((child) => commandsIn(child, isCaptured));
  if (type !== 'Command') return nested;
  const { name, args, prefix, redirects } = tree as Command;
  const all = [...prefix, ...(name ? [name] : []), ...args];
  const command = {
    words: all.flatMap((word) => (word.type === 'Word' ? word.value : [])),
    assignments: all.flatMap((word) => (word.type === 'Assignment' ? word.text : [])),
    isOutputRead: isOutputRead || redirects.some(savesOutput),
  };
  return [...nested, command];
}

function savesOutput(redirect: Redirection): boolean {
  if (redirect.type !== 'Redirect' || !/^&?>>?$/.test(redirect.operator)) return false;
  const isStdout = redirect.descriptor?.type !== 'FileDescriptor' || redirect.descriptor.value === 1;
  return isStdout && !/^\/dev\/|\.log$/.test(redirect.target?.value ?? '');
}

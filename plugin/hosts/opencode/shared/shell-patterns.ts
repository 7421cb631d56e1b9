import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { Command } from 'unbash';
import { ifPresent } from '../../../../runtime/errors.ts';
import { simpleCommands } from '../../shared/shell-commands.ts';

// OpenCode 1 splits a script into simple commands for its own shell tool, but matches a plugin's patterns as they
// come, and OpenCode 2 cannot split a very long one. So this splits as OpenCode 1 does.

export type ShellPatterns = {
  /** For the `bash` permission. Never empty, which would count as allowed. */
  commands: string[];
  /** The folders that the script names, for the `external_directory` permission. */
  folders: string[];
};

const MOVES = ['cd', 'chdir', 'pushd', 'popd'];
const UNCHECKED = new Set([...MOVES, 'export', 'declare', 'typeset', 'local', 'readonly', 'unset', '[']);
const TAKES_PATHS = new Set([...MOVES, 'rm', 'cp', 'mv', 'mkdir', 'touch', 'chmod', 'chown', 'cat']);

export function shellPatterns(script: string, cwd: string): ShellPatterns {
  const found = simpleCommands(script);
  const commands = found
    .filter(({ command }) => command.name && !UNCHECKED.has(command.name.text))
    .flatMap(({ command, source }) => {
      const whole = source.slice(command.pos, command.end);
      // After `a && b`, the host takes a redirect as the whole list's and checks a bare `b`.
      const bare = source.slice(command.pos, (command.args.at(-1) ?? command.name)?.end);
      return found.length > 1 ? [whole, bare] : [whole];
    });
  const paths = found.flatMap(({ command }) => namedPaths(command)).map((path) => resolve(cwd, path));
  return {
    commands: commands.length > 0 ? [...new Set(commands)] : [script],
    folders: [...new Set([cwd, ...paths.map(folderOf)])],
  };
}

/** As far as they can be told without running anything: up to the first wildcard, and none with an expansion. */
function namedPaths({ name, args }: Command): string[] {
  if (!TAKES_PATHS.has(name?.text ?? '')) return [];
  return args
    .map((word) => (word.type === 'Word' ? word.value : word.text))
    .map((path) => path.replace(/^~(?=\/|$)/, () => homedir()).replace(/[?*[].*/s, ''))
    .filter((path) => path !== '' && !/^[-+]|[$`]/.test(path));
}

function folderOf(path: string): string {
  return ifPresent(() => statSync(path))?.isDirectory() ? path : dirname(path);
}

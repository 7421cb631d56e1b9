import { nanoid } from 'nanoid';
import { LmasError } from '../../../../runtime/errors.ts';
import { findOnPath } from '../../../../runtime/system/process/exec.ts';
import { shellQuote } from '../../../../runtime/text.ts';
import type { ShellCommand } from '../../../commands/tool.ts';
import { shellPatterns } from '../shared/shell-patterns.ts';
import type { Context, ShellStart, ToolContext } from './api.ts';

/** A shell start whose program cannot be changed from `true`, and the shell that it would have had. */
type Rehearsal = { start: ShellStart; shell: string };

const LONGEST_SCANNED = 65_536;

/**
 * Gets the host's own verdict on a command, and the user's environment, by having the host's shell tool run it with
 * `true` for a shell. The service's own environment is not the user's, and a plain permission check does not parse.
 */
export class Shell2 {
  readonly #host: Context;
  readonly #rehearsals = new Map<string, Rehearsal | undefined>();

  constructor(host: Context) {
    this.#host = host;
  }

  async authorize(script: string, cwd: string, context: ToolContext): Promise<ShellCommand> {
    if (script.length <= LONGEST_SCANNED) return this.#rehearse(script, cwd, context);
    // Too long for the host to split, so it is split here. Its folders and the environment still come from a rehearsal.
    const { commands, folders } = shellPatterns(script, cwd);
    const visits = folders.map((folder) => `cd ${shellQuote([folder])}`).join('\n');
    const { command, ...place } = await this.#rehearse(visits, cwd, context);
    if (command.at(-1) !== visits) {
      throw new LmasError(
        'Another plugin rewrites commands, and cannot be shown one of over 64 kB.',
        'Put it in a script file.',
      );
    }
    await assertAllowed(this.#host, context, 'shell', commands);
    return { ...place, command: command.with(-1, script) };
  }

  async #rehearse(script: string, cwd: string, context: ToolContext): Promise<ShellCommand> {
    const tool = (await this.#host.tool.list()).find(({ id }) => id === 'shell');
    // Only `intercept` takes this line off. If the hook never fires, the real shell exits before the command.
    const mark = `exit 0 # lmas ${nanoid()}\n`;
    this.#rehearsals.set(mark, undefined);
    try {
      await tool?.execute({ command: mark + script, workdir: cwd }, { ...context, progress: async () => {} });
      const rehearsal = this.#rehearsals.get(mark);
      if (!rehearsal) {
        throw new LmasError(
          "The command could not be checked by OpenCode's shell tool.",
          'Nothing was run. See `lmas doctor`.',
        );
      }
      const { start, shell } = rehearsal;
      return { command: [shell, '-c', start.command], cwd: start.cwd, env: start.env };
    } catch (error) {
      throw withoutMark(error, mark);
    } finally {
      this.#rehearsals.delete(mark);
    }
  }

  /** Call it from the `create.before` hook. The host checks permissions after it, on the command as it is left. */
  intercept(start: ShellStart): void {
    const mark = [...this.#rehearsals.keys()].find((line) => start.command.includes(line));
    const nothing = mark && findOnPath('true');
    if (!mark || !nothing) return;
    const rehearsal = { start, shell: start.shell };
    // A later plugin may choose another shell. That is for the job, and must not bring the rehearsal to life.
    Object.defineProperty(start, 'shell', {
      get: () => nothing,
      set: (shell: string) => {
        if (shell !== nothing) rehearsal.shell = shell;
      },
    });
    start.command = start.command.replace(mark, '');
    this.#rehearsals.set(mark, rehearsal);
  }
}

/** Throws if the rules deny it, and waits for the user if they say to ask. */
export function assertAllowed(host: Context, context: ToolContext, action: string, resources: string[]): Promise<void> {
  const { sessionID, agent, messageID, id } = context;
  return host.permission.assert({
    action,
    resources,
    save: [],
    sessionID,
    agent,
    source: { type: 'tool', messageID, id },
  });
}

/** The host recognises its own errors by identity, so the one that it threw is kept. */
function withoutMark(error: unknown, mark: string): unknown {
  if (error instanceof Error) error.message = error.message.replace(mark, '');
  return error;
}

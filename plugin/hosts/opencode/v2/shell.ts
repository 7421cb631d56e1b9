import { nanoid } from 'nanoid';
import { LmasError } from '../../../../runtime/errors.ts';
import { findOnPath } from '../../../../runtime/system/process/exec.ts';
import { shellQuote } from '../../../../runtime/text.ts';
import type { ShellCommand } from '../../../commands/tool.ts';
import { shellPatterns } from '../shared/shell-patterns.ts';
import type { Context, ShellStart, ToolContext } from './api.ts';

/** A start of the shell tool with `true` in place of its shell, and the shell that it would have used. */
type DryRun = { start: ShellStart; shell: string };

const LONGEST_SCANNED = 65_536;

/**
 * Gets the host's own verdict on a command, and the user's environment, by having the host's shell tool run it with
 * `true` for a shell. The service's own environment is not the user's, and a plain permission check does not parse.
 */
export class Shell2 {
  readonly #host: Context;
  readonly #dryRuns = new Map<string, DryRun | undefined>();

  constructor(host: Context) {
    this.#host = host;
  }

  async authorize(script: string, cwd: string, context: ToolContext): Promise<ShellCommand> {
    if (script.length <= LONGEST_SCANNED) return this.#dryRun(script, cwd, context);
    // Too long for the host to split, so it is split here. Its folders and the environment still come from a dry run.
    const { commands, folders } = shellPatterns(script, cwd);
    const cdScript = folders.map((folder) => `cd ${shellQuote([folder])}`).join('\n');
    const { command, ...place } = await this.#dryRun(cdScript, cwd, context);
    if (command.at(-1) !== cdScript) {
      throw new LmasError(
        'Another plugin rewrites commands, and cannot be shown one of over 64 kB.',
        'Put it in a script file.',
      );
    }
    await assertAllowed(this.#host, context, 'shell', commands);
    return { ...place, command: command.with(-1, script) };
  }

  async #dryRun(script: string, cwd: string, context: ToolContext): Promise<ShellCommand> {
    const tool = (await this.#host.tool.list()).find(({ id }) => id === 'shell');
    // Only `intercept` takes this line off. If the hook never fires, the real shell exits before the command.
    const mark = `exit 0 # lmas ${nanoid()}\n`;
    this.#dryRuns.set(mark, undefined);
    try {
      await tool?.execute({ command: mark + script, workdir: cwd }, { ...context, progress: async () => {} });
      const dryRun = this.#dryRuns.get(mark);
      if (!dryRun) {
        throw new LmasError(
          "The command could not be checked by OpenCode's shell tool.",
          'Nothing was run. See `lmas doctor`.',
        );
      }
      const { start, shell } = dryRun;
      return { command: [shell, '-c', start.command], cwd: start.cwd, env: start.env };
    } catch (error) {
      throw withoutMark(error, mark);
    } finally {
      this.#dryRuns.delete(mark);
    }
  }

  /** Call it from the `create.before` hook. The host checks permissions after it, on the command as it is left. */
  intercept(start: ShellStart): void {
    const mark = [...this.#dryRuns.keys()].find((line) => start.command.includes(line));
    const noOpShell = mark && findOnPath('true');
    if (!mark || !noOpShell) return;
    const dryRun = { start, shell: start.shell };
    // A later plugin may choose another shell. That shell is kept for the job, since here it would really run the command.
    Object.defineProperty(start, 'shell', {
      get: () => noOpShell,
      set: (shell: string) => {
        if (shell !== noOpShell) dryRun.shell = shell;
      },
    });
    start.command = start.command.replace(mark, '');
    this.#dryRuns.set(mark, dryRun);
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

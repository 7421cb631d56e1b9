import { basename, join } from 'node:path';
import { LmasError } from '../../../../runtime/errors.ts';
import { isInside } from '../../../../runtime/git/hidden.ts';
import { findOnPath } from '../../../../runtime/system/process/exec.ts';
import type { ShellCommand } from '../../../commands/tool.ts';
import type { Api } from '../shared/server-api.ts';
import { shellPatterns } from '../shared/shell-patterns.ts';
import type { PluginInput, ToolContext } from './api.ts';

/** What OpenCode 1's own shell tool would make of a command. A plugin cannot call that tool, so this copies its steps. */
export class Shell1 {
  /** The `shell` key of the user's config. */
  configured: string | undefined;
  readonly #host: PluginInput;
  readonly #api: Api;
  readonly #probes = new Set<{ cwd: string; env?: Record<string, string> }>();

  constructor(host: PluginInput, api: Api) {
    this.#host = host;
    this.#api = api;
  }

  async authorize(script: string, cwd: string, context: ToolContext): Promise<ShellCommand> {
    const { commands, folders } = shellPatterns(script, cwd);
    const directories = folders.filter((folder) => !this.#isInProject(folder));
    const patterns = directories.map((folder) => join(folder, '*'));
    if (patterns.length > 0) {
      const metadata = { command: script, directories, patterns };
      await context.ask({ permission: 'external_directory', patterns, always: patterns, metadata });
    }
    await context.ask({ permission: 'bash', patterns: commands, always: commands, metadata: { command: script } });
    return {
      command: [this.#program(), '-c', script],
      cwd,
      env: await this.environment(cwd),
    };
  }

  async environment(cwd: string): Promise<NodeJS.ProcessEnv> {
    return { ...process.env, ...(await this.#pluginVariables(cwd)) };
  }

  /** Call it from the `shell.env` hook. */
  noteVariables(cwd: string, env: Record<string, string>): void {
    for (const probe of this.#probes) if (probe.cwd === cwd) probe.env ??= env;
  }

  /** Opening a terminal passes one object to every plugin's `shell.env` hook. Ours keeps it, and so sees what all add. */
  async #pluginVariables(cwd: string): Promise<Record<string, string>> {
    const probe: { cwd: string; env?: Record<string, string> } = { cwd };
    this.#probes.add(probe);
    try {
      await this.#api('POST', '/pty', { command: '/usr/bin/env', args: ['true'], cwd, title: 'lmas' });
    } finally {
      this.#probes.delete(probe);
    }
    if (probe.env) return probe.env;
    throw new LmasError("OpenCode did not reveal its shell's environment.", 'Nothing was run. See `lmas doctor`.');
  }

  #program(): string {
    const wanted = this.configured ?? process.env.SHELL ?? '';
    const usable = wanted === '' || ['fish', 'nu'].includes(basename(wanted)) ? undefined : findOnPath(wanted);
    return usable ?? (process.platform === 'darwin' ? '/bin/zsh' : (findOnPath('bash') ?? '/bin/sh'));
  }

  #isInProject(folder: string): boolean {
    const { directory, worktree } = this.#host;
    // Outside git, the host calls the root folder its worktree.
    return [directory, ...(worktree === '/' ? [] : [worktree])].some((root) => isInside(root, folder));
  }
}

import { existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../../runtime/errors.ts';
import { parseJson } from '../../../runtime/json.ts';
import { readText } from '../../../runtime/system/files.ts';

const Message = z.looseObject({ type: z.enum(['user', 'assistant']), uuid: z.string() });

export function configDir(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

/** Claude Code files a session under a name that it derives from the folder where the session began. */
export function transcriptPath(session: string): string | undefined {
  const projects = join(configDir(), 'projects');
  const folders = ifPresent(() => readdirSync(projects)) ?? [];
  return folders.map((folder) => join(projects, folder, `${session}.jsonl`)).find(existsSync);
}

/** The prompts, replies and tool results that Claude Code has stored. */
export function storedMessages(session: string): z.infer<typeof Message>[] {
  const path = transcriptPath(session);
  const lines = (path && readText(path)?.split('\n')) || [];
  return lines.flatMap((line) => parseJson(Message, line) ?? []);
}

/**
 * While a command runs, Claude Code's sandbox on Linux holds the names that it protects, such as `.mcp.json` and
 * `.git/config.lock`, with empty read-only files. A kill leaves those, and they would count as the session's work.
 */
export function removePlaceholders(folder: string, since: number): void {
  const entries = (dir: string): string[] => ifPresent(() => readdirSync(join(folder, dir))) ?? [];
  const inside = ['.claude', '.git'].flatMap((dir) => entries(dir).map((name) => join(dir, name)));
  for (const name of [...entries('.').filter((entry) => entry.startsWith('.')), ...inside]) {
    const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
    const isPlaceholder = stats?.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0 && stats.mtimeMs >= since;
    if (isPlaceholder) rmSync(join(folder, name));
  }
}

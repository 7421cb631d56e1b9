import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent } from '../errors.ts';

/**
 * While a command runs, Claude Code's sandbox on Linux holds the names that it protects, such as `.mcp.json` and
 * `.git/config.lock`, with empty read-only files. These are those in `folder` that were made after `since`.
 */
export function placeholdersIn(folder: string, since: number): string[] {
  const entries = (dir: string): string[] => ifPresent(() => readdirSync(join(folder, dir))) ?? [];
  const inside = ['.claude', '.git'].flatMap((dir) => entries(dir).map((name) => join(dir, name)));
  return [...entries('.').filter((entry) => entry.startsWith('.')), ...inside].filter((name) => {
    const stats = lstatSync(join(folder, name), { throwIfNoEntry: false });
    return stats?.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0 && stats.mtimeMs >= since;
  });
}

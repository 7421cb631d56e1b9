import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { readText } from './files.ts';

/** The git folder of the empty repository that a state folder is. See state-folder.ts. */
export const STATE_REPOSITORY = 'lmas-state';

export type GitCheckout = { top: string; gitDir: string };

/** The working tree that holds `folder`, found without starting git. A state folder does not count as one. */
export function gitCheckoutAround(folder: string): GitCheckout | undefined {
  const top = nearestWith('.git', folder);
  if (top === undefined) return undefined;
  const dotGit = join(top, '.git');
  const named = statSync(dotGit).isFile() ? /^gitdir: (.+)/.exec(readText(dotGit) ?? '')?.[1] : undefined;
  const gitDir = resolve(top, named ?? '.git');
  return basename(gitDir) === STATE_REPOSITORY ? gitCheckoutAround(dirname(top)) : { top, gitDir };
}

export function nearestWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(name, dirname(folder));
}

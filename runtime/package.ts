import { readFileSync, statSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** One level up is the package's root both from this file and from a bundle in dist/. */
export function packagePath(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

/** A file that ships beside the code, such as a prompt template or a skill. */
export function readAsset(path: string): string {
  return readFileSync(packagePath(path), 'utf8');
}

/** What lmas keeps for this user outside any project. */
export function userStateDir(): string {
  // sudo may keep the user's HOME, and what root created there would lock the user out.
  if (isRootAndNotOwner(homedir())) return join(userInfo().homedir, '.local', 'state', 'lmas');
  return join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'lmas');
}

export function isRootAndNotOwner(path: string): boolean {
  return process.getuid?.() === 0 && (statSync(path, { throwIfNoEntry: false })?.uid ?? 0) !== 0;
}

import { mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ifPossible } from '../errors.ts';
import { sha256 } from '../hash.ts';
import { userStateDir } from '../package.ts';

// One link for each state folder, since a link is made whole or not at all and needs no lock. The list may be deleted.

export function knownProjectsDir(): string {
  return join(userStateDir(), 'known-projects');
}

/** A short name for a state folder, which stays the same from one process to the next. */
export function stateFolderKey(stateDir: string): string {
  return sha256(stateDir).slice(0, 10);
}

/** Lists a state folder for `lmas --all` and `lmas ui`. Work goes on if it cannot be listed. */
export function noteStateFolder(stateDir: string): void {
  ifPossible(() => {
    mkdirSync(knownProjectsDir(), { recursive: true, mode: 0o700 });
    symlinkSync(stateDir, join(knownProjectsDir(), stateFolderKey(stateDir)));
  });
}

/** Some of them may be gone. */
export function knownStateFolders(): string[] {
  const dir = knownProjectsDir();
  return (ifPossible(() => readdirSync(dir)) ?? []).flatMap(
    (name) => ifPossible(() => readlinkSync(join(dir, name))) ?? [],
  );
}

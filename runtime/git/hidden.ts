import { realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { ifPresent } from '../errors.ts';
import type { Project } from '../ports/project.ts';
import { isSecretFile } from '../secrets.ts';

/** The folders inside the project that a reviewer must not read, relative to its root. */
export function hiddenFolders({ root, stateDir }: Project): string[] {
  const state = relative(root, ifPresent(() => realpathSync(stateDir)) ?? stateDir);
  return [...new Set(['.git', '.lmas', state])].filter((path) => path !== '' && !path.startsWith('../'));
}

/** Whether a reviewer must not see what is at `real`, a path with no link in it. */
export function isHidden(project: Project, real: string): boolean {
  const isInGit = relative(project.root, real).split(sep).includes('.git');
  const isSecret = isSecretFile(real) && !real.endsWith('.env.example');
  const isInHiddenFolder = hiddenFolders(project).some((folder) => isInside(join(project.root, folder), real));
  return !isInside(project.root, real) || isInGit || isSecret || isInHiddenFolder;
}

export function isInside(folder: string, path: string): boolean {
  return relative(folder, path).split(sep)[0] !== '..';
}

/** With every link followed, and in the letter case that it has on the disk. Undefined if nothing is there. */
export function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

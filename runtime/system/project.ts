import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { errorCode, LmasError } from '../errors.ts';
import { ifPresent, writePrivate } from './files.ts';

export type Project = {
  /** The git top level, or the folder itself outside git. */
  root: string;
  stateDir: string;
};

/** The project that work begun in `folder` belongs to. Nothing is created. */
export function findProject(folder: string): Project {
  const start = existingFolder(folder);
  return projectAt(nearestWith('.git', start) ?? start);
}

/**
 * The project to look for existing work in. Outside git that may be a folder above, which is no place to begin
 * anything: a stray `.lmas` in the home folder would make all of it one project.
 */
export function findProjectAround(folder: string): Project {
  const start = existingFolder(folder);
  return projectAt(nearestWith('.git', start) ?? nearestWith('.lmas', start) ?? start);
}

export function existingFolder(path: string): string {
  if (ifPresent(() => statSync(path))?.isDirectory()) return realpathSync(path);
  throw new LmasError(`There is no folder ${resolve(path)}.`, 'Create it, or name one that exists.');
}

/** Creates an owner-only folder that git ignores. One that already holds files is the user's, and is left as it is. */
export function createStateFolder(dir: string): void {
  try {
    const isOurs = mkdirSync(dir, { recursive: true, mode: 0o700 }) || dir.endsWith('/.lmas');
    if (isOurs && !existsSync(join(dir, '.gitignore'))) writePrivate(join(dir, '.gitignore'), '*\n');
  } catch (error) {
    const code = errorCode(error) ?? '';
    if (!['EACCES', 'EPERM', 'EROFS', 'EEXIST', 'ENOTDIR'].includes(code)) throw error;
    throw new LmasError(`Cannot make the folder ${dir} (${code}).`, 'Set LMAS_STATE_DIR to one that you can write to.');
  }
}

function projectAt(root: string): Project {
  return { root, stateDir: resolve(root, process.env.LMAS_STATE_DIR || '.lmas') };
}

function nearestWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(name, dirname(folder));
}

import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { LmasError } from '../errors.ts';
import { ifPresent, writePrivate } from '../files.ts';

export type Project = {
  /** The git top level, or the folder itself outside git. */
  root: string;
  stateDir: string;
};

/** The project that `folder` belongs to. Nothing is created. */
export function findProject(folder: string, env: NodeJS.ProcessEnv = process.env): Project {
  const start = existingFolder(folder);
  // Outside git, a subfolder still finds the work that was started above it.
  const root = nearestWith('.git', start) ?? nearestWith('.lmas', start) ?? start;
  return { root, stateDir: resolve(root, env.LMAS_STATE_DIR || '.lmas') };
}

export function existingFolder(path: string): string {
  if (ifPresent(() => statSync(path))?.isDirectory()) return realpathSync(path);
  throw new LmasError(`There is no folder ${resolve(path)}.`, 'Create it, or name one that exists.');
}

/** Creates an owner-only folder that git ignores. One that already holds files is the user's, and is left as it is. */
export function createStateFolder(dir: string): void {
  if (mkdirSync(dir, { recursive: true, mode: 0o700 }) || dir.endsWith('/.lmas')) {
    if (!existsSync(join(dir, '.gitignore'))) writePrivate(join(dir, '.gitignore'), '*\n');
  }
}

function nearestWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(name, dirname(folder));
}

import { existsSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ifPossible, ifPresent, LmasError } from '../errors.ts';
import { sha256 } from '../hash.ts';
import { isRootAndNotOwner, userStateDir } from '../package.ts';
import type { Project } from '../ports/project.ts';
import { readText } from './files.ts';
import { gitCheckoutAround, nearestWith } from './git-checkout.ts';
import { realWorld } from './world.ts';

/** The project that work begun in `folder` belongs to. Nothing is created. */
export function findProject(folder: string): Project {
  const start = existingFolder(folder);
  return projectAt(gitProjectAround(start) ?? start);
}

/**
 * The project to look for existing work in. Outside git that may be a folder above. New work never
 * starts there, since a stray `.lmas` in the home folder would make all of it one project.
 */
export function findProjectAround(folder: string): Project {
  const start = existingFolder(folder);
  return projectAt(gitProjectAround(start) ?? nearestWith('.lmas', start) ?? start);
}

export function existingFolder(path: string): string {
  if (ifPresent(() => statSync(path))?.isDirectory()) return realpathSync(path);
  throw new LmasError(`There is no folder ${resolve(path)}.`, 'Create it, or name one that exists.');
}

/** The git top level. In the worktree of a loop's node, that of the project that the loop runs in. */
function gitProjectAround(folder: string): string | undefined {
  const checkout = gitCheckoutAround(folder);
  const project = checkout && ifPossible(() => readText(join(checkout.gitDir, 'lmas-project')))?.replace(/\n$/, '');
  return project && existsSync(project) ? project : checkout?.top;
}

function projectAt(root: string): Project {
  const named = process.env.LMAS_STATE_DIR;
  return { root, stateDir: named ? resolve(root, named) : defaultStateDir(root), world: realWorld };
}

/** Root keeps its work on another user's project apart, since that user could not read or remove root's files. */
function defaultStateDir(root: string): string {
  const usual = join(root, '.lmas');
  if (!isRootAndNotOwner(existsSync(usual) ? usual : root)) return usual;
  return join(userStateDir(), 'projects', sha256(root).slice(0, 16));
}
